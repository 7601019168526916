"""Gradients of QR, eigenvectors and singular values, and of what is computed by them."""

from __future__ import annotations

from tflower.dialect.dims import Dim
from tflower.dialect.types import COMPLEX
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient, refuse
from tflower.rewrite.tensors import (
    adjoint_of,
    cast,
    conj,
    dims_of,
    magnitude,
    rank_of,
    real_part,
    sum_all,
    with_dim,
    zeros_like,
)
from tflower.rewrite.values import Val
from tflower.rules.factors import is_tall, leading_places, regularized_gram
from tflower.rules.gradients.linalg import lower_half

_times = tf.BatchMatMulV2


def _slice(x: Val, axis: int, start: Dim, size: Dim) -> Val:
    rank = rank_of(x)
    return tf.Slice(
        x, with_dim([0] * rank, rank + axis, start), with_dim([-1] * rank, rank + axis, size)
    )


def _imaginary(x: Val) -> Val:
    return (x - conj(x)) / 2


def _of_tall_qr(dq: Val, dr: Val, q: Val, r: Val) -> Val:
    lower = lower_half(_times(r, dr, adj_y=True) - _times(dq, q, adj_x=True))
    total = dq + _times(q, lower + adjoint_of(lower))
    return adjoint_of(tf.MatrixTriangularSolve(r, adjoint_of(total), lower=False))


@gradient(tf.Qr)
def qr(dy: list[Val], y: list[Val], input: Val, full_matrices: bool) -> Val:
    (dq, dr), (q, r), (rows, columns) = dy, y, dims_of(input)[-2:]
    if is_tall(input):
        if full_matrices and rows != columns:
            refuse("the added columns of Q have no gradient; set full_matrices to false")
        return _of_tall_qr(dq, dr, q, r)
    d_rest = _slice(dr, -1, rows, -1)
    dq += _times(_slice(input, -1, rows, -1), d_rest, adj_y=True)
    d_square = _of_tall_qr(dq, _slice(dr, -1, 0, rows), q, _slice(r, -1, 0, rows))
    return tf.ConcatV2([d_square, _times(q, d_rest)], -1)


def _inverse(x: Val) -> Val:
    """0 at 0, so that vectors which equal values leave open do not make everything NaN."""
    return tf.DivNoNan(constant(1, x.dtype), x)


def _gaps(values: Val) -> Val:
    return tf.ExpandDims(values, -2) - tf.ExpandDims(values, -1)


def _by_phase(d_vectors: Val, vectors: Val) -> Val:
    """The gradient for the phase of each column, times i."""
    return _imaginary(tf.Sum(conj(vectors) * d_vectors, -2, keep_dims=True))


def _through_phase(d_vectors: Val, vectors: Val, d_phase: Val) -> Val:
    """Complex columns are rotated to keep their leading element real."""
    if vectors.dtype not in COMPLEX:
        return d_vectors
    return d_vectors - tf.DivNoNan(d_phase, tf.SelectV2(leading_places(vectors), vectors, 0))


@gradient(tf.SelfAdjointEigV2)
def eigenvectors(dy: list[Val], y: list[Val], input: Val, compute_v: bool) -> Val:
    values, v = y if compute_v else tf.SelfAdjointEigV2(input)
    inner = tf.MatrixDiag(dy[0])
    if compute_v:
        dv = _through_phase(dy[1], v, _by_phase(dy[1], v))
        inner += _inverse(_gaps(values)) * _times(v, dv, adj_x=True)
    whole = _times(_times(v, inner), v, adj_y=True)
    return lower_half(whole + adjoint_of(whole))  # only the lower triangle is read


@gradient(tf.Svd)
def singular_values(
    dy: list[Val | None], y: list[Val], input: Val, compute_uv: bool, full_matrices: bool
) -> Val:
    ds, du, dv = (zeros_like(x) if d is None else d for d, x in zip(dy, y, strict=True))
    ds = cast(real_part(ds), ds.dtype)
    if not compute_uv or dy[1] is dy[2] is None:
        _, u, v = y if compute_uv and not full_matrices else tf.Svd(input)
        return _times(u * tf.ExpandDims(ds, -2), v, adj_y=True)
    (s, u, v), is_wide = y, not is_tall(input)
    if full_matrices and dims_of(input)[-2] != dims_of(input)[-1]:
        refuse("the added singular vectors have no gradient; set full_matrices to false")
    if is_wide:
        u, v, du, dv = v, u, dv, du
    dv = _through_phase(dv, v, _by_phase(du, u) + _by_phase(dv, v))
    of_u, of_v = _times(u, du, adj_x=True), _times(v, dv, adj_x=True)
    across, down = tf.ExpandDims(s, -2), tf.ExpandDims(s, -1)
    skew_u, skew_v = of_u - adjoint_of(of_u), of_v - adjoint_of(of_v)
    inner = (skew_u + skew_v) * _inverse(_gaps(s)) + (skew_u - skew_v) * _inverse(across + down)
    outside = (du - _times(u, of_u)) * _inverse(across)
    dx = _times(_times(u, tf.MatrixDiag(ds) + inner / 2) + outside, v, adj_y=True)
    return adjoint_of(dx) if is_wide else dx


@gradient(tf.MatrixSolveLs)
def least_squares(
    dy: Val, y: Val, matrix: Val, rhs: Val, l2_regularizer: Val, fast: bool
) -> Gradients:
    if not fast:
        refuse("it has a gradient only if fast is true")
    gram = regularized_gram(matrix, l2_regularizer)
    if is_tall(matrix):
        back, forth = tf.MatrixSolve(gram, dy), y
        d_rhs = _times(matrix, back)
        d_matrix = _times(rhs - _times(matrix, y), back, adj_y=True)
    else:
        back, forth = tf.MatrixSolve(gram, _times(matrix, dy)), tf.MatrixSolve(gram, rhs)
        d_rhs = back
        d_matrix = _times(forth, dy - _times(matrix, back, adj_x=True), adj_y=True)
    d_weight = cast(-real_part(sum_all(conj(back) * forth)), "f64")
    return d_matrix - _times(d_rhs, y, adj_y=True), d_rhs, d_weight


@gradient(tf.MatrixSquareRoot)
def square_root(dy: Val, input: Val) -> Val:
    """A function of [[A, E], [0, A]] has its derivative along E in the upper right corner."""

    def size_of(x: Val) -> Val:
        largest = tf.Max(magnitude(tf.StopGradient(x)), [-2, -1], keep_dims=True)
        return cast(tf.SelectV2(largest > 0, largest, 1), x.dtype)

    a, side, ratio = adjoint_of(input), dims_of(input)[-1], size_of(dy) / size_of(input)
    blocks = [tf.ConcatV2([a, dy / ratio], -1), tf.ConcatV2([zeros_like(a), a], -1)]
    root = tf.MatrixSquareRoot(tf.ConcatV2(blocks, -2))
    return _slice(_slice(root, -2, 0, side), -1, side, side) * ratio
