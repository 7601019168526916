"""Fractional pooling, whose cells come from TensorFlow's seeded random generator."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count, islice, pairwise, product
from typing import Any

import numpy as np

from tflower.kernels.checks import as_ints, as_shape, check, check_rank, check_shape
from tflower.kernels.philox import philox
from tflower.kernels.precision import finite_range, is_integer
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array


def _philox_blocks(seed: int, seed2: int) -> Iterator[tuple[int, ...]]:
    for start in count(seed2 << 64, 64):
        yield from map(tuple, philox(seed, start, 64).tolist())


def _shuffled_boundaries(size: int, cells: int, blocks: Iterator[tuple[int, ...]]) -> list[int]:
    widths = [size // cells + (cell < size % cells) for cell in range(cells)]
    words = [word for block in islice(blocks, math.ceil(cells / 4)) for word in block]
    for cell in range(cells):
        other = cell + words[cell] % (cells - cell)
        widths[cell], widths[other] = widths[other], widths[cell]
    return [0, *np.cumsum(widths).tolist()]


def _spaced_boundaries(size: int, cells: int, blocks: Iterator[tuple[int, ...]]) -> list[int]:
    words = next(blocks)
    uniform = (words[0] % 2**20 * 2**32 + words[1]) / 2**52
    width, ratio = size // cells, size / cells
    shift = uniform * min((width + 2) / ratio - 1, (size + 1 - width) / ratio - (cells - 1))
    return [0, *(math.ceil(ratio * (cell + shift)) - 1 for cell in range(1, cells)), size]


def _cells(rows: Array, columns: Array, overlapping: bool) -> Iterator[tuple[Any, Any]]:
    """The index of each cell in the output, and in the input."""
    sequences = as_ints(rows, "the row sequence"), as_ints(columns, "the column sequence")
    spans = [
        enumerate(slice(start, stop + overlapping) for start, stop in pairwise(boundaries))
        for boundaries in sequences
    ]
    for (row, row_span), (column, column_span) in product(*spans):
        yield np.s_[:, row, column], np.s_[:, row_span, column_span]


def _mean(cell: Array) -> Any:
    """The sum of integers wraps, and their quotient is rounded towards zero."""
    total, size = cell.sum((1, 2), cell.dtype), cell.shape[1] * cell.shape[2]
    return (total - np.fmod(total, size)) // size if is_integer(cell) else total / size


def _maximum(cell: Array) -> Any:
    """It ignores NaN, and starts from the lowest finite number."""
    return np.fmax.reduce(cell, (1, 2), initial=finite_range(cell.dtype)[0])


@kernel("FractionalAvgPool", "FractionalMaxPool")
def fractional_pool(x: Array, *, op_name: str, attrs: Attrs) -> tuple[Array, Array, Array]:
    ratio = attrs["pooling_ratio"]
    seeded = attrs["deterministic"] and (attrs["seed"] or attrs["seed2"])
    check(seeded, "the cells are random: set 'deterministic' and a seed that is not 0")
    check_rank(x, 4, "the input")
    spatial = len(ratio) == 4 and ratio[0] == ratio[3] == 1
    check(spatial and min(ratio) >= 1, "pooling_ratio must be [1, >=1, >=1, 1]")
    shape = (np.array(x.shape, np.float32) / np.array(ratio, np.float32)).astype(int)
    check(shape.all(), "pooling_ratio exceeds the size of the input")
    draw = _spaced_boundaries if attrs["pseudo_random"] else _shuffled_boundaries
    blocks = _philox_blocks(attrs["seed"], attrs["seed2"])
    rows, columns = (np.array(draw(x.shape[i], int(shape[i]), blocks), np.int64) for i in (1, 2))
    y, reduce = np.empty(shape, x.dtype), _mean if op_name == "FractionalAvgPool" else _maximum
    for place, cell in _cells(rows, columns, attrs["overlapping"]):
        y[place] = reduce(x[cell])
    return y, rows, columns


def _blank_gradient(shape: tuple[int, ...], dy: Array, rows: Array, columns: Array) -> Array:
    check(len(shape) == 4, "the input must have rank 4")
    check_shape(dy, (shape[0], rows.size - 1, columns.size - 1, shape[3]), "out_backprop")
    for boundaries, size in ((rows, shape[1]), (columns, shape[2])):
        rising = (np.diff(boundaries) > 0).all() and boundaries[0] >= 0 and boundaries[-1] <= size
        check(rising, f"a pooling sequence must rise within [0, {size}]")
    return np.zeros(shape, dy.dtype)


@kernel("FractionalAvgPoolGrad")
def fractional_avg_pool_grad(
    shape: Array, dy: Array, rows: Array, columns: Array, *, overlapping: bool
) -> Array:
    dx = _blank_gradient(as_shape(shape), dy, rows, columns).astype(np.float64)
    for place, cell in _cells(rows, columns, overlapping):
        dx[cell] += dy[place][:, None, None] / math.prod(dx[cell].shape[1:3])
    return dx.astype(dy.dtype)


@kernel("FractionalMaxPoolGrad")
def fractional_max_pool_grad(
    x: Array, y: Array, dy: Array, rows: Array, columns: Array, *, overlapping: bool
) -> Array:
    check_shape(y, dy.shape, "orig_output")
    dx = _blank_gradient(x.shape, dy, rows, columns)
    x = np.fmax(x, finite_range(x.dtype)[0])
    batch, channel = np.indices((x.shape[0], x.shape[3]), sparse=True)
    for place, cell in _cells(rows, columns, overlapping):
        size, height, width, depth = x[cell].shape
        row, column = np.divmod(x[cell].reshape(size, height * width, depth).argmax(1), width)
        dx[cell][batch, row, column, channel] += dy[place]
    return dx
