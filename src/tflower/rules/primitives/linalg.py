"""Products as batches of matrix products, and linear systems by elimination."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tflower.dialect.types import COMPLEX, Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.values import Val
from tflower.rules.primitives.elementwise import PARTS
from tflower.rules.primitives.static import (
    broadcast,
    cast,
    conjugate,
    dims,
    in_primitives,
    move_axis,
    part,
    positions,
    reshape,
    transpose,
    widen,
    widened,
)

_Labels = list[str | int]
"""A letter for each named axis; the axes of an ellipsis count back from -1."""


@in_primitives(tf.BatchMatMul, tf.BatchMatMulV3)
def batch_matmul(x: Val, y: Val, adj_x: bool, adj_y: bool, result_spec: Spec) -> Val:
    dtype = result_spec.dtype
    return tf.BatchMatMulV2(cast(x, dtype), cast(y, dtype), adj_x=adj_x, adj_y=adj_y)


def _labels(term: str, rank: int) -> _Labels:
    front, dots, back = term.partition("...")
    spare = rank - len(front) - len(back)
    require(spare == 0 or (dots and spare > 0), f"'{term}' does not fit a rank of {rank}")
    return [*front, *range(-spare, 0), *back]


def _off_diagonal_zeroed(x: Val, labels: _Labels) -> Val:
    for axis, label in enumerate(labels):
        if (first := labels.index(label)) != axis:
            x = tf.SelectV2(tf.Equal(positions(dims(x), first), positions(dims(x), axis)), x, 0)
    return x


def _summed(x: Val, labels: _Labels, wanted: Sequence[str | int]) -> tuple[Val, _Labels]:
    """Takes diagonals, and sums over the labels that are not wanted."""
    kept = [i for i, label in enumerate(labels) if label in wanted and labels.index(label) == i]
    if len(kept) < len(labels):
        x = tf.Sum(_off_diagonal_zeroed(x, labels), sorted({*range(len(labels))} - {*kept}))
    return x, [labels[axis] for axis in kept]


def _contracted(
    a: Val, ours: _Labels, b: Val, theirs: _Labels, output: _Labels
) -> tuple[Val, _Labels]:
    a, ours = _summed(a, ours, [*theirs, *output])
    b, theirs = _summed(b, theirs, [*ours, *output])
    batch = [label for label in ours if label in theirs and label in output]
    inner = [label for label in ours if label not in output]
    left = [label for label in ours if label not in theirs]
    right = [label for label in theirs if label not in ours]

    def matrices(x: Val, labels: _Labels, rows: _Labels, columns: _Labels) -> Val:
        size = dict(zip(labels, dims(x), strict=True)).__getitem__
        moved = transpose(x, [labels.index(label) for label in (*batch, *rows, *columns)])
        flat = [math.prod(map(size, group)) for group in (rows, columns)]
        return reshape(moved, [*map(size, batch), *flat])

    product = tf.BatchMatMulV2(matrices(a, ours, left, inner), matrices(b, theirs, inner, right))
    free = [dims(a)[ours.index(i)] for i in left] + [dims(b)[theirs.index(i)] for i in right]
    return reshape(product, [*dims(product)[:-2], *free]), [*batch, *left, *right]


@in_primitives(tf.Einsum)
def einsum(inputs: list[Val], equation: str, result_spec: Spec) -> Val:
    terms, _, last = equation.partition("->")
    require(terms.count(",") + 1 == len(inputs) <= 2, f"'{equation}' does not fit its operands")
    shape = dims(result_spec)
    output = _labels(last, len(shape))
    labels = [_labels(t, len(dims(x))) for t, x in zip(terms.split(","), inputs, strict=True)]
    if len(inputs) == 1:
        x, found = _summed(widen(inputs[0]), labels[0], output)
    else:
        x, found = _contracted(widen(inputs[0]), labels[0], widen(inputs[1]), labels[1], output)
    x = transpose(x, [found.index(label) for label in dict.fromkeys(output)])
    # An output label that repeats writes a diagonal.
    x = reshape(x, [n if output.index(output[i]) == i else 1 for i, n in enumerate(shape)])
    return cast(_off_diagonal_zeroed(x, output), result_spec.dtype)


@in_primitives(tf.Cross)
@widened
def cross(a: Val, b: Val, /) -> Val:
    def turned(x: Val, steps: int) -> Val:
        return tf.GatherV2(x, [(i + steps) % 3 for i in range(3)], -1)

    return turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1)


def _eliminated(matrix: Val, rhs: Val | None) -> tuple[Val, Val]:
    """Gaussian elimination with row exchanges: [upper triangle | right side], and determinants."""
    *batch, size, _ = dims(matrix)
    table = matrix if rhs is None else tf.ConcatV2([matrix, rhs], -1)
    shape = (math.prod(batch), *dims(table)[-2:])
    rows = positions(shape[:2], 1)

    def clear_column(step: Val, table: Val, product: Val) -> list[Val]:
        column = tf.GatherV2(table, step, 2)
        complex_ = column.dtype in COMPLEX
        sizes = tf.ComplexAbs(column, Tout=PARTS[column.dtype]) if complex_ else tf.Abs(column)
        best = tf.ArgMax(tf.SelectV2(rows < step, -1, sizes), 1, output_type="i32")
        chosen = tf.ExpandDims(best, 1)
        order = tf.SelectV2(tf.Equal(rows, chosen), step, rows)
        table = tf.GatherV2(
            table, tf.SelectV2(tf.Equal(rows, step), chosen, order), 1, batch_dims=1
        )
        column = tf.GatherV2(table, step, 2)
        pivot = tf.GatherV2(column, step, 1)
        factors = tf.SelectV2(rows > step, tf.DivNoNan(column, tf.ExpandDims(pivot, 1)), 0)
        table -= tf.ExpandDims(factors, 2) * tf.ExpandDims(tf.GatherV2(table, step, 1), 1)
        return [table, product * tf.SelectV2(tf.Equal(best, step), pivot, -pivot)]

    start = [reshape(table, shape), constant(1, matrix.dtype, shape[:1])]
    table, product = for_loop(size, clear_column, start) if size else start
    return reshape(table, [*batch, *shape[1:]]), reshape(product, batch)


@in_primitives(tf.MatrixDeterminant)
@widened
def determinant(matrix: Val, /) -> Val:
    return _eliminated(matrix, None)[1]


@in_primitives(tf.MatrixSolve)
@widened
def solve(matrix: Val, rhs: Val, /, adjoint: bool) -> Val:
    table, _ = _eliminated(conjugate(move_axis(matrix, -1, -2)) if adjoint else matrix, rhs)
    last, (size, count) = len(dims(rhs)) - 1, dims(rhs)[-2:]
    upper, right = part(table, last, 0, size), part(table, last, size, count)
    return tf.MatrixTriangularSolve(upper, right, lower=False)


@in_primitives(tf.MatrixInverse)
def invert(input: Val, adjoint: bool) -> Val:
    shape = dims(input)
    unit = cast(tf.Equal(positions(shape, -1), positions(shape, -2)), input.dtype)
    return tf.MatrixSolve(input, broadcast(unit, shape), adjoint=adjoint)
