"""Shapes of ops on tensor arrays and stacks, whose handles have an element as their subtype."""

from __future__ import annotations

from tflower.dialect.types import Shape, Spec
from tflower.shapes.old.dims import chain, dim_at, ints_of, merge, part
from tflower.shapes.old.table import Operand, shape_rule
from tflower.shapes.old.variables import content

_HANDLE_SHAPE = (2,)
"""As TensorFlow types the handle of an array or stack."""


@shape_rule("TensorArrayV3")
def new_array(_size: Operand, *, dtype: str, element_shape: Shape) -> list[Spec | Shape]:
    return [Spec("resource", _HANDLE_SHAPE, (Spec(dtype, element_shape),)), ()]


@shape_rule("StackV2")
def new_stack(_max_size: Operand) -> Shape:
    return _HANDLE_SHAPE


@shape_rule("TensorArrayGradV3")
def gradient_array(handle: Operand, _flow: Operand) -> list[Spec | Shape]:
    return [handle.spec.with_shape(_HANDLE_SHAPE), ()]


@shape_rule("TensorArrayGradWithShape")
def wider_gradient_array(handle: Operand, _flow: Operand, leading: Operand) -> list[Spec | Shape]:
    subtypes = tuple(s.with_shape(chain(ints_of(leading), s.shape)) for s in handle.spec.subtypes)
    return [Spec("resource", _HANDLE_SHAPE, subtypes), ()]


@shape_rule("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3")
@shape_rule("TensorArraySizeV3")
def scalar_result(*_operands: Operand) -> Shape:
    return ()


@shape_rule("TensorArrayReadV3", "StackPopV2")
def read(handle: Operand, *_others: Operand) -> Spec:
    return content(handle)


@shape_rule("TensorArrayGatherV3")
def gather(handle: Operand, indices: Operand, _flow: Operand, *, element_shape: Shape) -> Shape:
    return chain((dim_at(indices.shape, 0),), merge(content(handle).shape, element_shape))


@shape_rule("TensorArrayConcatV3")
def concat(handle: Operand, _flow: Operand, *, element_shape_except0: Shape) -> list[Shape]:
    return [chain((None,), merge(part(content(handle).shape, 1), element_shape_except0)), (None,)]


@shape_rule("StackPushV2")
def push(_handle: Operand, element: Operand) -> Spec:
    return element.spec
