"""Products as batches of matrix products, and linear systems by elimination."""

from __future__ import annotations

from collections.abc import Sequence

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import widen, widened
from tflower.rewrite.tensors import (
    adjoint_of,
    broadcast,
    cast,
    conj,
    magnitude,
    positions,
    reshape,
    sized_shape,
    unit_matrix,
)
from tflower.rewrite.values import Val
from tflower.rules.einsum import Label, contracted, parse_equation, reordered
from tflower.rules.elimination import eliminated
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


@in_primitives(tf.Lu)
def lu(input: Val, output_idx_type: str) -> list[Val]:
    factors, _, origins = eliminated(widen(input))
    return [cast(factors, input.dtype), cast(origins, output_idx_type)]


def _sign_and_logarithm(matrix: Val) -> tuple[Val, Val]:
    """Of the determinant. Logarithms are summed, in f64, since a partial product may overflow."""
    triangle, _, origins = eliminated(matrix)
    shape = sized_shape(matrix)
    # Each pair of rows that is out of order flips the sign.
    is_inversion = tf.ExpandDims(origins, -1) > tf.ExpandDims(origins, -2)
    is_inversion &= positions(shape, -2) < positions(shape, -1)
    sign = tf.Prod(tf.SelectV2(is_inversion, -1, constant(1)), [-2, -1])
    pivots = tf.MatrixDiagPart(triangle)
    logarithms = tf.Log(cast(magnitude(pivots), "f64"))
    return cast(sign, matrix.dtype) * tf.Prod(tf.Sign(pivots), [-1]), tf.Sum(logarithms, [-1])


@in_primitives(tf.MatrixDeterminant)
@widened
def determinant(matrix: Val, /) -> Val:
    sign, logarithm = _sign_and_logarithm(matrix)
    return sign * cast(tf.Exp(logarithm), sign.dtype)


@in_primitives(tf.MatrixSolve)
@widened
def solve(matrix: Val, rhs: Val, /, adjoint: bool) -> Val:
    upper, right, _ = eliminated(adjoint_of(matrix) if adjoint else matrix, rhs)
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
