"""A depthwise convolution is a convolution with one group for each input channel."""

from __future__ import annotations

from typing import Any

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import Dims, dims, in_primitives, reshape


def _grouped(shape: Dims) -> Dims:
    height, width, channels, multiplier = shape
    return height, width, 1, channels * multiplier


@in_primitives(tf.DepthwiseConv2dNative)
def depthwise(input: Val, filter: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    filters = reshape(filter, _grouped(dims(filter)))
    return tf.Conv2D(input, filters, result_spec=result_spec, **attrs)


@in_primitives(tf.DepthwiseConv2dNativeBackpropInput)
def depthwise_input_grad(
    filter: Val, out_backprop: Val, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    sizes, filters = list(dims(result_spec)), reshape(filter, _grouped(dims(filter)))
    return tf.Conv2DBackpropInput(sizes, filters, out_backprop, result_spec=result_spec, **attrs)


@in_primitives(tf.DepthwiseConv2dNativeBackpropFilter)
def depthwise_filter_grad(
    input: Val, out_backprop: Val, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    sizes = list(_grouped(dims(result_spec)))
    return reshape(tf.Conv2DBackpropFilter(input, sizes, out_backprop, **attrs), dims(result_spec))
