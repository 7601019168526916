"""Shapes of activations, biases and losses."""

from __future__ import annotations

from tflower.shapes.axes import broadcast, dim_at, splice, unknown
from tflower.shapes.checks import (
    expect_min_rank,
    expect_rank,
    expect_same_shapes,
    expect_shape,
    expect_that,
    merge,
)
from tflower.shapes.elementwise import like_first
from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule

shape_rule("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign")(like_first)
shape_rule("ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad")(expect_same_shapes)
shape_rule("SoftplusGrad", "SoftsignGrad")(expect_same_shapes)


def per_channel(shape: Result, data_format: str, *vectors: Operand) -> tuple[Result, Result]:
    """Each vector has an element for each channel. Returns the data's shape, and a vector's."""
    axis = 1 if data_format.startswith("NC") else -1
    channels: Result = (dim_at(shape, axis),)
    for vector in vectors:
        channels = expect_shape(vector, channels)
    return splice(shape, axis, dim_at(channels, 0)), channels


@shape_rule("BiasAdd", "BiasAddV1")
def bias_add(value: Operand, bias: Operand, *, attrs: Attrs) -> Result:
    expect_min_rank(value, 2)
    return per_channel(value.shape, attrs.get("data_format", "NHWC"), bias)[0]


@shape_rule("BiasAddGrad")
def bias_add_grad(dy: Operand, *, data_format: str) -> Result:
    expect_min_rank(dy, 2)
    return per_channel(dy.shape, data_format)[1]


@shape_rule("Softmax", "LogSoftmax")
def softmax(logits: Operand) -> Result:
    expect_min_rank(logits, 1)
    return logits.shape


shape_rule("L2Loss")(scalar_result)


@shape_rule("SoftmaxCrossEntropyWithLogits")
def cross_entropy(features: Operand, labels: Operand) -> list[Result]:
    shape = merge(broadcast(features.shape, labels.shape), unknown(2))
    return [(dim_at(shape, 0),), shape]


@shape_rule("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(features: Operand, labels: Operand) -> list[Result]:
    batch, classes = expect_rank(features, 2)
    expect_that(features, classes > 0, "have at least one class")
    losses = expect_shape(labels, [batch])
    return [losses, (dim_at(losses, 0), classes)]
