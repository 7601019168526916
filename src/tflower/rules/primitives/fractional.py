"""Fractional pooling, as reductions over the segments that its cells make of the pixels."""

from __future__ import annotations

import math
from typing import Any

from tflower.dialect.types import Spec
from tflower.kernels.fractional import cell_boundaries
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import cast, concat, count_to, reshape, static_shape, transpose
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import Dims, in_primitives, tabulated


def _cells_along(size: int, boundaries: Val, overlapping: bool) -> Val:
    """[k, size]: the cells that each pixel lies in, or -1. A boundary may lie in two."""
    places, count = tf.ExpandDims(count_to(size, "i64"), 1), static_shape(boundaries)[0] - 1
    cells = [tf.Sum(cast(boundaries <= places, "i32"), 1) - 1]
    if overlapping:
        cells.append(tf.SelectV2(tf.Any(tf.Equal(boundaries, places), 1), cells[0] - 1, -1))
    stacked = concat([tf.ExpandDims(ids, 0) for ids in cells], 0)
    return tf.SelectV2(stacked < count, stacked, -1)


class _Cells:
    """Every pair of a pixel and a cell that holds it. Pairs with the cell -1 do not count."""

    def __init__(self, shape: Dims, rows: Val, columns: Val, overlapping: bool) -> None:
        _, height, width, _ = shape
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
        lowest = constant(
            value_range(values.dtype, finite=True)[0],
            values.dtype,
            [self.count, *static_shape(values)[1:]],
        )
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


def _precise(x: Val) -> Val:
    return x if x.dtype == "f32" else cast(x, "f64")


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
    # The cells follow from the sizes and the seeds, so they are constants that the kernel draws.
    sizes, counts = (
        [tabulated(size) for size in static_shape(value)[1:3]],
        static_shape(result_spec[0])[1:3],
    )
    drawn = cell_boundaries(sizes, counts, attrs["pseudo_random"], attrs["seed"], attrs["seed2"])
    rows, columns = (constant(boundaries, "i64") for boundaries in drawn)
    cells = _Cells(static_shape(value), rows, columns, attrs["overlapping"])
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
    cells, flow = (
        _Cells(static_shape(result_spec), rows, columns, overlapping),
        _by_pixel(_precise(dy)),
    )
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
    wins = tf.Equal(
        pixels, cells.of_cell(tf.UnsortedSegmentMin(candidates, cells.ids, cells.count))
    )
    return cells.summed_by_pixel(tf.SelectV2(wins, cells.of_cell(_by_pixel(dy)), 0), x.spec)
