"""Bands and diagonals, which start in the corner that is in use."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded


@padded_form(tf.MatrixBandPart)
def band_part(x: Padded, /, *counts: Val, site: PaddedOp) -> Val:
    return site.again(x, *counts)


@padded_form(tf.MatrixDiag, tf.MatrixDiagV2, tf.MatrixDiagV3)
def from_diagonal(diagonal: Padded, /, *others: Val, site: PaddedOp) -> Val:
    is_square = [set(x.ints or ()) for x in others[:3]] in ([], [{0}, {-1}, {-1}])
    require(is_square, "it is not a square matrix with one diagonal")
    return site.again(diagonal, *others)
