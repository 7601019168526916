"""Gradients of activations, biases and losses."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import broadcast_like, sum_to, zeros_like
from tflower.rewrite.values import Val


@gradient(tf.BiasAdd, tf.BiasAddV1)
def bias_add(dy: Val, data_format: str = "NHWC") -> Gradients:
    return dy, tf.BiasAddGrad(dy, data_format=data_format)


@gradient(tf.BiasAddGrad)
def bias_add_grad(dy: Val, out_backprop: Val, data_format: str) -> Val:
    return tf.BiasAdd(zeros_like(out_backprop), dy, data_format=data_format)


_FROM_RESULT = {"Relu": tf.ReluGrad, "Relu6": tf.Relu6Grad, "Elu": tf.EluGrad, "Selu": tf.SeluGrad}


@gradient(*ops_named(_FROM_RESULT))
def activation(dy: Val, y: Val, op_name: str) -> Val:
    return _FROM_RESULT[op_name](dy, y)


@gradient(tf.LeakyRelu)
def leaky_relu(dy: Val, features: Val, alpha: float) -> Val:
    return tf.LeakyReluGrad(dy, features, alpha=alpha)


@gradient(tf.ReluGrad, tf.Relu6Grad, tf.LeakyReluGrad)
def piecewise_linear_grad(dy: Val, features: Val, op_name: str, attrs: dict[str, Any]) -> Gradients:
    return getattr(tf, op_name)(dy, features, **attrs), None


@gradient(tf.EluGrad, tf.SeluGrad)
def exponential_grad(dy: Val, gradients: Val, outputs: Val, op_name: str) -> Gradients:
    return getattr(tf, op_name)(dy, outputs), tf.SelectV2(outputs < 0, dy * gradients, 0)


@gradient(tf.Softplus)
def softplus(dy: Val, features: Val) -> Val:
    return dy * tf.Sigmoid(features)


@gradient(tf.SoftplusGrad)
def softplus_grad(dy: Val, gradients: Val, features: Val) -> Gradients:
    slope = tf.Sigmoid(features)
    return dy * slope, tf.SigmoidGrad(slope, dy * gradients)


@gradient(tf.Softsign)
def softsign(dy: Val, features: Val) -> Val:
    return dy / tf.Square(1 + tf.Abs(features))


@gradient(tf.SoftsignGrad)
def softsign_grad(dy: Val, y: Val, features: Val) -> Gradients:
    return softsign(dy, features), -2 * dy * y * tf.Sign(features) / (1 + tf.Abs(features))


@gradient(tf.L2Loss)
def l2_loss(dy: Val, t: Val) -> Val:
    return t * dy


@gradient(tf.Softmax)
def softmax(dy: Val, y: Val) -> Val:
    return (dy - tf.Sum(dy * y, -1, keep_dims=True)) * y


@gradient(tf.LogSoftmax)
def log_softmax(dy: Val, y: Val) -> Val:
    return dy - tf.Sum(dy, -1, keep_dims=True) * tf.Exp(y)


def _sum_of(first: Val | None, second: Val | None) -> Val:
    if first is not None and second is not None:
        return first + second
    return next(part for part in (first, second) if part is not None)


@gradient(tf.SparseSoftmaxCrossEntropyWithLogits)
def sparse_cross_entropy(dy: list[Val | None], y: list[Val], features: Val) -> Val:
    """The second result is the gradient of the first; only a second derivative goes through it."""
    d_loss, d_backprop = dy
    return _sum_of(
        None if d_loss is None else tf.ExpandDims(d_loss, -1) * y[1],
        None if d_backprop is None else softmax(d_backprop, tf.Softmax(features)),
    )


@gradient(tf.SoftmaxCrossEntropyWithLogits)
def cross_entropy(dy: list[Val | None], y: list[Val], features: Val, labels: Val) -> Gradients:
    """Like the op itself, it takes each row of labels to sum to 1."""
    d_loss, d_backprop = dy
    logits = features if features.shape == labels.shape else broadcast_like(features, y[1])
    d_labels = _sum_of(
        None if d_loss is None else tf.ExpandDims(d_loss, -1) * tf.LogSoftmax(logits), d_backprop
    )
    d_features = sparse_cross_entropy(dy, y, logits)
    return sum_to(d_features, features, labels), -sum_to(d_labels, labels, features)
