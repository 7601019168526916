"""Fake quantization."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.values import Val


def _nearest(x: Val) -> Val:
    """Ties go up, as in the kernels."""
    return tf.Floor(x + 0.5)


def nudged_range(low: Val, high: Val, num_bits: int, narrow_range: bool) -> tuple[Val, ...]:
    """Moved until zero is one of its levels: both ends, the step, and the levels in one unit."""
    require(2 <= num_bits <= 16, "num_bits is not between 2 and 16")
    first, last = int(narrow_range), 2**num_bits - 1
    span = high - low
    step, levels_in_one = span / (last - first), (last - first) / span
    zero_level = tf.ClipByValue(_nearest(first - low / step), first, last)
    return (first - zero_level) * step, (last - zero_level) * step, step, levels_in_one


def _on_grid(x: Val, low: Val, high: Val, num_bits: int, narrow_range: bool) -> Val:
    low, high, step, levels_in_one = nudged_range(low, high, num_bits, narrow_range)
    return _nearest((tf.ClipByValue(x, low, high) - low) * levels_in_one) * step + low


@decomposition(tf.FakeQuantWithMinMaxArgs, exact=False)
def lower_fake_quant_args(
    inputs: Val, min: float, max: float, num_bits: int, narrow_range: bool
) -> Val:
    require(min < max, "its range is empty")
    return _on_grid(inputs, constant(min, "f32"), constant(max, "f32"), num_bits, narrow_range)


@decomposition(tf.FakeQuantWithMinMaxVars, exact=False)
def lower_fake_quant_vars(
    inputs: Val, min: Val, max: Val, num_bits: int, narrow_range: bool
) -> Val:
    """A range that has seen no data yet is [0, 0], and gives zeros."""
    is_unset = tf.Equal(min, 0) & tf.Equal(max, 0)
    return tf.SelectV2(is_unset, 0, _on_grid(inputs, min, max, num_bits, narrow_range))
