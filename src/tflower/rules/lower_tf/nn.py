"""Activations and losses."""

from __future__ import annotations

import math

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import has_rank, require
from tflower.rewrite.precision import without_f16_overflow
from tflower.rewrite.tensors import TfOp, cast, rank_of, shape_of
from tflower.rewrite.values import Val
from tflower.rules.lower_tf.operands import longs, size_along

_SELU_SCALE = 1.0507009873554805
_SELU_SCALED_ALPHA = 1.7580993408473768


def _shifted(logits: Val) -> Val:
    """With the largest at zero, so that no exponential overflows."""
    return logits - tf.Max(logits, longs([-1]), keep_dims=True)


@decomposition(tf.Softmax, exact=False)
@without_f16_overflow
def lower_softmax(logits: Val) -> Val:
    weights = tf.Exp(_shifted(logits))
    return weights / tf.Sum(weights, longs([-1]), keep_dims=True)


@decomposition(tf.LogSoftmax, exact=False)
@without_f16_overflow
def lower_log_softmax(logits: Val) -> Val:
    shifted = _shifted(logits)
    return shifted - tf.Log(tf.Sum(tf.Exp(shifted), longs([-1]), keep_dims=True))


def _cross_entropy(logits: Val, labels: Val, weigh: TfOp = tf.MulNoNan) -> tuple[Val, Val]:
    weights = -labels
    loss = tf.Sum(weigh(tf.LogSoftmax(logits), weights), longs([-1]))
    return loss, tf.Softmax(logits) - labels


@decomposition(tf.SoftmaxCrossEntropyWithLogits, exact=False)
@without_f16_overflow
def lower_cross_entropy(features: Val, labels: Val, weigh: TfOp = tf.MulNoNan) -> tuple[Val, Val]:
    """A logit of minus infinity under a label of zero adds nothing, where the kernel has NaN."""
    require(features.rank != 0, "its features are a scalar")
    classes = features.shape[-1] if features.shape else None
    if classes in (None, 1):  # one logit may stand for all the classes
        shape = tf.BroadcastArgs(shape_of(features), shape_of(labels))
        features = tf.BroadcastTo(features, shape)
    return _cross_entropy(features, labels, weigh)


@decomposition(tf.SparseSoftmaxCrossEntropyWithLogits, exact=False)
@without_f16_overflow
def lower_sparse_cross_entropy(features: Val, labels: Val) -> tuple[Val, Val]:
    """A label out of range gives NaN, as on a GPU."""
    require(has_rank(features, 2))
    classes = size_along(features, -1, "i32")
    zero, one = constant(0, features.dtype), constant(1, features.dtype)
    one_hot = tf.OneHot(labels, classes, one, zero, axis=1)
    in_range = tf.LessEqual(0, labels) & (labels < cast(classes, labels.dtype))
    poison = tf.ExpandDims(tf.SelectV2(in_range, zero, math.nan), longs([-1]))
    return _cross_entropy(features, one_hot + poison)


@decomposition(tf.BiasAddGrad, exact=False)
def lower_bias_add_grad(out_backprop: Val, data_format: str) -> Val:
    rank = rank_of(out_backprop)
    channels = 1 if data_format == "NCHW" else rank - 1
    return tf.Sum(out_backprop, longs([a for a in range(rank) if a != channels]))


@decomposition(tf.L2Loss, exact=False)
@without_f16_overflow
def lower_l2_loss(t: Val) -> Val:
    return tf.Sum(tf.Square(t), longs(range(rank_of(t)))) / 2


@decomposition(tf.Selu, exact=False)
def lower_selu(features: Val) -> Val:
    """TensorFlow's kernel has no `Expm1` either."""
    return tf.SelectV2(
        features > 0, features * _SELU_SCALE, (tf.Exp(features) - 1) * _SELU_SCALED_ALPHA
    )


@decomposition(tf.SeluGrad, exact=False)
def lower_selu_grad(gradients: Val, outputs: Val) -> Val:
    return tf.SelectV2(
        outputs >= 0, gradients * _SELU_SCALE, gradients * (outputs + _SELU_SCALED_ALPHA)
    )
