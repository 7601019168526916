"""Kernels that round floats to the levels of a quantized type, and that read such levels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tflower.dialect.quantized import STORAGE
from tflower.kernels.checks import as_int, check, check_min_rank, check_same_shapes, check_shape
from tflower.kernels.precision import round_half_away
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array, numpy_dtype


def _other_axes(x: Array, axis: int) -> tuple[int, ...]:
    """All axes but the one that has a range for each index; -1 stands for none."""
    check(-1 <= axis < x.ndim, f"axis {axis} is not in [-1, {x.ndim})")
    return tuple(other for other in range(x.ndim) if other != axis)


def _spread(bound: Array, x: Array, axis: int) -> Array:
    check_shape(bound, () if axis == -1 else x.shape[axis : axis + 1], "each end of the range")
    return np.expand_dims(bound, _other_axes(x, axis))


@kernel("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
def quantize_and_dequantize(
    x: Array, low: Array, high: Array, bits: Array | None = None, *, attrs: Attrs
) -> Array:
    num_bits = attrs["num_bits"] if bits is None else as_int(bits, "num_bits")
    signed_input, range_given = attrs["signed_input"], attrs["range_given"]
    axis, narrow_range = attrs.get("axis", -1), attrs.get("narrow_range", False)
    check(0 < num_bits < 63 - signed_input, f"num_bits {num_bits} is out of range")
    others = _other_axes(x, axis)
    if range_given:
        low, high = _spread(low, x, axis), _spread(high, x, axis)
        check((low <= high).all(), "input_min exceeds input_max")
    elif x.size:
        low, high = (pick.reduce(x, others, keepdims=True) for pick in (np.fmin, np.fmax))
    top = 2 ** (num_bits - signed_input) - 1
    least, most = np.array([-top - 1 + narrow_range if signed_input else 0, top]).astype(x.dtype)
    # The end of the range that allows the smaller scale sets it; the other end moves to fit.
    by_low = np.where(least * low > 0, least / low, np.inf).astype(x.dtype)
    by_high = np.where(most * high > 0, most / high, np.inf).astype(x.dtype)
    low_decides = by_low < by_high
    step = np.where(low_decides, low / least, high / most)
    if range_given:
        x = np.minimum(x, np.where(low_decides, most * step, high))
        x = np.maximum(x, np.where(low_decides, low, least * step))
    scaled = np.where(x == 0, x, x * np.minimum(by_low, by_high))
    levels = np.floor(scaled + 0.5) if attrs.get("round_mode") == "HALF_UP" else np.rint(scaled)
    return np.asarray(levels * step, x.dtype)


@kernel("QuantizeAndDequantize")
def quantize_with_range_attrs(x: Array, *, attrs: Attrs) -> Array:
    low, high = np.array(attrs["input_min"], x.dtype), np.array(attrs["input_max"], x.dtype)
    return quantize_and_dequantize(x, low, high, attrs=attrs)


@kernel("QuantizeAndDequantizeV4Grad")
def quantize_gradient(
    dy: Array, x: Array, low: Array, high: Array, *, axis: int
) -> tuple[Array, ...]:
    check_same_shapes(dy, x)
    inside = (x >= _spread(low, x, axis)) & (x <= _spread(high, x, axis))
    return dy * inside, np.zeros_like(low), np.zeros_like(high)


class _Levels(NamedTuple):
    low: Array
    high: Array
    step: Array
    per_unit: Array
    below_zero: Array
    """How many levels are negative."""


def _nudged(low: Any, high: Any, attrs: Attrs) -> _Levels:
    """The range, moved so that zero is one of its levels."""
    check(2 <= attrs["num_bits"] <= 16, "num_bits must be in [2, 16]")
    least, most = int(attrs["narrow_range"]), 2 ** attrs["num_bits"] - 1
    step = (high - low) / (most - least)
    zero = round_half_away(np.clip(least - low / step, least, most))
    per_unit = (most - least) / (high - low)
    return _Levels((least - zero) * step, (most - zero) * step, step, per_unit, zero - least)


def _fake_quant(x: Array, levels: _Levels, divides: bool = False) -> Any:
    """The order of these steps decides where a value next to a tie goes."""
    shifted = np.maximum(np.minimum(x, levels.high), levels.low) - levels.low
    scaled = shifted / levels.step if divides else shifted * levels.per_unit
    return np.floor(scaled - levels.below_zero + 0.5) * levels.step


def _levels_from_attrs(attrs: Attrs) -> _Levels:
    check(attrs["min"] < attrs["max"], "min must be less than max")
    return _nudged(np.float32(attrs["min"]), np.float32(attrs["max"]), attrs)


@kernel("FakeQuantWithMinMaxArgs")
def fake_quant_args(x: Array, *, attrs: Attrs) -> Any:
    return _fake_quant(x, _levels_from_attrs(attrs))


@kernel("FakeQuantWithMinMaxArgsGradient")
def fake_quant_args_gradient(dy: Array, x: Array, *, attrs: Attrs) -> Any:
    check_same_shapes(dy, x)
    levels = _levels_from_attrs(attrs)
    return dy * ((x >= levels.low) & (x <= levels.high))


def _fake_quant_vars(op_name: str, gradient_op: str, range_rank: int) -> None:
    def unset(x: Array, low: Array, high: Array) -> Any:
        """Where the range is [0, 0], which gives zeros and lets the whole gradient through."""
        check_min_rank(x, range_rank, "the input")
        for bound in (low, high):
            check_shape(bound, x.shape[x.ndim - range_rank :], "each of min and max")
        return (low == 0) & (high == 0)

    @kernel(op_name)
    def forward(x: Array, low: Array, high: Array, *, attrs: Attrs) -> Array:
        blank, levels = unset(x, low, high), _nudged(low, high, attrs)
        return np.where(blank, 0, _fake_quant(x, levels, divides=range_rank == 0))

    @kernel(gradient_op)
    def gradient(dy: Array, x: Array, low: Array, high: Array, *, attrs: Attrs) -> tuple[Any, ...]:
        check_same_shapes(dy, x)
        blank, levels = unset(x, low, high), _nudged(low, high, attrs)
        inside = blank | ((x >= levels.low) & (x <= levels.high))
        axes = tuple(range(x.ndim - range_rank))
        below, above = np.sum(dy * (x < levels.low), axes), np.sum(dy * (x > levels.high), axes)
        return dy * inside, below, above


_fake_quant_vars("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsGradient", range_rank=0)
_fake_quant_vars(
    "FakeQuantWithMinMaxVarsPerChannel", "FakeQuantWithMinMaxVarsPerChannelGradient", range_rank=1
)


@kernel("Dequantize")
def dequantize(x: Array, low: Array, high: Array, *, mode: str, axis: int, attrs: Attrs) -> Array:
    """`x` holds the integers that the quantized type is stored as."""
    levels = np.iinfo(numpy_dtype(STORAGE[attrs["T"]]))
    check(x.dtype == levels.dtype, f"the input must hold {levels.dtype}, not {x.dtype}")
    if axis == -1:
        low, high = low.squeeze(), high.squeeze()
    low, high = _spread(low, x, axis), _spread(high, x, axis)
    if mode == "SCALED":
        step = high / levels.max
        if levels.min:
            step = np.maximum(low / (levels.min + attrs["narrow_range"]), step)
        values = x.astype(np.float32) * step
    else:
        step = (high - low) / (levels.max - levels.min)
        if mode == "MIN_FIRST":  # zero is to be one of the levels
            low = np.where(step == 0, low, round_half_away(low / step) * step)
        values = (x.astype(np.float32) - levels.min) * step + low
    return np.asarray(values, numpy_dtype(attrs["dtype"]))
