"""Other convolutions as plain ones. A depthwise one has a group for each input channel."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import Dims, product
from tflower.dialect.settings import plain_convolution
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


@in_primitives(tf.Conv)
def convolve_batches(input: Val, filter: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    (op_name, plain), shape, count = (
        plain_convolution(attrs),
        sized_shape(input),
        attrs["batch_dims"],
    )
    images = reshape(input, [product(shape[:count]), *shape[count:]])
    return reshape(getattr(tf, op_name)(images, filter, **plain), sized_shape(result_spec))


@in_primitives(tf.ExtractImagePatches, tf.ExtractVolumePatches)
def patches(
    images: Val, /, ksizes: Dims, strides: Dims, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    """A gather for each axis. A convolution would spread a NaN, and take no integers."""
    rates, last = attrs.get("rates", (1,) * len(ksizes)), len(ksizes) - 2
    reach = [(size - 1) * rate + 1 for size, rate in zip(ksizes, rates, strict=True)]
    x = tf.Pad(images, window_padding(sized_shape(images), reach, strides, attrs["padding"]))
    for axis in range(last, 0, -1):
        grid = (sized_shape(result_spec)[axis], ksizes[axis])
        places = positions(grid, 0) * strides[axis] + positions(grid, 1) * rates[axis]
        x = tf.GatherV2(x, places, axis)
    windows, taps = range(1, 2 * last, 2), range(2, 2 * last + 1, 2)
    return reshape(transpose(x, [0, *windows, *taps, 2 * last + 1]), sized_shape(result_spec))
