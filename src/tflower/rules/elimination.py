"""Gaussian elimination by blocks of rows.

A step for one pivot touches only its block. The rest of the matrix follows in one product.
"""

from __future__ import annotations

import math

from tflower.dialect.dims import Dim, ceil_div, maximum, product
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    adjoint_of,
    block_at,
    broadcast,
    cast,
    concat,
    count_to,
    full_like,
    magnitude,
    move_axis,
    pad_axis,
    part,
    positions,
    real_part,
    reshape,
    sized_shape,
    static,
    with_block,
)
from tflower.rewrite.values import Val

_MAX_WIDTH = 16


def _blocks(size: Dim) -> tuple[Dim, int]:
    """How many blocks cover `size` rows, and their width."""
    count = maximum(ceil_div(size, _MAX_WIDTH), 1)
    width = ceil_div(size, count) if isinstance(size, int) else _MAX_WIDTH
    return count, max(*static(width), 1)


def _table(matrix: Val, rhs: Val | None, size: Dim) -> Val:
    """One batch of [matrix | right side], with zeros that bring the matrix to `size`."""
    *batch, rows, _ = sized_shape(matrix)
    table = pad_axis(reshape(matrix, [product(batch), rows, rows]), 2, 0, size - rows)
    if rhs is not None:
        table = concat([table, reshape(rhs, [product(batch), *sized_shape(rhs)[-2:]])], 2)
    return pad_axis(table, 1, 0, size - rows)


def _substituted(triangle: Val, rhs: Val, lower: bool) -> Val:
    """Solves with a triangle whose diagonal counts as ones."""
    width, rows = sized_shape(rhs)[1], positions(sized_shape(rhs), 1)

    def clear(step: Val, x: Val) -> Val:
        pivot = step if lower else -step + (width - 1)
        cleared = x - block_at(triangle, 2, pivot, 1) * block_at(x, 1, pivot, 1)
        return tf.SelectV2(rows > pivot if lower else rows < pivot, cleared, x)

    return for_loop(width - 1, clear, [rhs])[0]


def _factored_columns(columns: Val, start: Val, pivots: int) -> list[Val]:
    """Both factors of the columns from `start` on, and where each of their rows came from."""
    batch, size, width = sized_shape(columns)
    # The loop holds the columns as rows, along which its arithmetic is vectorized.
    shape = (batch, width, size)
    own, rows = positions(shape, 1), positions(shape, 2)

    def clear(step: Val, x: Val, origins: Val) -> list[Val]:
        pivot, column = start + step, block_at(x, 1, step, 1)
        sizes = magnitude(column)
        sizes = tf.SelectV2(tf.IsNan(sizes), math.inf, sizes)  # or a finished row would win
        best = tf.ArgMax(tf.SelectV2(rows < pivot, -1, sizes), 2, output_type="i32")

        def exchanged(y: Val) -> Val:
            is_best = tf.Equal(rows, tf.ExpandDims(best, 2))
            others = tf.SelectV2(is_best, block_at(y, 2, pivot, 1), y)
            return tf.SelectV2(tf.Equal(rows, pivot), tf.GatherV2(y, best, 2, batch_dims=1), others)

        pivot_row = tf.GatherV2(x, best, 2, batch_dims=1)
        factors = tf.DivNoNan(exchanged(column), block_at(pivot_row, 1, step, 1))
        x = exchanged(x)
        cleared = tf.SelectV2(tf.Equal(own, step), factors, x - factors * pivot_row)
        return [tf.SelectV2((rows > pivot) & (own >= step), cleared, x), exchanged(origins)]

    initial = [move_axis(columns, 1, 2), broadcast(rows, (batch, 1, size))]
    x, origins = for_loop(pivots, clear, initial)
    return [move_axis(x, 1, 2), reshape(origins, [batch, size])]


def eliminated(matrix: Val, rhs: Val | None = None) -> tuple[Val, Val, Val]:
    """With row exchanges: both factors in one matrix, the right side, and each row's origin."""
    *batch, size, _ = sized_shape(matrix)
    count, width = _blocks(size)
    table = _table(matrix, rhs, count * width)
    shape = sized_shape(table)

    def clear_block(step: Val, table: Val, origins: Val) -> list[Val]:
        start = step * width
        columns, order = _factored_columns(block_at(table, 2, start, width), start, width)
        table = with_block(tf.GatherV2(table, order, 1, batch_dims=1), 2, start, columns)
        is_right, is_below = (positions(shape, axis) >= start + width for axis in (2, 1))
        rows = block_at(table, 1, start, width)
        solved = _substituted(block_at(columns, 1, start, width), rows, lower=True)
        cleared = table - tf.BatchMatMulV2(block_at(table, 2, start, width), solved)
        table = tf.SelectV2(is_right & is_below, cleared, table)
        table = with_block(table, 1, start, tf.SelectV2(is_right, solved, rows))
        return [table, tf.GatherV2(origins, order, 1, batch_dims=1)]

    if count == 1:
        table, origins = _factored_columns(table, constant(0), width)
    else:
        unmoved = broadcast(count_to(shape[1]), shape[:2])
        table, origins = for_loop(count, clear_block, [table, unmoved])
    table, sides = part(table, 1, 0, size), shape[2] - shape[1]
    return (
        reshape(part(table, 2, 0, size), [*batch, size, size]),
        reshape(part(table, 2, shape[1], sides), [*batch, size, sides]),
        reshape(part(origins, 1, 0, size), [*batch, size]),
    )


def solved_if_definite(matrix: Val, rhs: Val) -> Val:
    """Solves by Cholesky's factors. A matrix that is not positive definite gives NaN.

    `stablehlo.cholesky` takes XLA's CPU backend many times as long, and IREE lacks it.
    """
    *_, size, sides = sized_shape(rhs)
    count, width = _blocks(size)
    table = _table(matrix, rhs, count * width)
    batch, padded, length = shape = sized_shape(table)
    is_filler = tf.Equal(positions(shape, 1), positions(shape, 2)) & (positions(shape, 1) >= size)
    table, own = tf.SelectV2(is_filler, 1, table), positions((batch, width, length), 1)

    def diagonal(rows: Val, start: Val) -> Val:
        return tf.ExpandDims(tf.MatrixDiagPart(block_at(rows, 2, start, width)), 2)

    def factor_block(step: Val, upper: Val) -> Val:
        start = step * width

        def clear(pivot: Val, rows: Val) -> Val:
            row = block_at(rows, 1, pivot, 1)
            column = adjoint_of(block_at(row, 2, start, width))
            factors = column / block_at(column, 1, pivot, 1)
            return tf.SelectV2(own > pivot, rows - factors * row, rows)

        known = tf.BatchMatMulV2(block_at(upper, 2, start, width), upper, adj_x=True)
        (rows,) = for_loop(width - 1, clear, [block_at(table, 1, start, width) - known])
        scales = cast(tf.Rsqrt(real_part(diagonal(rows, start))), rows.dtype)
        return with_block(upper, 1, start, rows * scales)

    (upper,) = for_loop(count, factor_block, [full_like(table, 0)])

    def solve_block(step: Val, x: Val) -> Val:
        start = (-step + (count - 1)) * width
        rows = block_at(upper, 1, start, width)
        rows /= diagonal(rows, start)
        rest = part(rows, 2, padded, sides) - tf.BatchMatMulV2(part(rows, 2, 0, padded), x)
        solved = _substituted(block_at(rows, 2, start, width), rest, lower=False)
        return with_block(x, 1, start, solved)

    (x,) = for_loop(count, solve_block, [constant(0, rhs.dtype, (batch, padded, sides))])
    return reshape(part(x, 1, 0, size), sized_shape(rhs))
