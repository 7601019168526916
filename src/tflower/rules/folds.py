"""The identities that `tf-opt` applies in every pass that rewrites greedily."""

from __future__ import annotations

from collections.abc import Callable

from tflower.rewrite import tf
from tflower.rewrite.guards import is_filled_with, keeps_shape, same_type
from tflower.rewrite.rules import Rewrite, rule
from tflower.rewrite.values import Const, Val

_Binary = Callable[..., Val]


@rule(
    exact=False,
    each={"op": [tf.AddV2, tf.Sub, tf.Mul, tf.Div, tf.RealDiv], "unit": [0, 0, 1, 1, 1]},
)
def neutral_operand(op: _Binary, unit: int, x: Val, c: Const) -> Rewrite:
    """Inexact only in that `-0.0 + 0.0` is `0.0`."""
    result = op(x, c)
    return Rewrite(
        result,
        to=lambda: x,
        where=[is_filled_with(c, unit), keeps_shape(x, c), same_type(x, result)],
    )
