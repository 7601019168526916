"""Shapes of ops that simulate quantization."""

from __future__ import annotations

from tflower.shapes.axes import dim_at
from tflower.shapes.checks import (
    expect,
    expect_min_rank,
    expect_one_element,
    expect_same_shapes,
    expect_scalar,
    expect_shape,
)
from tflower.shapes.elementwise import like_first
from tflower.shapes.nn import per_channel
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule

shape_rule("QuantizeAndDequantize")(like_first)


def _range_shape(x: Operand, axis: int) -> Result:
    """That of each end of the range. An axis of -1 stands for one range for all."""
    expect(axis >= -1, f"the axis {axis} must be -1 or more")
    return () if axis == -1 else (dim_at(x.shape, axis),)


@shape_rule("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
def quantize(
    x: Operand, low: Operand, high: Operand, *bits: Operand, range_given: bool, axis: int
) -> Result:
    ends = _range_shape(x, axis)
    if range_given:
        expect_shape(high, expect_shape(low, ends))
    expect_scalar(*bits)
    return x.shape


@shape_rule("Dequantize")
def dequantize(x: Operand, low: Operand, high: Operand, *, axis: int) -> Result:
    if axis != -1:
        return quantize(x, low, high, range_given=True, axis=axis)
    expect_one_element(low, high)
    return x.shape


@shape_rule("QuantizeAndDequantizeV4Grad")
def quantize_grad(
    dy: Operand, x: Operand, low: Operand, high: Operand, *, axis: int
) -> list[Result]:
    ends = expect_shape(high, expect_shape(low, _range_shape(x, axis)))
    return [expect_same_shapes(dy, x), ends, ends]


@shape_rule("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxArgsGradient")
def fake_quant_args(*operands: Operand, min: float, max: float) -> Result:
    expect(min < max, "min must be less than max")
    return expect_same_shapes(*operands)


@shape_rule("FakeQuantWithMinMaxVars")
def fake_quant(x: Operand, low: Operand, high: Operand) -> Result:
    return quantize(x, low, high, range_given=True, axis=-1)


@shape_rule("FakeQuantWithMinMaxVarsGradient")
def fake_quant_grad(*operands: Operand) -> list[Result]:
    return quantize_grad(*operands, axis=-1)


@shape_rule("FakeQuantWithMinMaxVarsPerChannel")
def fake_quant_per_channel(x: Operand, low: Operand, high: Operand) -> Result:
    return fake_quant_per_channel_grad(x, x, low, high)[0]


@shape_rule("FakeQuantWithMinMaxVarsPerChannelGradient")
def fake_quant_per_channel_grad(
    dy: Operand, x: Operand, low: Operand, high: Operand
) -> list[Result]:
    expect_min_rank(x, 1)
    shape, ends = per_channel(expect_same_shapes(dy, x), "NHWC", low, high)
    return [shape, ends, ends]
