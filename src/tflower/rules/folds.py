"""The identities that `tf-opt` applies in every pass that rewrites greedily."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.guards import (
    Guard,
    is_complex,
    is_filled_with,
    is_float,
    is_integer,
    is_static,
    keeps_shape,
    same_type,
)
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.tensors import TfOp, full_like
from tflower.rewrite.values import Const, Val
from tflower.rules.canonical.uses import shows_sign_of_zero


def _without_operand(result: Val, x: Val, c: Const, unit: int, *more: Guard) -> Rewrite:
    where = [is_filled_with(c, unit), keeps_shape(x, c), same_type(x, result), *more]
    return Rewrite(result, to=lambda: x, where=where)


@rule(each={"op": [tf.Mul, tf.Div, tf.RealDiv, tf.Pow]})
def neutral_one(op: TfOp, x: Val, c: Const) -> Rewrite:
    return _without_operand(op(x, c), x, c, 1, is_float(x) | is_integer(x))


@rule(each={"op": [tf.AddV2, tf.Sub]})
def neutral_integer_zero(op: TfOp, x: Val, c: Const) -> Rewrite:
    return _without_operand(op(x, c), x, c, 0, is_integer(x))


@rule(exact=False, each={"op": [tf.AddV2, tf.Sub]})
def neutral_zero(op: TfOp, x: Val, c: Const) -> Rewrite:
    """Inexact only in that `-0.0 + 0.0` is `0.0`."""
    result = op(x, c)
    return _without_operand(result, x, c, 0, ~is_integer(x), ~shows_sign_of_zero(result))


@rule(each={"op": [tf.MulNoNan, tf.DivNoNan, tf.Pow], "number": [0, 0, 1]})
def zero_settles_result(op: TfOp, number: int, x: Val) -> Rewrite:
    result = op(x, 0)
    where = [is_static(result)]
    if op is tf.Pow:  # a complex 0 ** 0 is NaN
        where.append(~is_complex(x))
    return Rewrite(result, to=lambda: full_like(result, number), where=where)
