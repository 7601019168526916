"""Gradients of ops on the diagonals of matrices."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import sum_all, zeros_like
from tflower.rewrite.values import Val


@gradient(tf.Diag)
def diag(dy: Val) -> Val:
    return tf.DiagPart(dy)


@gradient(tf.DiagPart)
def diag_part(dy: Val) -> Val:
    return tf.Diag(dy)


@gradient(tf.MatrixBandPart)
def band_part(dy: Val, num_lower: Val, num_upper: Val) -> Val:
    return tf.MatrixBandPart(dy, num_lower, num_upper)


@gradient(tf.MatrixDiag)
def matrix_diag(dy: Val) -> Val:
    return tf.MatrixDiagPart(dy)


@gradient(tf.MatrixDiagPart)
def matrix_diag_part(dy: Val, input: Val) -> Val:
    return tf.MatrixSetDiag(zeros_like(input), dy)


@gradient(tf.MatrixSetDiag)
def set_diag(dy: Val, diagonal: Val) -> Gradients:
    return tf.MatrixSetDiag(dy, zeros_like(diagonal)), tf.MatrixDiagPart(dy)


# The V2 ops are the V3 ops with this alignment.
_LEFT = "LEFT_LEFT"


@gradient(tf.MatrixDiagV2, tf.MatrixDiagV3)
def band_diag(dy: Val, diagonal: Val, k: Val, align: str = _LEFT) -> Gradients:
    outside, inside = set_band_diag(dy, diagonal, k, align)
    return inside, sum_all(outside)


@gradient(tf.MatrixDiagPartV2, tf.MatrixDiagPartV3)
def band_diag_part(dy: Val, input: Val, k: Val, align: str = _LEFT) -> Gradients:
    zeros = zeros_like(input)
    is_padding = tf.MatrixDiagPartV3(zeros, k, 1, align=align)
    return tf.MatrixSetDiagV3(zeros, dy, k, align=align), sum_all(dy * is_padding)


@gradient(tf.MatrixSetDiagV2, tf.MatrixSetDiagV3)
def set_band_diag(dy: Val, diagonal: Val, k: Val, align: str = _LEFT) -> tuple[Val, Val]:
    outside = tf.MatrixSetDiagV3(dy, zeros_like(diagonal), k, align=align)
    return outside, tf.MatrixDiagPartV3(dy, k, 0, align=align)
