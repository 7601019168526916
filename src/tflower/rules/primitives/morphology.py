"""The dilation of an image, as a maximum over its patches."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import product
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import (
    count_to,
    positions,
    reshape,
    sized_shape,
    static,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives


def _patches(x: Val, filters: Val, attrs: dict[str, Any]) -> Val:
    """As [image, row, column, tap, channel]."""
    height, width = static(*sized_shape(filters)[:2])
    patches = tf.ExtractImagePatches(x, ksizes=(1, height, width, 1), **attrs)
    return reshape(patches, [*sized_shape(patches)[:3], height * width, sized_shape(x)[3]])


def _candidates(x: Val, filters: Val, attrs: dict[str, Any]) -> tuple[Val, Val, Val]:
    """Each sum, whether it can win, and the number of its element in `x`."""
    shape, (height, width, depth) = sized_shape(x), sized_shape(filters)
    sources = _patches(reshape(count_to(product(shape)) + 1, shape), filters, attrs) - 1
    sums = _patches(x, filters, attrs) + reshape(filters, [height * width, depth])
    lowest = value_range(x.dtype, finite=True)[0]
    can_win = (sources >= 0) & (sums > lowest)
    return tf.SelectV2(can_win, sums, lowest), can_win, sources


@in_primitives(tf.Dilation2D)
def dilation(input: Val, filter: Val, attrs: dict[str, Any]) -> Val:
    return tf.Max(_candidates(input, filter, attrs)[0], 3)


@in_primitives(tf.Dilation2DBackpropInput, tf.Dilation2DBackpropFilter)
def dilation_grad(
    x: Val, filters: Val, dy: Val, /, op_name: str, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    (sums, can_win, sources), shape = _candidates(x, filters, attrs), sized_shape(result_spec)
    winner = tf.ExpandDims(tf.ArgMax(sums, 3, output_type="i32"), 3)
    wins = tf.Equal(winner, positions(sized_shape(sums), 3)) & can_win
    if op_name == "Dilation2DBackpropFilter":
        return reshape(tf.Sum(tf.SelectV2(wins, tf.ExpandDims(dy, 3), 0), [0, 1, 2]), shape)
    targets = tf.Max(tf.SelectV2(wins, sources, -1), 3)
    return reshape(tf.UnsortedSegmentSum(dy, targets, product(shape)), shape)
