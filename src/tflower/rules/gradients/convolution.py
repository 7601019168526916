"""Gradients of convolutions. Each kind has three ops, and any two give the third's gradients."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import product
from tflower.dialect.settings import plain_convolution
from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import (
    TfOp,
    count_to,
    dims_of,
    move_axis,
    reshape_like,
    shape_of,
    size_of,
)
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


_FAMILIES: dict[str, tuple[TfOp, TfOp, TfOp]] = {
    "Conv2D": (tf.Conv2D, tf.Conv2DBackpropInput, tf.Conv2DBackpropFilter),
    "Conv3D": (tf.Conv3D, tf.Conv3DBackpropInputV2, tf.Conv3DBackpropFilterV2),
}
_family(*_FAMILIES["Conv2D"])
_family(*_FAMILIES["Conv3D"])
_family(
    tf.DepthwiseConv2dNative,
    tf.DepthwiseConv2dNativeBackpropInput,
    tf.DepthwiseConv2dNativeBackpropFilter,
)


@gradient(tf.Conv)
def convolution_of_batches(dy: Val, input: Val, filter: Val, attrs: dict[str, Any]) -> Gradients:
    (op_name, plain), count = plain_convolution(attrs), attrs["batch_dims"]
    x, dy = (tf.Reshape(v, [product(dims_of(v)[:count]), *dims_of(v)[count:]]) for v in (input, dy))
    _, to_input, to_filter = _FAMILIES[op_name]
    dx = to_input(shape_of(x), filter, dy, **plain)
    return reshape_like(dx, input), to_filter(x, shape_of(filter), dy, **plain)


def _through_patches(dy: Val, images: Val, extract: TfOp, attrs: dict[str, Any]) -> Val:
    """The patches of the pixels' numbers say where each element came from."""
    batch, *spatial, depth = dims_of(images)
    numbers = tf.Reshape(count_to(product(spatial)) + 1, [1, *spatial, 1])
    sources = tf.Reshape(extract(numbers, **attrs), [-1]) - 1  # padding gives -1
    rows = move_axis(tf.Reshape(dy, [batch, size_of(sources), depth]), 1, 0)
    dx = tf.UnsortedSegmentSum(rows, sources, product(spatial))
    return reshape_like(move_axis(dx, 0, 1), images)


@gradient(tf.ExtractImagePatches)
def image_patches(dy: Val, images: Val, attrs: dict[str, Any]) -> Val:
    return _through_patches(dy, images, tf.ExtractImagePatches, attrs)


@gradient(tf.ExtractVolumePatches)
def volume_patches(dy: Val, input: Val, attrs: dict[str, Any]) -> Val:
    return _through_patches(dy, input, tf.ExtractVolumePatches, attrs)
