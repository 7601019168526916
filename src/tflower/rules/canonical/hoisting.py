"""One elementwise op on a whole tensor, in place of one on each of its parts."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from tflower.dialect import ir
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import guard, is_float
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.tensors import TfOp
from tflower.rewrite.values import Const, Val

_ARITHMETIC = [tf.AddV2, tf.Sub, tf.Mul, tf.RealDiv]


@guard
def are_columns(parts: Sequence[Val], axis: Const) -> bool:
    """They are joined on their last axis, to which each adds one element."""
    return all(x.shape and x.shape[-1] == 1 and axis.ints == (len(x.shape) - 1,) for x in parts)


@guard
def are_scalars(*lists: Sequence[Val]) -> bool:
    return all(x.shape == () for values in lists for x in values)


@guard
def are_several(*lists: Sequence[Val]) -> bool:
    return sum(map(len, lists)) > 1


@rule(each={"op": [tf.Neg, tf.Log1p]})
def unary_after_concat(op: TfOp, xs: list[Val], axis: Val) -> Rewrite:
    return Rewrite(tf.ConcatV2([op(x) for x in xs], axis), to=lambda: op(tf.ConcatV2(xs, axis)))


@rule(each={"op": _ARITHMETIC})
def right_scalars_after_concat(op: TfOp, xs: list[Val], ys: list[Val], axis: Const) -> Rewrite:
    return Rewrite(
        tf.ConcatV2(list(map(op, xs, ys)), axis),
        to=lambda: op(tf.ConcatV2(xs, axis), tf.Pack(ys)),
        where=[are_columns(xs, axis), are_scalars(ys)],
    )


@rule(each={"op": _ARITHMETIC})
def left_scalars_after_concat(op: TfOp, xs: list[Val], ys: list[Val], axis: Const) -> Rewrite:
    return Rewrite(
        tf.ConcatV2(list(map(op, xs, ys)), axis),
        to=lambda: op(tf.Pack(xs), tf.ConcatV2(ys, axis)),
        where=[are_scalars(xs), are_columns(ys, axis)],
    )


@rule(each={"op": [tf.Sub, tf.Mul, tf.RealDiv], "unit": [0, 1, 1]})
def scalars_after_concat_but_one(
    op: TfOp,
    unit: int,
    xs: list[Val],
    ys: list[Val],
    odd: Val,
    later_xs: list[Val],
    later_ys: list[Val],
    axis: Const,
) -> Rewrite:
    """The one part that lacks the op gets it, with the operand that changes nothing."""
    columns = [*xs, odd, *later_xs]
    return Rewrite(
        tf.ConcatV2([*map(op, xs, ys), odd, *map(op, later_xs, later_ys)], axis),
        to=lambda: op(
            tf.ConcatV2(columns, axis), tf.Pack([*ys, constant(unit, odd.dtype), *later_ys])
        ),
        where=[
            are_several(xs, later_xs),
            is_float(odd),
            are_columns(columns, axis),
            are_scalars(ys, later_ys),
        ],
    )


def _is_only_negated(value: SSAValue) -> bool:
    users = ir.users(value)
    if len(users) != 1 or users[0].name != "tf.Neg":
        return False
    return all(user.name != "tf.Neg" for user in ir.users(users[0].results[0]))


@guard
def are_only_negated(parts: Sequence[Val]) -> bool:
    """And not negated back."""
    return bool(parts) and all(part.ask(_is_only_negated) for part in parts)


@rule
def negation_before_unpack(x: Val, *, num: int, axis: int) -> Rewrite:
    """Each new negation of a part then cancels the one that was there."""
    parts = tf.Unpack(x, num=num, axis=axis)
    return Rewrite(
        parts,
        to=lambda: [-part for part in tf.Unpack(-x, num=num, axis=axis)],
        where=[are_only_negated(parts)],
    )
