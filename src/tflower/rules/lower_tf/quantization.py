"""Fake quantization."""

from __future__ import annotations

from typing import NamedTuple

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import round_half_away
from tflower.rewrite.values import Val


class Levels(NamedTuple):
    """The values that a fake quantization gives."""

    low: Val
    high: Val
    step: Val
    per_unit: Val
    below_zero: Val

    @staticmethod
    def nudged(low: Val, high: Val, num_bits: int, narrow_range: bool) -> Levels:
        """The range is moved until zero is one of its levels."""
        require(2 <= num_bits <= 16, "num_bits is not between 2 and 16")
        first, last = int(narrow_range), 2**num_bits - 1
        span = high - low
        step, per_unit = span / (last - first), (last - first) / span
        zero = round_half_away(tf.ClipByValue(first - low / step, first, last))
        return Levels((first - zero) * step, (last - zero) * step, step, per_unit, zero - first)

    def nearest(self, x: Val, divides: bool = False) -> Val:
        """Only one kernel `divides` by the step, which sends some ties the other way."""
        shifted = tf.Maximum(tf.Minimum(x, self.high), self.low) - self.low
        scaled = shifted / self.step if divides else shifted * self.per_unit
        return tf.Floor(scaled - self.below_zero + 0.5) * self.step


def is_unset(low: Val, high: Val) -> Val:
    """A range that has seen no data yet is [0, 0]. It gives zeros, and lets gradients through."""
    return tf.Equal(low, 0) & tf.Equal(high, 0)


@decomposition(tf.FakeQuantWithMinMaxArgs, exact=False, keeps_gradient=False)
def lower_fake_quant_args(
    inputs: Val, min: float, max: float, num_bits: int, narrow_range: bool
) -> Val:
    require(min < max, "its range is empty")
    levels = Levels.nudged(constant(min, "f32"), constant(max, "f32"), num_bits, narrow_range)
    return levels.nearest(inputs)


@decomposition(tf.FakeQuantWithMinMaxVars, exact=False, keeps_gradient=False)
def lower_fake_quant_vars(
    inputs: Val, min: Val, max: Val, num_bits: int, narrow_range: bool
) -> Val:
    levels = Levels.nudged(min, max, num_bits, narrow_range)
    return tf.SelectV2(is_unset(min, max), 0, levels.nearest(inputs, divides=True))
