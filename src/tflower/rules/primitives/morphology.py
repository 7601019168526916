"""The dilation of an image, as a running maximum over the taps of its filter."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import Dims, product
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import (
    along,
    count_to,
    positions,
    reshape,
    row_at,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives
from tflower.rules.primitives.windows import window_padding


def _winners(x: Val, filters: Val, attrs: dict[str, Any], shape: Dims) -> list[Val]:
    """For each window: its largest sum, and the first tap and the pixel that give it, or -1."""
    (height, width, depth), strides, rates = sized_shape(filters), attrs["strides"], attrs["rates"]
    (_, rows, columns, _), taps = sized_shape(x), height * width
    reach = [1, (height - 1) * rates[1] + 1, (width - 1) * rates[2] + 1, 1]
    pairs = window_padding(sized_shape(x), reach, strides, attrs["padding"])
    padded, weights = tf.Pad(x, pairs), reshape(filters, [taps, depth])
    first_rows = positions(shape, 0) * rows

    def try_tap(tap: Val, best: Val, best_tap: Val, best_pixel: Val) -> list[Val]:
        ys = count_to(shape[1]) * strides[1] + tap // width * rates[1]
        xs = count_to(shape[2]) * strides[2] + tap % width * rates[2]
        sums = tf.GatherV2(tf.GatherV2(padded, ys, 1), xs, 2) + row_at(weights, tap)
        row, column = along(ys - pairs[1][0], 1, 4), along(xs - pairs[2][0], 2, 4)
        wins = (row >= 0) & (row < rows) & (column >= 0) & (column < columns) & (sums > best)
        return [
            tf.SelectV2(wins, sums, best),
            tf.SelectV2(wins, tap, best_tap),
            tf.SelectV2(wins, (first_rows + row) * columns + column, best_pixel),
        ]

    lowest = constant(value_range(x.dtype, finite=True)[0], x.dtype, shape)
    none = constant(-1, "i32", shape)
    return for_loop(taps, try_tap, [lowest, none, none])


@in_primitives(tf.Dilation2D)
def dilation(input: Val, filter: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    return _winners(input, filter, attrs, sized_shape(result_spec))[0]


@in_primitives(tf.Dilation2DBackpropInput, tf.Dilation2DBackpropFilter)
def dilation_grad(
    x: Val, filters: Val, dy: Val, /, op_name: str, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    _, taps, pixels = _winners(x, filters, attrs, sized_shape(dy))
    winners, shape = (
        taps if op_name == "Dilation2DBackpropFilter" else pixels,
        sized_shape(result_spec),
    )
    targets = winners * shape[-1] + count_to(shape[-1])  # negative where nothing has won
    return reshape(tf.UnsortedSegmentSum(dy, targets, product(shape)), shape)
