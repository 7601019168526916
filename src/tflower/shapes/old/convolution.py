"""Shapes of convolutions and pooling."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from tflower.dialect.types import Shape
from tflower.shapes.old.dims import (
    Dim,
    Dims,
    dim_at,
    ints_of,
    merge,
    times,
    total,
    unknown,
    with_rank,
)
from tflower.shapes.old.table import Operand, shape_rule

_Sizes = tuple[int, ...]


def window_count(size: Dim, window: Dim, stride: Dim, dilation: Dim = 1) -> Dim:
    """How many places a window has inside an axis that is already padded."""
    if size is None or window is None or stride is None or dilation is None:
        return None
    # TensorFlow rounds towards zero, so a window a little too large gives an empty result.
    room = size - (window - 1) * dilation - 1 + stride
    return room // stride if room >= 0 else -(-room // stride)


def slide(
    shape: Dims,
    window: Sequence[Dim],
    strides: Sequence[Dim],
    padding: str,
    explicit: _Sizes = (),
    dilations: _Sizes = (),
) -> list[Dim]:
    """The number of windows along each axis, batch and channels too."""
    if padding == "SAME":
        return [window_count(dim, 1, stride) for dim, stride in zip(shape, strides, strict=True)]
    if padding == "EXPLICIT":
        shape = tuple(total(*p) for p in zip(shape, explicit[::2], explicit[1::2], strict=True))
    axes = zip(shape, window, strides, dilations or (1,) * len(shape), strict=True)
    return [window_count(*axis) for axis in axes]


def _convolved(
    x: Operand,
    window: Dims,
    channels: Dim,
    data_format: str,
    strides: _Sizes,
    padding: str,
    explicit: _Sizes = (),
    dilations: _Sizes = (),
) -> Shape:
    rank, channel_axis = len(window) + 2, data_format.index("C")
    if data_format == "NCHW_VECT_C":
        return unknown(5)
    # TensorFlow's types allow further batch axes in front, but its kernels do not.
    shape = x.shape or (None,) * rank
    whole_window = (1, 1, *window) if channel_axis == 1 else (1, *window, 1)
    dims = slide(shape[-rank:], whole_window, strides, padding, explicit, dilations)
    dims[channel_axis] = channels
    return (*shape[:-rank], *dims)


@shape_rule("Conv2D", "_FusedConv2D")
def conv_2d(
    x: Operand,
    filters: Operand,
    *_fused: object,
    strides: _Sizes,
    padding: str,
    explicit_paddings: _Sizes,
    data_format: str,
    dilations: _Sizes,
) -> Shape:
    if filters.shape is None and x.rank == 4:
        return (dim_at(x.shape, 0), None, None, None)
    *window, _, channels = with_rank(filters.shape, 4)
    geometry = (strides, padding, explicit_paddings, dilations)
    return _convolved(x, tuple(window), channels, data_format, *geometry)


@shape_rule("DepthwiseConv2dNative")
def depthwise_conv_2d(
    x: Operand,
    filters: Operand,
    *,
    strides: _Sizes,
    padding: str,
    explicit_paddings: _Sizes,
    data_format: str,
    dilations: _Sizes,
) -> Shape:
    shape = with_rank(filters.shape, 4)
    geometry = (strides, padding, explicit_paddings, dilations)
    return _convolved(x, shape[:2], times(*shape[2:]), data_format, *geometry)


@shape_rule("Conv3D")
def conv_3d(
    x: Operand,
    filters: Operand,
    *,
    strides: _Sizes,
    padding: str,
    data_format: str,
    dilations: _Sizes,
) -> Shape:
    shape = with_rank(filters.shape, 5)
    return _convolved(x, shape[:3], shape[4], data_format, strides, padding, (), dilations)


@shape_rule("Dilation2D")
def dilation_2d(
    x: Operand, filters: Operand, *, strides: _Sizes, rates: _Sizes, padding: str
) -> Shape:
    shape = with_rank(filters.shape, 3)
    return _convolved(x, shape[:2], shape[2], "NHWC", strides, padding, (), rates)


@shape_rule("ExtractImagePatches")
def image_patches(
    images: Operand, *, ksizes: _Sizes, strides: _Sizes, rates: _Sizes, padding: str
) -> Shape:
    depth = times(dim_at(images.shape, 3), *ksizes)
    return _convolved(images, ksizes[1:3], depth, "NHWC", strides, padding, (), rates)


@shape_rule("Conv2DBackpropInput")
def conv_2d_input_grad(
    input_sizes: Operand, filters: Operand, out_backprop: Operand, *, data_format: str
) -> Shape:
    batch, sizes = dim_at(out_backprop.shape, 0), ints_of(input_sizes)
    if sizes is not None and len(sizes) == 2:  # only the height and the width
        channels = dim_at(filters.shape, 2)
        return (batch, *sizes, channels) if data_format == "NHWC" else (batch, channels, *sizes)
    return merge(sizes, (batch, None, None, None))


@shape_rule("DepthwiseConv2dNativeBackpropInput", "AvgPoolGrad", "FractionalAvgPoolGrad")
def input_grad_2d(input_sizes: Operand, *_others: Operand) -> Shape:
    return with_rank(ints_of(input_sizes), 4)


@shape_rule("Conv3DBackpropInputV2", "AvgPool3DGrad")
def input_grad_3d(input_sizes: Operand, *_others: Operand) -> Shape:
    return with_rank(ints_of(input_sizes), 5)


@shape_rule("Conv2DBackpropFilter", "DepthwiseConv2dNativeBackpropFilter")
def filter_grad_2d(_x: Operand, filter_sizes: Operand, _out_backprop: Operand) -> Shape:
    return with_rank(ints_of(filter_sizes), 4)


@shape_rule("Conv3DBackpropFilterV2")
def filter_grad_3d(_x: Operand, filter_sizes: Operand, _out_backprop: Operand) -> Shape:
    return with_rank(ints_of(filter_sizes), 5)


@shape_rule("MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad", "MaxPoolGradWithArgmax")
@shape_rule("FractionalMaxPoolGrad", "Dilation2DBackpropInput")
@shape_rule("Conv2DBackpropInputV2", "Conv3DBackpropInput")
def like_first(x: Operand, *_others: Operand) -> Shape:
    return x.shape


@shape_rule("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad")
@shape_rule("Dilation2DBackpropFilter", "Conv2DBackpropFilterV2", "Conv3DBackpropFilter")
def like_second(_x: Operand, second: Operand, *_others: Operand) -> Shape:
    return second.shape


@shape_rule("MaxPoolGradGradWithArgmax")
def like_argmax(_x: Operand, _grad: Operand, argmax: Operand) -> Shape:
    return argmax.shape


@shape_rule("AvgPool", "AvgPool3D", "MaxPool3D")
def pool(x: Operand, *, ksize: Dims, strides: Dims, padding: str) -> Shape:
    return tuple(slide(with_rank(x.shape, len(ksize)), ksize, strides, padding))


@shape_rule("MaxPool")
def max_pool(
    x: Operand, *, ksize: _Sizes, strides: _Sizes, padding: str, explicit_paddings: _Sizes
) -> Shape:
    return tuple(slide(with_rank(x.shape, 4), ksize, strides, padding, explicit_paddings))


@shape_rule("MaxPoolV2")
def max_pool_v2(x: Operand, ksize: Operand, strides: Operand, *, padding: str) -> Shape:
    window, steps = with_rank(ksize.ints, 4), with_rank(strides.ints, 4)
    return pool(x, ksize=window, strides=steps, padding=padding)


@shape_rule("MaxPoolWithArgmax")
def max_pool_with_argmax(x: Operand, *, ksize: Dims, strides: Dims, padding: str) -> list[Shape]:
    return [pool(x, ksize=ksize, strides=strides, padding=padding)] * 2


def _as_f32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


@shape_rule("FractionalAvgPool", "FractionalMaxPool")
def fractional_pool(value: Operand, *, pooling_ratio: tuple[float, ...]) -> list[Shape]:
    if not all(ratio >= 1 for ratio in pooling_ratio):
        return [unknown(4), (None,), (None,)]
    dims = tuple(
        None if dim is None else math.floor(_as_f32(dim / _as_f32(ratio)))
        for dim, ratio in zip(with_rank(value.shape, 4), pooling_ratio, strict=True)
    )
    # A sequence lists boundaries, so it has one more element than there are cells.
    return [dims, (total(dims[1], 1),), (total(dims[2], 1),)]
