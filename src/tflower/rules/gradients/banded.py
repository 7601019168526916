"""Gradients of products and systems of matrices that are given by their diagonals."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import conj, count_to, dims_of, rank_of
from tflower.rewrite.values import Val
from tflower.rules.gradients.linalg import sum_batches


def _diagonals_of_product(a: Val, b: Val, offsets: Val) -> Val:
    """Of `a` times the adjoint of `b`: [..., k, i] is in row i and column i + offsets[k]."""
    size = dims_of(a)[-2]
    columns = tf.ExpandDims(offsets, 1) + count_to(size)
    is_inside = (columns >= 0) & (columns < size)
    taken = tf.GatherV2(conj(b), tf.SelectV2(is_inside, columns, 0), rank_of(b) - 2)
    return tf.SelectV2(is_inside, tf.Sum(tf.ExpandDims(a, -3) * taken, -1), 0)


def _of_adjoint(above: Val, main: Val, below: Val) -> list[Val]:
    """What is rolled around an end lands in a place that is not read."""
    return [conj(tf.Roll(below, -1, -1)), conj(main), conj(tf.Roll(above, 1, -1))]


def _three(diagonals: Val) -> list[Val]:
    return list(tf.Split(-2, diagonals, num_split=3))


@gradient(tf.TridiagonalMatMul)
def tridiagonal_product(
    dy: Val, superdiag: Val, maindiag: Val, subdiag: Val, rhs: Val
) -> Gradients:
    above, main, below = _of_adjoint(superdiag, maindiag, subdiag)
    d_diagonals = _diagonals_of_product(dy, rhs, constant([1, 0, -1]))
    return *_three(d_diagonals), tf.TridiagonalMatMul(above, main, below, dy)


@gradient(tf.TridiagonalSolve)
def tridiagonal_solve(dy: Val, y: Val, diagonals: Val, attrs: dict[str, Any]) -> Gradients:
    d_rhs = tf.TridiagonalSolve(tf.ConcatV2(_of_adjoint(*_three(diagonals)), -2), dy, **attrs)
    return -_diagonals_of_product(d_rhs, y, constant([1, 0, -1])), d_rhs


@gradient(tf.BandedTriangularSolve)
def banded_solve(dy: Val, y: Val, matrix: Val, rhs: Val, lower: bool, adjoint: bool) -> Gradients:
    d_rhs = tf.BandedTriangularSolve(matrix, dy, lower=lower, adjoint=not adjoint)
    count = dims_of(matrix)[-2]
    offsets = -count_to(count) if lower else -count_to(count) + (count - 1)
    a, b = (y, d_rhs) if adjoint else (d_rhs, y)
    d_matrix = -_diagonals_of_product(a, b, offsets)
    return sum_batches(d_matrix, matrix, rhs), sum_batches(d_rhs, rhs, matrix)
