"""Products and systems of matrices that are given by their diagonals."""

from __future__ import annotations

import math

from tflower.dialect.dims import product
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import EPSILON, widened
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    concat,
    conj,
    magnitude,
    move_axis,
    pad_axis,
    part,
    positions,
    rank_of,
    reshape,
    row_at,
    sized_shape,
    with_dim,
    with_row,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives


@in_primitives(tf.TridiagonalMatMul)
def tridiagonal_product(superdiag: Val, maindiag: Val, subdiag: Val, rhs: Val) -> Val:
    axis, size = rank_of(rhs) - 2, sized_shape(rhs)[-2]
    above, main, below = (move_axis(x, -1, -2) for x in (superdiag, maindiag, subdiag))
    if size == 1:
        return main * rhs
    from_next = part(above, axis, 0, size - 1) * part(rhs, axis, 1, size - 1)
    from_previous = part(below, axis, 1, size - 1) * part(rhs, axis, 0, size - 1)
    return main * rhs + pad_axis(from_next, axis, 0, 1) + pad_axis(from_previous, axis, 1, 0)


def _eliminated(table: Val, exchanges: bool) -> Val:
    """`table` is [row, system, three neighbouring elements and the right sides].

    In the result the first of the three is the pivot.
    """
    size, _, width = sized_shape(table)
    following = part(pad_axis(table, 0, 0, 1), 0, 1, size)

    def shifted(row: Val) -> Val:
        return concat([pad_axis(part(row, 1, 1, 2), 1, 0, 1), part(row, 1, 3, width - 3)], 1)

    def clear(step: Val, pivot: Val, done: Val) -> list[Val]:
        row = tf.GatherV2(following, step, 0)
        if exchanges:
            is_better = magnitude(part(row, 1, 0, 1)) > magnitude(part(pivot, 1, 0, 1))
            pivot, row = tf.SelectV2(is_better, row, pivot), tf.SelectV2(is_better, pivot, row)
        factor = tf.DivNoNan(part(row, 1, 0, 1), part(pivot, 1, 0, 1))
        return [shifted(row - factor * pivot), with_row(done, step, pivot)]

    return for_loop(size, clear, [shifted(tf.GatherV2(table, 0, 0)), table])[1]


@in_primitives(tf.TridiagonalSolve)
def tridiagonal_solve(
    diagonals: Val, rhs: Val, partial_pivoting: bool, perturb_singular: bool
) -> Val:
    *batch, size, count = sized_shape(rhs)
    systems = product(batch)
    band = tf.ReverseV2(move_axis(reshape(diagonals, [systems, 3, size]), 2, 0), [2])
    grid = sized_shape(band)
    column = positions(grid, 0) + positions(grid, 2) - 1
    band = tf.SelectV2((column >= 0) & (column < size), band, 0)
    right = move_axis(reshape(rhs, [systems, size, count]), 1, 0)
    table = _eliminated(concat([band, right], 2), partial_pivoting)
    pivots = part(table, 2, 0, 1)
    is_zero = tf.Equal(pivots, 0)
    if perturb_singular:
        largest = tf.Max(magnitude(part(table, 2, 0, 3)), [0, 2], keep_dims=True)
        small = tf.SelectV2(largest > 0, largest, 1) * EPSILON[largest.dtype]
        pivots = tf.SelectV2(is_zero, cast(small, rhs.dtype), pivots)

    def substitute(step: Val, near: Val, far: Val, done: Val) -> list[Val]:
        index = -step + (size - 1)
        row = tf.GatherV2(table, index, 0)
        rest = part(row, 1, 3, count) - part(row, 1, 1, 1) * near - part(row, 1, 2, 1) * far
        x = rest / tf.GatherV2(pivots, index, 0)
        return [x, near, with_row(done, index, x)]

    zeros = constant(0, rhs.dtype, [systems, count])
    solution = for_loop(size, substitute, [zeros, zeros, right])[2]
    if not perturb_singular:
        solution = tf.SelectV2(tf.Any(is_zero, 0), math.nan, solution)
    return reshape(move_axis(solution, 0, 1), sized_shape(rhs))


@in_primitives(tf.BandedTriangularSolve)
@widened
def banded_solve(matrix: Val, rhs: Val, /, lower: bool, adjoint: bool, result_spec: Spec) -> Val:
    """Substitution, row by row, which carries the last few rows of the solution."""
    *batch, count, size = sized_shape(matrix)
    goes_down, shape = lower != adjoint, sized_shape(result_spec)
    rows, distances = positions((size, count), 0), positions((size, count), 1)
    columns = rows - distances if goes_down else rows + distances
    is_inside = (columns >= 0) & (columns < size)
    places = (distances if lower else -distances + (count - 1)) * size
    places += tf.SelectV2(is_inside, columns, 0) if adjoint else rows
    taken = tf.GatherV2(reshape(matrix, [*batch, count * size]), places, len(batch))
    # As [row, ..., distance from the diagonal, 1].
    bands = tf.SelectV2(is_inside, conj(taken) if adjoint else taken, 0)
    bands = tf.ExpandDims(move_axis(bands, -2, 0), -1)
    right, axis = move_axis(broadcast(rhs, shape), -2, 0), len(shape) - 2

    def substitute(step: Val, recent: Val, done: Val) -> list[Val]:
        index = step if goes_down else -step + (size - 1)
        band = row_at(bands, index)
        known = tf.Sum(part(band, len(batch), 1, count - 1) * recent, -2, keep_dims=True)
        x = (tf.ExpandDims(row_at(right, index), -2) - known) / part(band, len(batch), 0, 1)
        recent = part(concat([x, recent], axis), axis, 0, count - 1)
        return [recent, with_row(done, index, tf.Squeeze(x, squeeze_dims=[axis]))]

    zeros = constant(0, rhs.dtype, with_dim(shape, axis, count - 1))
    return move_axis(for_loop(size, substitute, [zeros, right])[1], 0, -2)
