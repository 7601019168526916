"""Rounding floats to the levels of a quantized type, and the gradients that pass through it."""

from __future__ import annotations

import math
from typing import Any

from xdsl.ir import SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.quantized import stored_integers
from tflower.dialect.scalars import integer_range
from tflower.dialect.traits import source_of
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.precision import round_half_away
from tflower.rewrite.tensors import along, cast, known, rank_of, reshape
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import quantization as lower_tf
from tflower.rules.lower_tf.quantization import Levels, is_unset
from tflower.rules.primitives.static import StaticRule, in_primitives, reusing


def _per_index(bound: Val, x: Val, axis: int) -> Val:
    """An axis of -1 stands for one range for all."""
    return bound if axis == -1 else along(bound, axis, rank_of(x))


@in_primitives(tf.QuantizeAndDequantizeV2, tf.QuantizeAndDequantizeV4)
def quantize_and_dequantize(x: Val, low: Val, high: Val, /, attrs: dict[str, Any]) -> Val:
    signed_input, num_bits = attrs["signed_input"], attrs["num_bits"]
    range_given, axis = attrs["range_given"], attrs["axis"]
    require(0 < num_bits < 63 - signed_input, f"num_bits {num_bits} is out of range")
    if range_given:
        low, high = _per_index(low, x, axis), _per_index(high, x, axis)
    else:
        others = [other for other in range(rank_of(x)) if other != axis]
        low = tf.Min(tf.SelectV2(tf.IsNan(x), math.inf, x), others, keep_dims=True)
        high = tf.Max(tf.SelectV2(tf.IsNan(x), -math.inf, x), others, keep_dims=True)
    most = 2 ** (num_bits - signed_input) - 1
    least = attrs["narrow_range"] - most - 1 if signed_input else 0
    # The end of the range that allows the smaller scale sets it; the other end moves to fit.
    by_low = tf.SelectV2(least * low > 0, least / low, math.inf)
    by_high = tf.SelectV2(most * high > 0, most / high, math.inf)
    low_decides = by_low < by_high
    step = tf.SelectV2(low_decides, low / least, high / most)
    if range_given:
        x = tf.Minimum(x, tf.SelectV2(low_decides, most * step, high))
        x = tf.Maximum(x, tf.SelectV2(low_decides, low, least * step))
    scaled = tf.MulNoNan(tf.Minimum(by_low, by_high), x)
    return (tf.Floor(scaled + 0.5) if attrs["round_mode"] == "HALF_UP" else tf.Rint(scaled)) * step


@in_primitives(tf.QuantizeAndDequantize)
def quantize_with_range_attrs(input: Val, attrs: dict[str, Any]) -> Val:
    ends = [constant(attrs.pop(name), input.dtype) for name in ("input_min", "input_max")]
    return tf.QuantizeAndDequantizeV2(input, ends[0], ends[1], **attrs)


@in_primitives(tf.QuantizeAndDequantizeV3)
def quantize_with_bits_operand(
    x: Val, low: Val, high: Val, bits: Val, /, attrs: dict[str, Any]
) -> Val:
    return tf.QuantizeAndDequantizeV2(x, low, high, num_bits=known(bits, "num_bits")[0], **attrs)


@in_primitives(tf.QuantizeAndDequantizeV4Grad)
def quantize_grad(dy: Val, x: Val, low: Val, high: Val, /, axis: int) -> list[Val]:
    inside = (x >= _per_index(low, x, axis)) & (x <= _per_index(high, x, axis))
    return [dy * cast(inside, dy.dtype), tf.ZerosLike(low), tf.ZerosLike(high)]


@in_primitives(tf.FakeQuantWithMinMaxVarsPerChannel)
def fake_quant_per_channel(
    x: Val, low: Val, high: Val, /, num_bits: int, narrow_range: bool
) -> Val:
    levels = Levels.nudged(low, high, num_bits, narrow_range)
    return tf.SelectV2(is_unset(low, high), 0, levels.nearest(x))


@in_primitives(tf.FakeQuantWithMinMaxArgsGradient)
def fake_quant_args_grad(dy: Val, x: Val, /, attrs: dict[str, Any]) -> Val:
    ends = [constant(attrs.pop(name), "f32") for name in ("min", "max")]
    return tf.FakeQuantWithMinMaxVarsGradient(dy, x, ends[0], ends[1], **attrs)[0]


@in_primitives(tf.FakeQuantWithMinMaxVarsGradient, tf.FakeQuantWithMinMaxVarsPerChannelGradient)
def fake_quant_grad(
    dy: Val, x: Val, low: Val, high: Val, /, num_bits: int, narrow_range: bool
) -> list[Val]:
    unset, levels = is_unset(low, high), Levels.nudged(low, high, num_bits, narrow_range)
    shares = (
        unset | ((x >= levels.low) & (x <= levels.high)),
        ~unset & (x < levels.low),
        ~unset & (x > levels.high),
    )
    inside, below, above = (dy * cast(flags, dy.dtype) for flags in shares)
    axes = list(range(rank_of(x) - rank_of(low)))
    return [inside, tf.Sum(below, axes), tf.Sum(above, axes)]


AS_IN_LOWER_TF = reusing(lower_tf.lower_fake_quant_args, lower_tf.lower_fake_quant_vars)


def _stored_integers(value: SSAValue) -> DenseAttr | None:
    op = ir.producer(source_of(value))
    return stored_integers(op.properties.get("value")) if op and op.name == "tf.Const" else None


class _OfQuantized(Decomposition):
    """Takes an operand that StableHLO cannot hold, and leaves it unused."""

    prefix = StaticRule.prefix


@_OfQuantized.of(tf.Dequantize)
def dequantize(x: Val, low: Val, high: Val, /, attrs: dict[str, Any], result_spec: Spec) -> Val:
    integers = x.ask(_stored_integers)
    if integers is None:
        raise Declined("only a constant can be dequantized; pass floats in its place")
    x, (bottom, top) = cast(constant(integers), "f32"), integer_range(integers.spec.dtype)
    axis = attrs["axis"]
    low, high = (
        reshape(end, ()) if axis == -1 else _per_index(end, x, axis) for end in (low, high)
    )
    if attrs["mode"] == "SCALED":
        step = high / top
        if bottom:
            step = tf.Maximum(low / (bottom + attrs["narrow_range"]), step)
        return cast(x * step, result_spec.dtype)
    step = (high - low) / (top - bottom)
    if attrs["mode"] == "MIN_FIRST":
        low = tf.SelectV2(tf.Equal(step, 0), low, round_half_away(low / step) * step)
    return cast((x - bottom) * step + low, result_spec.dtype)
