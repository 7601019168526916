"""Shapes of biases, normalizations, losses and simulated quantization."""

from __future__ import annotations

from tflower.dialect.types import Shape
from tflower.shapes.old.dims import broadcast, dim_at, merge, merge_dims, splice, unknown, with_rank
from tflower.shapes.old.table import Operand, shape_rule


def _channel_axis(data_format: str) -> int:
    return 1 if data_format.startswith("NC") else -1


def _with_channels(shape: Shape, axis: int, per_channel: Operand) -> Shape:
    return splice(shape, axis, merge_dims(dim_at(shape, axis), *with_rank(per_channel.shape, 1)))


@shape_rule("BiasAdd")
def bias_add(value: Operand, bias: Operand, *, data_format: str) -> Shape:
    return _with_channels(value.shape, _channel_axis(data_format), bias)


@shape_rule("BiasAddV1")
def bias_add_v1(value: Operand, bias: Operand) -> Shape:
    return _with_channels(value.shape, -1, bias)


@shape_rule("BiasAddGrad")
def bias_add_grad(out_backprop: Operand, *, data_format: str) -> Shape:
    return (dim_at(out_backprop.shape, _channel_axis(data_format)),)


@shape_rule("Softmax", "LogSoftmax", "LRN", "LRNGrad", "Dequantize")
@shape_rule("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxArgsGradient")
@shape_rule("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
@shape_rule("QuantizeAndDequantize", "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3")
@shape_rule("QuantizeAndDequantizeV4")
def like_first(x: Operand, *_others: Operand) -> Shape:
    return x.shape


@shape_rule("FakeQuantWithMinMaxVarsGradient", "FakeQuantWithMinMaxVarsPerChannelGradient")
@shape_rule("QuantizeAndDequantizeV4Grad")
def quantization_grad(gradients: Operand, x: Operand, low: Operand, high: Operand) -> list[Shape]:
    return [merge(gradients.shape, x.shape), low.shape, high.shape]


@shape_rule("L2Loss")
def l2_loss(_x: Operand) -> Shape:
    return ()


@shape_rule("SoftmaxCrossEntropyWithLogits")
def cross_entropy(features: Operand, labels: Operand) -> list[Shape]:
    shape = with_rank(broadcast(features.shape, labels.shape), 2)
    return [shape[:1], shape]


@shape_rule("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(features: Operand, labels: Operand) -> list[Shape]:
    batch, classes = with_rank(features.shape, 2)
    batch = merge_dims(batch, *with_rank(labels.shape, 1))
    return [(batch,), (batch, classes)]


def _normalized(x: Operand, scale: Operand, data_format: str) -> tuple[Shape, Shape]:
    """The shape of the data, and that of each statistic."""
    axis = _channel_axis(data_format)
    shape = _with_channels(x.shape or unknown(len(data_format)), axis, scale)
    return shape, (dim_at(shape, axis),)


@shape_rule("FusedBatchNorm", "FusedBatchNormV2")
def batch_norm(x: Operand, scale: Operand, *_others: Operand, data_format: str) -> list[Shape]:
    shape, statistic = _normalized(x, scale, data_format)
    return [shape, *[statistic] * 4]


@shape_rule("FusedBatchNormV3", "_FusedBatchNormEx")
def batch_norm_v3(x: Operand, scale: Operand, *_others: object, data_format: str) -> list[Shape]:
    # The last result is a workspace, whose shape depends on the device.
    return [*batch_norm(x, scale, data_format=data_format), None]


@shape_rule("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def batch_norm_grad(
    _dy: Operand, x: Operand, scale: Operand, *_saved: Operand, data_format: str
) -> list[Shape]:
    shape, statistic = _normalized(x, scale, data_format)
    return [shape, statistic, statistic, (0,), (0,)]
