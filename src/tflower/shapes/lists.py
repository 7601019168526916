"""Shapes of ops on tensor lists. A list's subtype holds for every element that it ever has."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN
from tflower.dialect.types import Spec, tensor_of
from tflower.shapes.axes import chain, dim_at, part, partial_shape
from tflower.shapes.checks import merge
from tflower.shapes.elementwise import like_first
from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule
from tflower.shapes.variables import content_of


def _list_of(dtype: str | None, element: Result) -> Spec:
    return Spec("variant", (), () if dtype is None else (tensor_of(dtype, element),))


def _element(handle: Operand, element_shape: Operand) -> Result:
    return merge(handle.content.shape, partial_shape(element_shape))


@shape_rule("EmptyTensorList", "TensorListReserve")
def new_list(element_shape: Operand, _size: Operand, *, element_dtype: str | None) -> Spec:
    return _list_of(element_dtype, partial_shape(element_shape))


@shape_rule("TensorListFromTensor", "TensorListSplit")
def from_tensor(tensor: Operand, element_shape: Operand, *_lengths: Operand) -> Spec:
    # Later writes are bound by `element_shape` alone, not by the rows of `tensor`.
    return _list_of(tensor.dtype, partial_shape(element_shape))


@shape_rule("TensorListScatter", "TensorListScatterV2")
def scatter(tensor: Operand, _indices: Operand, element_shape: Operand, *_size: Operand) -> Spec:
    return from_tensor(tensor, element_shape)


@shape_rule("TensorListPushBack", "TensorListSetItem", "TensorListResize")
@shape_rule("TensorListScatterIntoExistingList")
def changed_list(handle: Operand, *_others: Operand) -> Spec:
    return handle.spec.with_shape(())


shape_rule("TensorListPushBackBatch", "TensorListConcatLists")(like_first)


@shape_rule("TensorListPopBack")
def pop_back(handle: Operand, _element_shape: Operand) -> list[Spec]:
    return [changed_list(handle), handle.content.spec]


# Its `element_shape` only shapes the zeros of an unset element; a set one need not match it.
shape_rule("TensorListGetItem")(content_of)


@shape_rule("TensorListStack")
def stack(handle: Operand, element_shape: Operand, *, num_elements: int) -> Result:
    count = UNKNOWN if num_elements < 0 else num_elements
    return chain((count,), _element(handle, element_shape))


@shape_rule("TensorListGather")
def gather(handle: Operand, indices: Operand, element_shape: Operand) -> Result:
    return chain((dim_at(indices.shape, 0),), _element(handle, element_shape))


@shape_rule("TensorListConcat", "TensorListConcatV2")
def concat(handle: Operand, *_hints: Operand) -> list[Result]:
    return [chain((UNKNOWN,), part(handle.content.shape, 1)), (UNKNOWN,)]


shape_rule("TensorListLength")(scalar_result)


@shape_rule("TensorListElementShape")
def element_shape_of(handle: Operand) -> Result:
    rank = handle.content.rank
    return None if rank is None else (rank,)
