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
    full_like,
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


def _eliminated(rows: list[Val], exchanges: bool) -> list[Val]:
    """`rows` are the three diagonals from the lowest up, and the right sides.

    The results are the diagonals from the pivots up, and the new right sides.
    """
    size = sized_shape(rows[0])[0]

    def clear(step: Val, main: Val, above: Val, right: Val, *done: Val) -> list[Val]:
        pivot = [main, above, full_like(main, 0), right]
        row = [row_at(x, tf.Minimum(step + 1, size - 1)) for x in rows]
        row[0] = tf.SelectV2(step + 1 < size, row[0], 0)  # the last row has none below it
        if exchanges:
            is_better = magnitude(row[0]) > magnitude(main)
            pairs = list(zip(pivot, row, strict=True))
            pivot = [tf.SelectV2(is_better, b, a) for a, b in pairs]
            row = [tf.SelectV2(is_better, a, b) for a, b in pairs]
        factor = tf.DivNoNan(row[0], pivot[0])
        rest = [b - factor * a for a, b in zip(pivot[1:], row[1:], strict=True)]
        return rest + [with_row(x, step, a) for x, a in zip(done, pivot, strict=True)]

    first = [row_at(x, 0) for x in rows[1:]]
    return for_loop(size, clear, first + [full_like(x, 0) for x in rows])[3:]


@in_primitives(tf.TridiagonalSolve)
def tridiagonal_solve(
    diagonals: Val, rhs: Val, partial_pivoting: bool, perturb_singular: bool
) -> Val:
    *batch, size, count = sized_shape(rhs)
    systems = product(batch)
    # All are [row, system, 1 or count]. XLA is slow to join and split them in each step.
    band = move_axis(reshape(diagonals, [systems, 3, size]), 2, 0)
    above, main, below = (part(band, 2, index, 1) for index in range(3))
    above = tf.SelectV2(positions(sized_shape(band), 0) < size - 1, above, 0)
    right = move_axis(reshape(rhs, [systems, size, count]), 1, 0)
    *upper, right = _eliminated([below, main, above, right], partial_pivoting)
    pivots, is_zero = upper[0], tf.Equal(upper[0], 0)
    if perturb_singular:
        largest = tf.Max(magnitude(concat(upper, 2)), [0, 2], keep_dims=True)
        small = tf.SelectV2(largest > 0, largest, 1) * EPSILON[largest.dtype]
        pivots = tf.SelectV2(is_zero, cast(small, rhs.dtype), pivots)

    def substitute(step: Val, near: Val, far: Val, done: Val) -> list[Val]:
        index = -step + (size - 1)
        rest = row_at(right, index) - row_at(upper[1], index) * near - row_at(upper[2], index) * far
        x = rest / row_at(pivots, index)
        return [x, near, with_row(done, index, x)]

    zeros = constant(0, rhs.dtype, [systems, count])
    solution = for_loop(size, substitute, [zeros, zeros, full_like(right, 0)])[2]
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
