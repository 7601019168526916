"""Shapes of ops on tensor arrays, whose handles have an element as their subtype."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN
from tflower.dialect.types import Shape, Spec
from tflower.shapes.axes import chain, dim_at, part
from tflower.shapes.checks import merge
from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand, as_dims
from tflower.shapes.table import Result, shape_rule
from tflower.shapes.variables import content_of

HANDLE_SHAPE = (2,)
"""As TensorFlow types the handle of an array or stack."""


@shape_rule("TensorArrayV3")
def new_array(_size: Operand, *, dtype: str, element_shape: Shape) -> list[Spec | Result]:
    return [Spec("resource", HANDLE_SHAPE, (Spec(dtype, element_shape),)), ()]


@shape_rule("TensorArrayGradV3")
def gradient_array(handle: Operand, _flow: Operand) -> list[Spec | Result]:
    return [handle.spec.with_shape(HANDLE_SHAPE), ()]


@shape_rule("TensorArrayGradWithShape")
def wider_gradient_array(handle: Operand, _flow: Operand, leading: Operand) -> list[Spec | Result]:
    shape = chain(leading.ints, handle.content.shape)
    subtypes = tuple(held.with_shape(shape) for held in handle.spec.subtypes)
    return [Spec("resource", HANDLE_SHAPE, subtypes), ()]


shape_rule("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3")(scalar_result)
shape_rule("TensorArraySizeV3")(scalar_result)


shape_rule("TensorArrayReadV3")(content_of)


@shape_rule("TensorArrayGatherV3")
def gather(handle: Operand, indices: Operand, _flow: Operand, *, element_shape: Shape) -> Result:
    element = merge(handle.content.shape, as_dims(element_shape))
    return chain((dim_at(indices.shape, 0),), element)


@shape_rule("TensorArrayConcatV3")
def concat(handle: Operand, _flow: Operand, *, element_shape_except0: Shape) -> list[Result]:
    row = merge(part(handle.content.shape, 1), as_dims(element_shape_except0))
    return [chain((UNKNOWN,), row), (UNKNOWN,)]
