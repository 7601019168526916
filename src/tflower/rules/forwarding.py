"""Ops that only hand their operands on, and so hide constants and handles from other rules."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.guards import NOTHING_TO_DO, require
from tflower.rewrite.values import Val


@decomposition(tf.Identity, tf.IdentityN, tf.Snapshot)
def bypass(input: Val | list[Val]) -> list[Val]:
    values = input if isinstance(input, list) else [input]
    require(not any(value.spec.ref for value in values), NOTHING_TO_DO)
    return values
