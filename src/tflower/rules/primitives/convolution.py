"""A depthwise convolution is a convolution with one group for each input channel."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import Dims
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.tensors import positions, reshape, sized_shape, transpose
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives
from tflower.rules.primitives.windows import window_padding


def _grouped(shape: Dims) -> Dims:
    height, width, channels, multiplier = shape
    return height, width, 1, channels * multiplier


@in_primitives(tf.DepthwiseConv2dNative)
def depthwise(input: Val, filter: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    filters = reshape(filter, _grouped(sized_shape(filter)))
    return tf.Conv2D(input, filters, result_spec=result_spec, **attrs)


@in_primitives(tf.DepthwiseConv2dNativeBackpropInput)
def depthwise_input_grad(
    filter: Val, out_backprop: Val, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    sizes, filters = sized_shape(result_spec), reshape(filter, _grouped(sized_shape(filter)))
    return tf.Conv2DBackpropInput(sizes, filters, out_backprop, result_spec=result_spec, **attrs)


@in_primitives(tf.DepthwiseConv2dNativeBackpropFilter)
def depthwise_filter_grad(
    input: Val, out_backprop: Val, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    shape = sized_shape(result_spec)
    return reshape(tf.Conv2DBackpropFilter(input, _grouped(shape), out_backprop, **attrs), shape)


@in_primitives(tf.ExtractImagePatches)
def image_patches(
    images: Val, ksizes: Dims, strides: Dims, rates: Dims, padding: str, result_spec: Spec
) -> Val:
    """Two gathers. A convolution would spread a NaN, and take no integers."""
    reach = [(size - 1) * rate + 1 for size, rate in zip(ksizes, rates, strict=True)]
    x = tf.Pad(images, window_padding(sized_shape(images), reach, strides, padding))
    for axis in (2, 1):
        grid = (sized_shape(result_spec)[axis], ksizes[axis])
        places = positions(grid, 0) * strides[axis] + positions(grid, 1) * rates[axis]
        x = tf.GatherV2(x, places, axis)
    return reshape(transpose(x, [0, 1, 3, 2, 4, 5]), sized_shape(result_spec))
