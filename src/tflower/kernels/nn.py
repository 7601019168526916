"""Activations, biases and losses."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.kernels.checks import (
    check,
    check_in_range,
    check_min_rank,
    check_rank,
    check_same_shapes,
    check_shape,
)
from tflower.kernels.elementwise import gradient_kernel, sigmoid, widened_kernel
from tflower.kernels.precision import widened
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array

_SELU_SCALE = 1.0507009873554805
_SELU_SATURATION = 1.7580993408473768


widened_kernel("Relu", lambda x: np.maximum(x, 0))
widened_kernel("Relu6", lambda x: np.clip(x, 0, 6))
widened_kernel("Elu", lambda x: np.where(x < 0, np.expm1(x), x))
widened_kernel(
    "Selu", lambda x: np.where(x < 0, _SELU_SATURATION * (np.exp(x) - 1), _SELU_SCALE * x)
)
widened_kernel("Softplus", lambda x: np.logaddexp(x, 0))
widened_kernel("Softsign", lambda x: x / (1 + np.abs(x)))

gradient_kernel("ReluGrad", lambda dy, x: dy * (x > 0))
gradient_kernel("Relu6Grad", lambda dy, x: dy * ((x > 0) & (x < 6)))
gradient_kernel("EluGrad", lambda dy, y: np.where(y < 0, dy * (y + 1), dy))
gradient_kernel("SeluGrad", lambda dy, y: dy * np.where(y >= 0, _SELU_SCALE, y + _SELU_SATURATION))
gradient_kernel("SoftplusGrad", lambda dy, x: dy * sigmoid(x))
gradient_kernel("SoftsignGrad", lambda dy, x: dy / np.square(1 + np.abs(x)))


@kernel("LeakyRelu")
@widened
def leaky_relu(x: Array, *, alpha: float) -> Array:
    return np.where(x > 0, x, x * np.float32(alpha))


@kernel("LeakyReluGrad")
@widened
def leaky_relu_grad(dy: Array, x: Array, *, alpha: float) -> Array:
    check_same_shapes(dy, x)
    return np.where(x > 0, dy, dy * np.float32(alpha))


def _channel_axis(x: Array, attrs: Attrs) -> int:
    check_min_rank(x, 2, "the input")
    return 1 if attrs.get("data_format") == "NCHW" else x.ndim - 1


@kernel("BiasAdd", "BiasAddV1")
def bias_add(x: Array, bias: Array, *, attrs: Attrs) -> Any:
    axis = _channel_axis(x, attrs)
    check_shape(bias, (x.shape[axis],), "the bias")
    return x + bias.reshape(bias.shape + (1,) * (x.ndim - 1 - axis))


@kernel("BiasAddGrad")
@widened
def bias_add_grad(dy: Array, *, attrs: Attrs) -> Any:
    channels = _channel_axis(dy, attrs)
    return dy.sum(tuple(axis for axis in range(dy.ndim) if axis != channels))


def _shifted(logits: Array) -> Any:
    check_min_rank(logits, 1, "the logits")
    return logits - logits.max(-1, keepdims=True, initial=-np.inf)


@kernel("Softmax")
@widened
def softmax(logits: Array) -> Any:
    weights = np.exp(_shifted(logits))
    return weights / weights.sum(-1, keepdims=True)


@kernel("LogSoftmax")
@widened
def log_softmax(logits: Array) -> Any:
    shifted = _shifted(logits)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


@kernel("SoftmaxCrossEntropyWithLogits")
@widened
def cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    logits, labels = np.broadcast_arrays(logits, labels)
    check_rank(logits, 2, "the logits, broadcast against the labels,")
    return -(labels * log_softmax(logits)).sum(1), softmax(logits) - labels


@kernel("SparseSoftmaxCrossEntropyWithLogits")
@widened
def sparse_cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    check_rank(logits, 2, "the logits")
    check_shape(labels, logits.shape[:1], "the labels")
    check(logits.shape[1], "there must be at least one class")
    check_in_range(labels, logits.shape[1], "label")
    chosen = labels[:, None] == np.arange(logits.shape[1])
    return -log_softmax(logits)[chosen], softmax(logits) - chosen


@kernel("L2Loss")
@widened
def l2_loss(x: Array) -> Any:
    return np.sum(x * x) / 2
