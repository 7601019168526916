"""Requirements of biases, losses, normalizations and simulated quantization."""

from __future__ import annotations

from typing import Any

from tflower.shapes.requirements.table import (
    Given,
    Sizes,
    require,
    require_broadcast,
    require_min_rank,
    require_rank,
    require_same_shapes,
    require_scalars,
    require_shape,
    require_that,
    requirement,
)


@requirement("BiasAdd", "BiasAddV1", "BiasAddGrad")
def bias_add(value: Given, *_bias: Given) -> None:
    require_min_rank(value, 2)


@requirement("Softmax", "LogSoftmax")
def softmax(logits: Given) -> None:
    require_min_rank(logits, 1)


@requirement("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(features: Given, _labels: Given) -> None:
    require_that(features, features.shape[1:] != (0,), "have at least one class")


def _require_per_channel(shape: Sizes, data_format: str, *vectors: Given) -> None:
    for vector in vectors:
        require_shape(vector, [shape[1 if data_format.startswith("NC") else -1]])


def require_fused_args(result: Sizes | None, args: list[Given], attrs: dict[str, Any]) -> None:
    """All are for the channels, but for a last one that is added."""
    require(attrs["fused_ops"], "fused_ops is empty")
    if result is not None:
        count = len(args) - attrs["fused_ops"].count("Add")
        _require_per_channel(result, attrs.get("data_format", "NHWC"), *args[:count])
        for addend in args[count:]:
            require_broadcast(addend, result)


@requirement("_FusedMatMul")
def fused_matmul(
    _a: Given, _b: Given, args: list[Given], *, attrs: dict[str, Any], result: Sizes | None
) -> None:
    require_fused_args(result, args, attrs)


@requirement("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def batch_norm(
    x: Given, *vectors: Given, exponential_avg_factor: float, data_format: str, is_training: bool
) -> None:
    require_rank(x, 4, 5)
    for vector in vectors:
        require_rank(vector, 1)
    reads_statistics = not is_training or exponential_avg_factor != 1
    _require_per_channel(x.shape, data_format, *vectors[: 4 if reads_statistics else 2])


@requirement("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def batch_norm_grad(dy: Given, x: Given, *vectors: Given, data_format: str) -> None:
    require_rank(x, 4, 5)
    require_same_shapes(x, dy)
    _require_per_channel(x.shape, data_format, *vectors[:3])


@requirement("LRN", "LRNGrad")
def local_response(*images: Given, depth_radius: int) -> None:
    require_rank(images[0], 4)
    require_same_shapes(*images)
    require(depth_radius >= 0, "depth_radius must not be negative")


def _require_range(x: Given, axis: int, *ends: Given) -> None:
    """An axis of -1 stands for one range for all."""
    require(-1 <= axis < x.rank, f"the axis {axis} is not in [-1, {x.rank})")
    for end in ends:
        require_shape(end, () if axis == -1 else [x.shape[axis]])


@requirement("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
def quantize(x: Given, low: Given, high: Given, *bits: Given, range_given: bool, axis: int) -> None:
    _require_range(x, axis, *([low, high] if range_given else []))
    require_scalars(*bits)


@requirement("QuantizeAndDequantizeV4Grad")
def quantize_grad(_dy: Given, x: Given, *ends: Given, axis: int) -> None:
    _require_range(x, axis, *ends)


@requirement("FakeQuantWithMinMaxArgsGradient")
def fake_quant_args_grad(dy: Given, x: Given, *, min: float, max: float) -> None:
    require_same_shapes(x, dy)
    require(min < max, "min must be less than max")


@requirement("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsGradient")
def fake_quant(*operands: Given) -> None:
    require_scalars(*operands[-2:])


@requirement("FakeQuantWithMinMaxVarsPerChannel", "FakeQuantWithMinMaxVarsPerChannelGradient")
def fake_quant_per_channel(*operands: Given) -> None:
    x, low, high = operands[-3:]
    require_min_rank(x, 1)
    _require_range(x, x.rank - 1, low, high)
