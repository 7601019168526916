"""Padding with one value."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.values import Val
from tflower.rules.primitives.padding import pairs_of
from tflower.rules.stablehlo.building import lowering, pad


@lowering(tf.PadV2)
def pad_with(input: Val, paddings: Val, constant_values: Val) -> Val:
    return pad(input, constant_values, pairs_of(paddings))
