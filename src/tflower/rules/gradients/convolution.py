"""Gradients of convolutions. Each kind has three ops, and any two give the third's gradients."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import product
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
from tflower.rules.plain_convolution import PlainConvolution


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


@gradient(tf.Conv)
def convolution_of_batches(dy: Val, input: Val, filter: Val, attrs: dict[str, Any]) -> Gradients:
    conv = PlainConvolution(input, attrs)
    to_input: TfOp = tf.Conv2DBackpropInput
    to_filter: TfOp = tf.Conv2DBackpropFilter
    if conv.op_name == "Conv3D":
        to_input, to_filter = tf.Conv3DBackpropInputV2, tf.Conv3DBackpropFilterV2
    dy = conv.with_one_batch_axis(dy)
    dx = to_input(shape_of(conv.images), filter, dy, **conv.attrs)
    if conv.pads:
        dx = tf.Slice(dx, [low for low, _ in conv.pads], shape_of(conv.with_one_batch_axis(input)))
    return reshape_like(dx, input), to_filter(conv.images, shape_of(filter), dy, **conv.attrs)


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
