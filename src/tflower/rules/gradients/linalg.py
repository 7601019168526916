"""Gradients of matrix products, Einsum and solvers."""

from __future__ import annotations

from tflower.dialect.types import COMPLEX
from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradient, Gradients, gradient
from tflower.rewrite.precision import in_double, widen
from tflower.rewrite.tensors import (
    adjoint_of,
    cast,
    conj,
    count_to,
    dims_of,
    magnitude,
    rank_of,
    sum_to,
)
from tflower.rewrite.values import Val

_ELLIPSIS = "."


@gradient(tf.MatMul)
def mat_mul(dy: Val, a: Val, b: Val, transpose_a: bool, transpose_b: bool) -> tuple[Val, Val]:
    a, b = conj(a), conj(b)
    if transpose_a:
        da = tf.MatMul(b, dy, transpose_a=transpose_b, transpose_b=True)
    else:
        da = tf.MatMul(dy, b, transpose_b=not transpose_b)
    if transpose_b:
        return da, tf.MatMul(dy, a, transpose_a=True, transpose_b=transpose_a)
    return da, tf.MatMul(a, dy, transpose_a=not transpose_a)


def sum_batches(whole: Val, part: Val, other: Val) -> Val:
    """`sum_to`, where the last two axes cannot have been broadcast."""
    if part.shape is not None and other.shape is not None and len(other.shape) == 2:
        return whole
    return sum_to(whole, part)


@gradient(tf.BatchMatMul, tf.BatchMatMulV2, tf.BatchMatMulV3)
def batch_mat_mul(dz: Val, x: Val, y: Val, adj_x: bool, adj_y: bool) -> Gradients:
    u, v = cast(x, dz.dtype), cast(y, dz.dtype)
    if adj_x:
        dx = tf.BatchMatMulV2(v, dz, adj_x=adj_y, adj_y=True)
    else:
        dx = tf.BatchMatMulV2(dz, v, adj_y=not adj_y)
    if adj_y:
        dy = tf.BatchMatMulV2(dz, u, adj_x=True, adj_y=adj_x)
    else:
        dy = tf.BatchMatMulV2(u, dz, adj_x=not adj_x)
    return cast(sum_batches(dx, x, y), x.dtype), cast(sum_batches(dy, y, x), y.dtype)


@gradient(tf.Einsum)
def einsum(dy: Val, inputs: list[Val], equation: str) -> Gradient:
    left, output = equation.replace(" ", "").replace("...", _ELLIPSIS).split("->")
    terms = list(zip(left.split(","), inputs, strict=True))
    gradients = []
    for index, (labels, x) in enumerate(terms):
        others = [(term, conj(factor)) for term, factor in terms[:index] + terms[index + 1 :]]
        gradients.append(_einsum_operand(labels, x, [(output, dy), *others]))
    return gradients


def _einsum_operand(labels: str, x: Val, factors: list[tuple[str, Val]]) -> Val:
    """Contract the other factors, then restore the axes that only `x` has."""
    offered = "".join(term for term, _ in factors)
    kept = "".join(label for label in dict.fromkeys(labels) if label in offered)
    has_batch = _ELLIPSIS in factors[0][0]
    if has_batch:
        wanted = kept if _ELLIPSIS in kept else _ELLIPSIS + kept
    else:
        wanted = kept.replace(_ELLIPSIS, "")
    equation = f"{','.join(term for term, _ in factors)}->{wanted}".replace(_ELLIPSIS, "...")
    dx = tf.Einsum([factor for _, factor in factors], equation=equation)
    may_broadcast = has_batch and any(_ELLIPSIS in term for term, _ in factors[1:])
    if wanted == labels and not may_broadcast:
        return dx

    own_batch = rank_of(x) - len(labels.replace(_ELLIPSIS, ""))
    if has_batch and (extra := rank_of(dx) - len(wanted) + 1 - own_batch):
        start = wanted.index(_ELLIPSIS)
        dx = tf.Sum(dx, [*range(start, start + extra)])
    axes, dims = labels.replace(_ELLIPSIS, _ELLIPSIS * own_batch), dims_of(x)
    firsts = {a: axes.index(k) for a, k in enumerate(axes) if k != _ELLIPSIS and axes.index(k) < a}
    absent = [a for a, k in enumerate(axes) if a in firsts or k not in (*offered, _ELLIPSIS)]
    for axis in absent:
        dx = tf.ExpandDims(dx, axis)
    if absent:
        dx = tf.BroadcastTo(dx, [dims[a] if a in absent else d for a, d in enumerate(dims_of(dx))])

    def positions(axis: int) -> Val:
        shape = [dim if other == axis else 1 for other, dim in enumerate(dims)]
        return tf.Reshape(count_to(dims[axis]), shape)

    for axis, first in firsts.items():  # a repeated label reads only the diagonal
        dx = tf.SelectV2(tf.Equal(positions(axis), positions(first)), dx, 0)
    return sum_to(dx, x) if may_broadcast else dx


@gradient(tf.Cross)
def cross(dy: Val, a: Val, b: Val) -> Gradients:
    return tf.Cross(b, dy), tf.Cross(dy, a)


@gradient(tf.MatrixInverse)
def inverse(dy: Val, y: Val, adjoint: bool) -> Val:
    inner = tf.BatchMatMulV2(dy, y, adj_x=adjoint, adj_y=not adjoint)
    return -tf.BatchMatMulV2(y, inner, adj_x=not adjoint)


def _made_invertible(matrix: Val) -> Val:
    """A singular matrix, in double precision, is moved by a billionth of each row's size."""
    fixed = tf.StopGradient(matrix)
    sizes = magnitude(fixed)
    ones = tf.OnesLike(sizes)
    irregular = tf.Sin(tf.Cumsum(ones, -1) * tf.Cumsum(ones, -2))
    shift = irregular * tf.Maximum(1e-9 * tf.Max(sizes, -1, keep_dims=True), 1e-100)
    is_singular = _for_each_matrix(tf.Equal(tf.MatrixDeterminant(fixed), 0))
    return matrix + cast(tf.SelectV2(is_singular, shift, 0), matrix.dtype)


def _for_each_matrix(x: Val) -> Val:
    return tf.ExpandDims(tf.ExpandDims(x, -1), -1)


@gradient(tf.MatrixDeterminant)
def determinant(dy: Val, input: Val) -> Val:
    """The cofactors, which a singular matrix has too.

    Near one, the rounding errors of determinant and inverse cancel if both factor the same matrix.
    """
    matrix = _made_invertible(in_double(input))
    adjugate = _for_each_matrix(tf.MatrixDeterminant(matrix)) * tf.MatrixInverse(matrix)
    return _for_each_matrix(dy) * cast(adjoint_of(adjugate), dy.dtype)


def _through_solution(d_rhs: Val, y: Val, adjoint: bool) -> Val:
    return -tf.BatchMatMulV2(*((y, d_rhs) if adjoint else (d_rhs, y)), adj_y=True)


@gradient(tf.MatrixSolve)
def solve(dy: Val, y: Val, matrix: Val, adjoint: bool) -> Gradients:
    d_rhs = tf.MatrixSolve(matrix, dy, adjoint=not adjoint)
    return _through_solution(d_rhs, y, adjoint), d_rhs


@gradient(tf.MatrixTriangularSolve)
def triangular_solve(
    dy: Val, y: Val, matrix: Val, rhs: Val, lower: bool, adjoint: bool
) -> Gradients:
    d_rhs = tf.MatrixTriangularSolve(matrix, dy, lower=lower, adjoint=not adjoint)
    band = (-1, 0) if lower else (0, -1)
    d_matrix = tf.MatrixBandPart(_through_solution(d_rhs, y, adjoint), *band)
    return sum_batches(d_matrix, matrix, rhs), sum_batches(d_rhs, rhs, matrix)


@gradient(tf.LogMatrixDeterminant)
def log_determinant(dy: list[Val], y: list[Val], input: Val) -> Val:
    weight = dy[1]
    if input.dtype in COMPLEX:  # the sign turns with the determinant
        turn = conj(y[0]) * dy[0]
        weight = (weight + conj(weight) + turn - conj(turn)) / 2
    inverse = tf.MatrixInverse(_made_invertible(in_double(input)), adjoint=True)
    return _for_each_matrix(weight) * cast(inverse, input.dtype)


def lower_half(x: Val) -> Val:
    """What is below the diagonal, and half of the diagonal."""
    return tf.MatrixBandPart(x, -1, 0) - tf.MatrixBandPart(x, 0, 0) / 2


@gradient(tf.Cholesky, estimate=True)
def cholesky(dy: Val, y: Val) -> Val:
    """As in TensorFlow, both triangles share the gradient, though only the lower one is read."""
    middle = lower_half(tf.BatchMatMulV2(y, dy, adj_x=True))
    whole = middle + adjoint_of(middle)
    for _ in range(2):
        whole = adjoint_of(tf.MatrixTriangularSolve(y, whole, adjoint=True))
    return whole / 2


@gradient(tf.SparseMatMul)
def sparse_mat_mul(dy: Val, a: Val, b: Val, transpose_a: bool, transpose_b: bool) -> Gradients:
    da, db = mat_mul(dy, widen(a), widen(b), transpose_a, transpose_b)
    return cast(da, a.dtype), cast(db, b.dtype)


@gradient(tf.SparseTensorDenseMatMul)
def sparse_times_dense(
    dy: Val, a_indices: Val, a_values: Val, a_shape: Val, b: Val, adjoint_a: bool, adjoint_b: bool
) -> Gradients:
    db = tf.SparseTensorDenseMatMul(a_indices, a_values, a_shape, dy, adjoint_a=not adjoint_a)
    rows, columns = tf.Unpack(a_indices, num=2, axis=1)[:: -1 if adjoint_a else 1]
    taken = tf.GatherV2(adjoint_of(b) if adjoint_b else b, columns, 0)
    d_values = tf.Sum(tf.GatherV2(dy, rows, 0) * conj(taken), 1)
    return conj(d_values) if adjoint_a else d_values, adjoint_of(db) if adjoint_b else db
