"""Gradients of convolutions. Each kind has three ops, and any two give the third's gradients."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import TfOp, shape_of
from tflower.rewrite.values import Val


def _family(forward: TfOp, to_input: TfOp, to_filter: TfOp) -> None:
    @gradient(forward)
    def convolution(dy: Val, input: Val, filter: Val, attrs: dict[str, Any]) -> Gradients:
        d_input = to_input(shape_of(input), filter, dy, **attrs)
        return d_input, to_filter(input, shape_of(filter), dy, **attrs)

    @gradient(to_input)
    def backprop_input(dy: Val, filter: Val, out_backprop: Val, attrs: dict[str, Any]) -> Gradients:
        return to_filter(dy, shape_of(filter), out_backprop, **attrs), forward(dy, filter, **attrs)

    @gradient(to_filter)
    def backprop_filter(dy: Val, input: Val, out_backprop: Val, attrs: dict[str, Any]) -> Gradients:
        return to_input(shape_of(input), dy, out_backprop, **attrs), forward(input, dy, **attrs)


_family(tf.Conv2D, tf.Conv2DBackpropInput, tf.Conv2DBackpropFilter)
_family(tf.Conv3D, tf.Conv3DBackpropInputV2, tf.Conv3DBackpropFilterV2)
_family(
    tf.DepthwiseConv2dNative,
    tf.DepthwiseConv2dNativeBackpropInput,
    tf.DepthwiseConv2dNativeBackpropFilter,
)
