"""Shapes of convolutions and their gradients."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, Dims, equal, product
from tflower.dialect.settings import plain_convolution
from tflower.shapes.axes import chain, dim_at, part, splice
from tflower.shapes.checks import (
    as_declared,
    expect,
    expect_rank,
    expect_shape,
    merge_dims,
    stated_dims,
)
from tflower.shapes.elementwise import like_first
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule
from tflower.shapes.windows import paddings, window_counts

_DEPTHWISE = (
    "DepthwiseConv2dNative",
    "DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter",
)


def _convolved(shape: Dims, filter_shape: Dims, attrs: Attrs, op_name: str) -> Result:
    axis, strides, dilations = attrs["data_format"].index("C"), attrs["strides"], attrs["dilations"]
    (*spatial, fan_in, fan_out), channels = filter_shape, shape[axis]
    window = (1, 1, *spatial) if axis == 1 else (1, *spatial, 1)
    counts = window_counts(shape, window, strides, attrs, dilations)
    pads = paddings(len(shape), attrs)
    is_plain = all(strides[i] == dilations[i] == 1 and not pads[i] for i in (0, axis))
    expect(is_plain, "batch and channels cannot have strides, dilations or padding")
    problem = f"a filter of shape {list(filter_shape)} does not fit {channels} channels"
    expect((fan_in > 0) & (channels > 0), problem)
    if op_name in _DEPTHWISE:
        expect(equal(fan_in, channels), problem)
        return splice(counts, axis, merge_dims(fan_in, channels) * fan_out)
    expect(equal(channels % fan_in, 0), problem)
    expect(equal(fan_out % (channels // fan_in), 0), problem)
    return splice(counts, axis, fan_out)


@shape_rule("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def convolution(x: Operand, filters: Operand, *, attrs: Attrs, op_name: str) -> Result:
    rank = len(attrs["data_format"])
    shape = _convolved(expect_rank(x, rank), expect_rank(filters, rank), attrs, op_name)
    if op_name == "Conv2D" and filters.shape is None:  # TensorFlow infers only the batch then
        return (dim_at(shape, 0), UNKNOWN, UNKNOWN, UNKNOWN)
    return shape


@shape_rule("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
def input_grad(
    sizes: Operand, filters: Operand, dy: Operand, *, attrs: Attrs, op_name: str, declared: Result
) -> Result:
    rank, axis = len(attrs["data_format"]), attrs["data_format"].index("C")
    filter_shape, batch = expect_rank(filters, rank), expect_rank(dy, rank)[0]
    if rank == 4 and len(sizes.ints or ()) == 2:  # only the height and the width
        shape = (batch, *stated_dims(sizes, 2))
        shape = as_declared((*shape[:axis], filter_shape[2], *shape[axis:]), declared)
    else:
        shape = stated_dims(sizes, rank, declared)
    expect_shape(dy, _convolved(shape, filter_shape, attrs, op_name))
    return (merge_dims(shape[0], batch), *shape[1:])


@shape_rule("Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter")
def filter_grad(
    x: Operand, sizes: Operand, dy: Operand, *, attrs: Attrs, op_name: str, declared: Result
) -> Result:
    rank = len(attrs["data_format"])
    shape = stated_dims(sizes, rank, declared)
    expect_shape(dy, _convolved(expect_rank(x, rank), shape, attrs, op_name))
    return shape


shape_rule("Conv2DBackpropInputV2", "Conv3DBackpropInput")(like_first)


@shape_rule("Conv2DBackpropFilterV2", "Conv3DBackpropFilter")
def like_filter(_x: Operand, filters: Operand, _dy: Operand) -> Result:
    return filters.shape


@shape_rule("Conv")
def convolution_of_batches(
    x: Operand, filters: Operand, *, batch_dims: int, attrs: Attrs
) -> Result:
    op_name, plain = plain_convolution(attrs)
    rank, groups = len(plain["data_format"]), attrs["groups"]
    expect(rank == 4 or plain["padding"] != "EXPLICIT", "it has no explicit padding in 3D")
    expect(batch_dims >= 0, f"the input cannot have {batch_dims} batch axes")
    shape, filter_shape = expect_rank(x, batch_dims + rank - 1), expect_rank(filters, rank)
    image = (1, *shape[batch_dims:])
    channels = image[plain["data_format"].index("C")]
    expect(equal(channels, groups * filter_shape[-2]), f"the filter does not make {groups} groups")
    return chain(shape[:batch_dims], part(_convolved(image, filter_shape, plain, op_name), 1))


@shape_rule("ExtractImagePatches", "ExtractVolumePatches")
def patches(images: Operand, *, ksizes: Dims, strides: Dims, attrs: Attrs, op_name: str) -> Result:
    rank = 4 if op_name == "ExtractImagePatches" else 5
    rates = attrs.get("rates", (1,) * rank)
    is_spatial = all(len(s) == rank and s[0] == s[-1] == 1 for s in (ksizes, strides, rates))
    problem = f"ksizes, strides and rates must be {rank} numbers that start and end with 1"
    expect(is_spatial, problem)
    *counts, depth = window_counts(expect_rank(images, rank), ksizes, strides, attrs, rates)
    return (*counts, depth * product(ksizes))
