"""Fractional pooling, as reductions over the segments that its cells make of the pixels."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from tflower.dialect.dims import Dims
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import cast, concat, count_to, reshape, static, static_shape, transpose
from tflower.rewrite.values import Val
from tflower.rules.primitives.sampling import PHILOX_KEY_STEPS, PHILOX_MULTIPLIERS
from tflower.rules.primitives.static import in_primitives, tabulated


def _random_blocks(seed: int, seed2: int) -> Iterator[list[int]]:
    """Philox4x32-10 on plain integers. `seed2` is the upper half of the counter."""
    for counter in itertools.count(seed2 << 64):
        a, b, c, d = ((counter >> shift) % 2**32 for shift in (0, 32, 64, 96))
        for turn in range(10):
            high0, low0 = divmod(a * PHILOX_MULTIPLIERS[0], 2**32)
            high1, low1 = divmod(c * PHILOX_MULTIPLIERS[1], 2**32)
            a = high1 ^ b ^ (seed + turn * PHILOX_KEY_STEPS[0]) % 2**32
            c = high0 ^ d ^ ((seed >> 32) + turn * PHILOX_KEY_STEPS[1]) % 2**32
            b, d = low1, low0
        yield [a, b, c, d]


def _boundaries(size: int, count: int, pseudo_random: bool, blocks: Iterator[list[int]]) -> Val:
    """Where each cell along an axis starts, and the end. They follow from the sizes and seeds."""
    width, wider = divmod(tabulated(size), count)
    if pseudo_random:  # evenly spaced, from a random offset
        high, low, _, _ = next(blocks)
        ratio, uniform = size / count, (high % 2**20 << 32 | low) / 2**52
        shift = uniform * min((width + 2) / ratio - 1, (size + 1 - width) / ratio - (count - 1))
        inner = [math.ceil(ratio * (cell + shift)) - 1 for cell in range(1, count)]
        return constant([0, *inner, size], "i64")
    widths = [width + 1] * wider + [width] * (count - wider)
    for cell, word in zip(range(count), itertools.chain.from_iterable(blocks), strict=False):
        other = cell + word % (count - cell)
        widths[cell], widths[other] = widths[other], widths[cell]
    return constant([0, *itertools.accumulate(widths)], "i64")


def _cells_along(size: int, boundaries: Val, overlapping: bool) -> Val:
    """[k, size]: the cells that each pixel lies in, or -1. A boundary may lie in two."""
    places, count = tf.ExpandDims(count_to(size, "i64"), 1), static_shape(boundaries)[0] - 1
    cells = [tf.Sum(cast(boundaries <= places, "i32"), 1) - 1]
    if overlapping:
        # The earlier cell goes first, so that a gradient adds its shares in the kernel's order.
        cells.insert(0, tf.SelectV2(tf.Any(tf.Equal(boundaries, places), 1), cells[0] - 1, -1))
    stacked = concat([tf.ExpandDims(ids, 0) for ids in cells], 0)
    return tf.SelectV2(stacked < count, stacked, -1)


class _Cells:
    """Every pair of a pixel and a cell that holds it. Pairs with the cell -1 do not count."""

    def __init__(self, shape: Dims, rows: Val, columns: Val, overlapping: bool) -> None:
        height, width = static(*shape[1:3])
        down, across = static_shape(rows)[0] - 1, static_shape(columns)[0] - 1
        copies = 1 + overlapping
        row = reshape(_cells_along(height, rows, overlapping), [copies, 1, height, 1])
        column = reshape(_cells_along(width, columns, overlapping), [1, copies, 1, width])
        ids = tf.SelectV2((row >= 0) & (column >= 0), row * across + column, -1)
        self.ids = reshape(ids, [copies**2 * height * width])
        self.pixels = count_to(static_shape(self.ids)[0]) % (height * width)
        self.count = down * across

    def values(self, x: Val) -> Val:
        return tf.GatherV2(_by_pixel(x), self.pixels, 0)

    def sizes(self, dtype: str) -> Val:
        ones = constant(1, dtype, [*static_shape(self.ids), 1, 1])
        return tf.UnsortedSegmentSum(ones, self.ids, self.count)

    def maxima(self, values: Val) -> Val:
        shape = [self.count, *static_shape(values)[1:]]
        lowest = constant(value_range(values.dtype, finite=True)[0], values.dtype, shape)
        ids = tf.ExpandDims(self.ids, 1)
        return tf.TensorScatterMax(lowest, ids, values, bad_indices_policy="IGNORE")

    def of_cell(self, by_cell: Val) -> Val:
        return tf.GatherV2(by_cell, tf.Maximum(self.ids, 0), 0)

    def summed_by_pixel(self, shares: Val, result: Spec) -> Val:
        pixels = tf.SelectV2(self.ids >= 0, self.pixels, -1)
        totals = tf.UnsortedSegmentSum(shares, pixels, math.prod(static_shape(result)[1:3]))
        return _as_image(totals, result)


def _by_pixel(image: Val) -> Val:
    batch, height, width, depth = static_shape(image)
    return reshape(transpose(image, [1, 2, 0, 3]), [height * width, batch, depth])


def _as_image(by_pixel: Val, spec: Spec) -> Val:
    batch, height, width, depth = static_shape(spec)
    image = transpose(reshape(by_pixel, [height, width, batch, depth]), [2, 0, 1, 3])
    return cast(image, spec.dtype)


@in_primitives(tf.FractionalAvgPool, tf.FractionalMaxPool)
def fractional_pool(
    value: Val, op_name: str, attrs: dict[str, Any], result_spec: list[Spec]
) -> list[Val]:
    is_seeded = attrs["deterministic"] and (attrs["seed"] or attrs["seed2"])
    require(is_seeded, "its cells are random; set 'deterministic' and a seed that is not 0")
    ratio = attrs["pooling_ratio"]
    require(all(static_shape(result_spec[0])), "its pooling_ratio exceeds the size of its input")
    is_spatial = len(ratio) == 4 and ratio[0] == ratio[3] == 1 and min(ratio) >= 1
    require(is_spatial, "its pooling_ratio must be [1, >=1, >=1, 1]")
    sizes, counts = static_shape(value), static_shape(result_spec[0])
    blocks = _random_blocks(attrs["seed"], attrs["seed2"])
    rows, columns = (
        _boundaries(sizes[i], counts[i], attrs["pseudo_random"], blocks) for i in (1, 2)
    )
    cells = _Cells(sizes, rows, columns, attrs["overlapping"])
    if op_name == "FractionalMaxPool":
        pooled = cells.maxima(cells.values(value))
    else:
        totals = tf.UnsortedSegmentSum(cells.values(value), cells.ids, cells.count)
        pooled = totals / cells.sizes(totals.dtype)
    return [_as_image(pooled, result_spec[0]), rows, columns]


@in_primitives(tf.FractionalAvgPoolGrad)
def fractional_avg_pool_grad(
    _shape: Val, dy: Val, rows: Val, columns: Val, /, overlapping: bool, result_spec: Spec
) -> Val:
    cells = _Cells(static_shape(result_spec), rows, columns, overlapping)
    flow = _by_pixel(dy if dy.dtype == "f32" else cast(dy, "f64"))
    return cells.summed_by_pixel(cells.of_cell(flow / cells.sizes(flow.dtype)), result_spec)


@in_primitives(tf.FractionalMaxPoolGrad)
def fractional_max_pool_grad(
    x: Val, _y: Val, dy: Val, rows: Val, columns: Val, /, overlapping: bool
) -> Val:
    cells = _Cells(static_shape(x), rows, columns, overlapping)
    values, pixels = cells.values(x), reshape(cells.pixels, [*static_shape(cells.pixels), 1, 1])
    lowest = value_range(x.dtype, finite=True)[0]
    values = tf.SelectV2(values > lowest, values, lowest)  # as `maxima` sees NaN and -inf
    ties = tf.Equal(values, cells.of_cell(cells.maxima(values)))
    candidates = tf.SelectV2(ties, pixels, static_shape(pixels)[0])
    firsts = tf.UnsortedSegmentMin(candidates, cells.ids, cells.count)
    wins = tf.Equal(pixels, cells.of_cell(firsts))
    return cells.summed_by_pixel(tf.SelectV2(wins, cells.of_cell(_by_pixel(dy)), 0), x.spec)
