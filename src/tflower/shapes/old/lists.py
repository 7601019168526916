"""Shapes of ops on tensor lists. A list's subtype holds for every element that it ever has."""

from __future__ import annotations

from tflower.dialect.types import Shape, Spec
from tflower.shapes.old.dims import chain, dim_at, merge, part, partial_shape
from tflower.shapes.old.table import Operand, shape_rule
from tflower.shapes.old.variables import content


def _list_of(dtype: str | None, element: Shape) -> Spec:
    return Spec("variant", (), () if dtype is None else (Spec(dtype, element),))


def _element(handle: Operand, element_shape: Operand) -> Spec:
    held = content(handle)
    return held.with_shape(merge(held.shape, partial_shape(element_shape)))


@shape_rule("EmptyTensorList", "TensorListReserve")
def new_list(element_shape: Operand, _size: Operand, *, element_dtype: str | None) -> Spec:
    return _list_of(element_dtype, partial_shape(element_shape))


@shape_rule("TensorListFromTensor")
def from_tensor(tensor: Operand, element_shape: Operand) -> Spec:
    # Later writes are bound by `element_shape` alone, not by the rows of `tensor`.
    return _list_of(tensor.dtype, partial_shape(element_shape))


@shape_rule("TensorListScatter", "TensorListScatterV2")
def scatter(tensor: Operand, _indices: Operand, element_shape: Operand, *_size: Operand) -> Spec:
    return from_tensor(tensor, element_shape)


@shape_rule("TensorListSplit")
def split(tensor: Operand, element_shape: Operand, _lengths: Operand) -> Spec:
    return from_tensor(tensor, element_shape)


@shape_rule("TensorListPushBack", "TensorListSetItem", "TensorListResize")
@shape_rule("TensorListScatterIntoExistingList")
def changed_list(handle: Operand, *_others: Operand) -> Spec:
    return handle.spec.with_shape(())


@shape_rule("TensorListPushBackBatch", "TensorListConcatLists")
def changed_lists(handles: Operand, _other: Operand) -> Shape:
    return handles.shape


@shape_rule("TensorListPopBack")
def pop_back(handle: Operand, element_shape: Operand) -> list[Spec]:
    return [changed_list(handle), get_item(handle, handle, element_shape)]


@shape_rule("TensorListGetItem")
def get_item(handle: Operand, _index: Operand, _element_shape: Operand) -> Spec:
    # The operand only shapes the zeros of an unset element; a set one need not match it.
    return content(handle)


@shape_rule("TensorListStack")
def stack(handle: Operand, element_shape: Operand, *, num_elements: int) -> Shape:
    count = None if num_elements < 0 else num_elements
    return chain((count,), _element(handle, element_shape).shape)


@shape_rule("TensorListGather")
def gather(handle: Operand, indices: Operand, element_shape: Operand) -> Shape:
    return chain((dim_at(indices.shape, 0),), _element(handle, element_shape).shape)


@shape_rule("TensorListConcat", "TensorListConcatV2")
def concat(handle: Operand, *_hints: Operand) -> list[Shape]:
    return [chain((None,), part(content(handle).shape, 1)), (None,)]


@shape_rule("TensorListLength")
def length(_handle: Operand) -> Shape:
    return ()


@shape_rule("TensorListElementShape")
def element_shape_of(handle: Operand) -> Shape:
    rank = content(handle).rank
    return None if rank is None else (rank,)
