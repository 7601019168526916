"""Layers and losses."""

from __future__ import annotations

from tflower.dialect.dims import is_sized
from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, require_plain, stretched


@padded_form(tf.SparseSoftmaxCrossEntropyWithLogits)
def sparse_cross_entropy(logits: Padded, labels: Padded, /, site: PaddedOp) -> list[Val]:
    require_plain(logits, [1])
    return site.results(logits, labels.filled(0))


@padded_form(tf.SoftmaxCrossEntropyWithLogits)
def cross_entropy(*operands: Padded, site: PaddedOp) -> list[Val]:
    dims = site.dims(1)
    require(is_sized(dims[1]), "its number of classes depends on data")
    return site.results(*(stretched(x, dims, site.bounds(dims)) for x in operands))


@padded_form(tf.L2Loss, tf.BiasAddGrad)
def sum_up(x: Padded, /, site: PaddedOp) -> Val:
    return site.again(x.filled(0))


@padded_form(tf.BiasAdd)
def add_bias(value: Padded, bias: Padded, site: PaddedOp) -> Val:
    return site.again(value, bias)


@padded_form(tf.Softmax, tf.LogSoftmax)
def softmax(logits: Padded, site: PaddedOp) -> Val:
    return site.again(logits.filled(-float("inf"), [logits.rank - 1]))
