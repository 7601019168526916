"""Layers and losses, whose rows are the batch."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.values import Val
from tflower.rules.padded.by_trait import on_aligned_rows
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import (
    Rows,
    Tensor,
    data_of,
    filled,
    like,
    paired,
    rank_of,
    require_padded,
)


@padded_form(tf.SparseSoftmaxCrossEntropyWithLogits)
def sparse_cross_entropy(logits: Tensor, labels: Tensor, /, site: PaddedOp) -> list[Tensor]:
    logits, labels = paired([logits, labels])
    return [like(logits, result) for result in site.results(data_of(logits), filled(labels, 0))]


@padded_form(tf.L2Loss, tf.BiasAddGrad)
def sum_over_rows(x: Tensor, /, site: PaddedOp) -> Val:
    return site.again(require_padded(x).filled(0))


@padded_form(tf.BiasAdd, tf.SoftmaxCrossEntropyWithLogits)
def broadcasting(*operands: Tensor, site: PaddedOp) -> list[Rows]:
    return on_aligned_rows(site, operands)


@padded_form(tf.Softmax, tf.LogSoftmax)
def softmax(logits: Tensor, site: PaddedOp) -> list[Rows]:
    return site.row_by_row(rank_of(logits) > 1, logits)
