"""Products as batches of matrix products, and linear systems by elimination."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tflower.dialect.dims import product
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import widen, widened
from tflower.rewrite.tensors import (
    adjoint_of,
    broadcast,
    cast,
    conj,
    magnitude,
    part,
    positions,
    rank_of,
    reshape,
    sized_shape,
    unit_matrix,
)
from tflower.rewrite.values import Val
from tflower.rules.einsum import Label, contracted, parse_equation, reordered
from tflower.rules.lower_tf import linalg as lower_tf
from tflower.rules.primitives.static import in_primitives, reusing

_Labels = list[Label]


@in_primitives(tf.BatchMatMul, tf.BatchMatMulV3)
def batch_matmul(x: Val, y: Val, adj_x: bool, adj_y: bool, result_spec: Spec) -> Val:
    dtype = result_spec.dtype
    return tf.BatchMatMulV2(cast(x, dtype), cast(y, dtype), adj_x=adj_x, adj_y=adj_y)


def _off_diagonal_zeroed(x: Val, labels: _Labels) -> Val:
    for axis, label in enumerate(labels):
        if (first := labels.index(label)) != axis:
            shape = sized_shape(x)
            x = tf.SelectV2(tf.Equal(positions(shape, first), positions(shape, axis)), x, 0)
    return x


def _summed(x: Val, labels: _Labels, wanted: Sequence[Label]) -> tuple[Val, _Labels]:
    """Takes diagonals, and sums over the labels that are not wanted."""
    kept = [i for i, label in enumerate(labels) if label in wanted and labels.index(label) == i]
    if len(kept) < len(labels):
        x = tf.Sum(_off_diagonal_zeroed(x, labels), sorted({*range(len(labels))} - {*kept}))
    return x, [labels[axis] for axis in kept]


@in_primitives(tf.Einsum)
def einsum(inputs: list[Val], equation: str, result_spec: Spec) -> Val:
    """What `-tf-einsum` leaves alone, diagonals and sums of one operand, is done around it."""
    terms, output = parse_equation(equation, inputs)
    shape, distinct = sized_shape(result_spec), list(dict.fromkeys(output))
    if len(inputs) == 1:
        x = reordered(*_summed(widen(inputs[0]), terms[0], output), distinct)
    else:
        a, ours = _summed(widen(inputs[0]), terms[0], [*terms[1], *output])
        b, theirs = _summed(widen(inputs[1]), terms[1], [*ours, *output])
        x = contracted(a, ours, b, theirs, distinct, result_spec.with_shape(None))
    # An output label that repeats writes a diagonal.
    x = reshape(x, [n if output.index(output[i]) == i else 1 for i, n in enumerate(shape)])
    return cast(_off_diagonal_zeroed(broadcast(x, shape), output), result_spec.dtype)


@in_primitives(tf.Cross)
@widened
def cross(a: Val, b: Val, /) -> Val:
    def turned(x: Val, steps: int) -> Val:
        return tf.GatherV2(x, [(i + steps) % 3 for i in range(3)], -1)

    return turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1)


def _eliminated(matrix: Val, rhs: Val | None) -> tuple[Val, Val, Val]:
    """Gaussian elimination: [both factors | right side], a sign, and where each row came from.

    The sign is -1 after an odd number of row exchanges.
    """
    *batch, size, _ = sized_shape(matrix)
    table = matrix if rhs is None else tf.ConcatV2([matrix, rhs], -1)
    shape = (product(batch), *sized_shape(table)[-2:])
    rows, columns = positions(shape[:2], 1), positions(shape, 2)

    def clear_column(step: Val, table: Val, sign: Val, origins: Val) -> list[Val]:
        sizes = magnitude(tf.GatherV2(table, step, 2))
        sizes = tf.SelectV2(tf.IsNan(sizes), math.inf, sizes)  # or a finished row would win
        best = tf.ArgMax(tf.SelectV2(rows < step, -1, sizes), 1, output_type="i32")
        chosen = tf.ExpandDims(best, 1)
        order = tf.SelectV2(tf.Equal(rows, chosen), step, rows)
        order = tf.SelectV2(tf.Equal(rows, step), chosen, order)
        table = tf.GatherV2(table, order, 1, batch_dims=1)
        column = tf.GatherV2(table, step, 2)
        factors = tf.DivNoNan(column, tf.ExpandDims(tf.GatherV2(column, step, 1), 1))
        cleared = table - tf.ExpandDims(factors, 2) * tf.ExpandDims(tf.GatherV2(table, step, 1), 1)
        cleared = tf.SelectV2(tf.Equal(columns, step), tf.ExpandDims(factors, 2), cleared)
        table = tf.SelectV2(tf.ExpandDims(rows > step, 2) & (columns >= step), cleared, table)
        sign = tf.SelectV2(tf.Equal(best, step), sign, -sign)
        return [table, sign, tf.GatherV2(origins, order, 1, batch_dims=1)]

    start = [
        reshape(table, shape),
        constant(1, matrix.dtype, shape[:1]),
        broadcast(rows, shape[:2]),
    ]
    table, sign, origins = start if size == 0 else for_loop(size, clear_column, start)
    table = reshape(table, [*batch, *shape[1:]])
    return table, reshape(sign, batch), reshape(origins, [*batch, size])


@in_primitives(tf.Lu)
def lu(input: Val, output_idx_type: str) -> list[Val]:
    factors, _, origins = _eliminated(widen(input), None)
    return [cast(factors, input.dtype), cast(origins, output_idx_type)]


def _sign_and_logarithm(matrix: Val) -> tuple[Val, Val]:
    """Of the determinant. Logarithms are summed, in f64, since a partial product may overflow."""
    triangle, sign, _ = _eliminated(matrix, None)
    pivots = tf.MatrixDiagPart(triangle)
    logarithms = tf.Log(cast(magnitude(pivots), "f64"))
    return sign * tf.Prod(tf.Sign(pivots), [-1]), tf.Sum(logarithms, [-1])


@in_primitives(tf.MatrixDeterminant)
@widened
def determinant(matrix: Val, /) -> Val:
    sign, logarithm = _sign_and_logarithm(matrix)
    return sign * cast(tf.Exp(logarithm), sign.dtype)


@in_primitives(tf.MatrixSolve)
@widened
def solve(matrix: Val, rhs: Val, /, adjoint: bool) -> Val:
    table, _, _ = _eliminated(adjoint_of(matrix) if adjoint else matrix, rhs)
    last, (size, count) = rank_of(rhs) - 1, sized_shape(rhs)[-2:]
    upper, right = part(table, last, 0, size), part(table, last, size, count)
    return tf.MatrixTriangularSolve(upper, right, lower=False)


@in_primitives(tf.MatrixInverse)
def invert(input: Val, adjoint: bool) -> Val:
    shape = sized_shape(input)
    unit = unit_matrix(shape[-2], shape[-1], input.dtype)
    return tf.MatrixSolve(input, broadcast(unit, shape), adjoint=adjoint)


@in_primitives(tf.LogMatrixDeterminant)
@widened
def log_determinant(matrix: Val, /) -> list[Val]:
    return list(_sign_and_logarithm(matrix))


@in_primitives(tf.SparseTensorDenseMatMul)
def sparse_times_dense(
    a_indices: Val, a_values: Val, b: Val, adjoint_a: bool, adjoint_b: bool, result_spec: Spec
) -> Val:
    rows, columns = tf.Unpack(a_indices, num=2, axis=1)[:: -1 if adjoint_a else 1]
    weights = tf.ExpandDims(widen(conj(a_values) if adjoint_a else a_values), 1)
    taken = tf.GatherV2(adjoint_of(b) if adjoint_b else b, columns, 0)
    product = tf.UnsortedSegmentSum(weights * widen(taken), rows, sized_shape(result_spec)[0])
    return cast(product, result_spec.dtype)


AS_IN_LOWER_TF = reusing(lower_tf.lower_sparse_matmul)
