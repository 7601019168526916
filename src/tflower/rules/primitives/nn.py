"""Activations, biases and their gradients."""

from __future__ import annotations

from functools import wraps
from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.precision import Formula, widened
from tflower.rewrite.tensors import along, cast, clamp, rank_of
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import nn as lower_tf
from tflower.rules.primitives.static import in_primitives, reusing


@in_primitives(tf.LeakyRelu)
@widened
def leaky_relu(x: Val, /, alpha: float) -> Val:
    return tf.SelectV2(x > 0, x, x * alpha)


@in_primitives(tf.LeakyReluGrad)
@widened
def leaky_relu_grad(dy: Val, x: Val, /, alpha: float) -> Val:
    return tf.SelectV2(x > 0, dy, dy * alpha)


@in_primitives(tf.Elu)
@widened
def elu(x: Val, /) -> Val:
    return tf.SelectV2(x < 0, tf.Expm1(x), x)


@in_primitives(tf.EluGrad)
@widened
def elu_grad(dy: Val, y: Val, /) -> Val:
    return tf.SelectV2(y < 0, dy * (y + 1), dy)


@in_primitives(tf.Softplus)
@widened
def softplus(x: Val, /) -> Val:
    return tf.Maximum(x, 0) + tf.Log1p(tf.Exp(-tf.Abs(x)))


@in_primitives(tf.SoftplusGrad)
@widened
def softplus_grad(dy: Val, x: Val, /) -> Val:
    return dy * tf.Sigmoid(x)


@in_primitives(tf.Softsign)
@widened
def softsign(x: Val, /) -> Val:
    return x / (1 + tf.Abs(x))


@in_primitives(tf.SoftsignGrad)
@widened
def softsign_grad(dy: Val, x: Val, /) -> Val:
    return dy / tf.Square(1 + tf.Abs(x))


def channel_axis(x: Val, data_format: str) -> int:
    return 1 if data_format.startswith("NC") else rank_of(x) - 1


def per_channel(vector: Val, image: Val, data_format: str) -> Val:
    return along(vector, channel_axis(image, data_format), rank_of(image))


@in_primitives(tf.BiasAdd, tf.BiasAddV1)
def bias_add(value: Val, bias: Val, data_format: str = "NHWC") -> Val:
    return value + per_channel(bias, value, data_format)


@in_primitives(tf.Relu)
def relu(x: Val, /) -> Val:
    return tf.Maximum(x, 0)


@in_primitives(tf.Relu6)
def relu6(x: Val, /) -> Val:
    return clamp(x, 0, 6)


@in_primitives(tf.ReluGrad)
def relu_grad(dy: Val, x: Val, /) -> Val:
    return dy * cast(x > 0, dy.dtype)


@in_primitives(tf.Relu6Grad)
def relu6_grad(dy: Val, x: Val, /) -> Val:
    return dy * cast((x > 0) & (x < 6), dy.dtype)


def _with_plain_products(formula: Formula) -> Formula:
    """The kernel does not skip the classes whose label is zero."""

    @wraps(formula)
    def plain(features: Val, labels: Val) -> Any:
        return formula(features=features, labels=labels, weigh=tf.Mul)

    return widened(plain)


AS_IN_LOWER_TF = reusing(lower_tf.lower_bias_add_grad)
ROUNDED_ONCE = reusing(
    lower_tf.lower_softmax,
    lower_tf.lower_log_softmax,
    lower_tf.lower_l2_loss,
    lower_tf.lower_selu,
    lower_tf.lower_selu_grad,
    lower_tf.lower_sparse_cross_entropy,
    change=widened,
)
AS_THE_KERNEL = reusing(lower_tf.lower_cross_entropy, change=_with_plain_products)
