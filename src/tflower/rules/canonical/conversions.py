"""Casts and checks that do nothing."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.guards import same_type
from tflower.rewrite.rules import Rewrite, rule
from tflower.rewrite.values import Val


@rule(each={"op": [tf.Cast, tf.Bitcast]})
def same_type_conversion(op, x: Val) -> Rewrite:
    result = op(x)
    return Rewrite(result, to=lambda: x, where=[same_type(x, result)])
