"""Shapes of fractional pooling. A sequence lists the boundaries of the cells on one axis."""

from __future__ import annotations

import math
import struct
from itertools import pairwise

from tflower.dialect.dims import UNKNOWN, Dim, Dims
from tflower.shapes.checks import (
    expect,
    expect_rank,
    expect_same_shapes,
    expect_shape,
    expect_that,
    stated_dims,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def _as_f32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _cell_count(size: Dim, ratio: float) -> Dim:
    if ratio == 1:
        return size
    return math.floor(_as_f32(size / _as_f32(ratio))) if isinstance(size, int) else UNKNOWN


@shape_rule("FractionalAvgPool", "FractionalMaxPool")
def fractional_pool(x: Operand, *, pooling_ratio: tuple[float, ...]) -> list[Result]:
    is_spatial = len(pooling_ratio) == 4 and pooling_ratio[0] == pooling_ratio[3] == 1
    expect(is_spatial and min(pooling_ratio) >= 1, "pooling_ratio must be [1, >=1, >=1, 1]")
    shape = tuple(map(_cell_count, expect_rank(x, 4), pooling_ratio))
    expect_that(x, 0 not in shape, "be at least as large as pooling_ratio")
    return [shape, (shape[1] + 1,), (shape[2] + 1,)]


def _expect_cells(shape: Dims, dy: Operand, rows: Operand, columns: Operand) -> None:
    batch, height, width, channels = shape
    for sequence, size in ((rows, height), (columns, width)):
        expect_rank(sequence, 1)
        steps = pairwise([-1, *(sequence.ints or ()), size + 1])
        rises = all((a < b) is not False for a, b in steps)
        expect(rises, f"'{sequence.name}' must rise within [0, {size}]")
    expect_shape(dy, [batch, rows.size - 1, columns.size - 1, channels])


@shape_rule("FractionalAvgPoolGrad")
def avg_pool_grad(sizes: Operand, dy: Operand, *sequences: Operand, declared: Result) -> Result:
    shape = stated_dims(sizes, 4, declared)
    _expect_cells(shape, dy, *sequences)
    return shape


@shape_rule("FractionalMaxPoolGrad")
def max_pool_grad(x: Operand, y: Operand, dy: Operand, *sequences: Operand) -> Result:
    expect_same_shapes(y, dy)
    _expect_cells(expect_rank(x, 4), dy, *sequences)
    return x.shape
