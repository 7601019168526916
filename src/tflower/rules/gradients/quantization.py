"""Gradients of simulated quantization. They pass straight through the rounding."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.values import Val


@gradient(tf.QuantizeAndDequantize, estimate=True)
def quantize(dy: Val) -> Val:
    return dy


@gradient(tf.QuantizeAndDequantizeV2, tf.QuantizeAndDequantizeV3, estimate=True)
def quantize_in_range(dy: Val) -> Gradients:
    return dy, None, None


@gradient(tf.QuantizeAndDequantizeV4, estimate=True)
def quantize_v4(dy: Val, input: Val, input_min: Val, input_max: Val, axis: int) -> Gradients:
    return tf.QuantizeAndDequantizeV4Grad(dy, input, input_min, input_max, axis=axis)


@gradient(tf.QuantizeAndDequantizeV4Grad, estimate=True)
def quantize_v4_grad(
    dy: list[Val], input: Val, input_min: Val, input_max: Val, axis: int
) -> Gradients:
    return quantize_v4(dy[0], input, input_min, input_max, axis)[0], None, None, None


@gradient(tf.FakeQuantWithMinMaxArgs, estimate=True)
def fake_quant(dy: Val, inputs: Val, attrs: dict[str, Any]) -> Val:
    return tf.FakeQuantWithMinMaxArgsGradient(dy, inputs, **attrs)


@gradient(tf.FakeQuantWithMinMaxArgsGradient)
def fake_quant_grad(dy: Val, inputs: Val, attrs: dict[str, Any]) -> Gradients:
    return fake_quant(dy, inputs, attrs), None


@gradient(tf.FakeQuantWithMinMaxVars, tf.FakeQuantWithMinMaxVarsPerChannel, estimate=True)
def fake_quant_with_vars(
    dy: Val, inputs: Val, min: Val, max: Val, op_name: str, attrs: dict[str, Any]
) -> Gradients:
    if op_name == "FakeQuantWithMinMaxVars":
        return tf.FakeQuantWithMinMaxVarsGradient(dy, inputs, min, max, **attrs)
    return tf.FakeQuantWithMinMaxVarsPerChannelGradient(dy, inputs, min, max, **attrs)
