"""Comparisons and truth values."""

from __future__ import annotations

from tflower.dialect.types import NUMBERS
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import (
    guard,
    has_rank,
    is_filled_with,
    is_integer,
    is_static,
    require,
    same_type,
)
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.tensors import TfOp
from tflower.rewrite.values import Const, Val

_ORDERINGS = [tf.Less, tf.LessEqual, tf.Greater, tf.GreaterEqual]


@rule(each={"op": [tf.Equal, tf.NotEqual], "opposite": [tf.NotEqual, tf.Equal]})
def negated_equality(op: TfOp, opposite: TfOp, x: Val, y: Val, *, strict: bool) -> Rewrite:
    return Rewrite(
        ~op(x, y, incompatible_shape_error=strict),
        to=lambda: opposite(x, y, incompatible_shape_error=strict),
    )


@rule(each={"op": _ORDERINGS, "opposite": _ORDERINGS[::-1]})
def negated_ordering(op: TfOp, opposite: TfOp, x: Val, y: Val) -> Rewrite:
    """Not for floats: both orderings are false at NaN."""
    return Rewrite(~op(x, y), to=lambda: opposite(x, y), where=[is_integer(x)])


@guard
def shapes_are_known_to_fit(x: Val, y: Val, result: Val) -> bool:
    """Shapes that do not fit give a scalar."""
    return bool(result.rank) or x.rank == y.rank == result.rank == 0


@rule(each={"op": [tf.Equal, tf.NotEqual]})
def equality_of_fitting_shapes(op: TfOp, x: Val, y: Val) -> Rewrite:
    result = op(x, y, incompatible_shape_error=False)
    return Rewrite(result, to=lambda: op(x, y), where=[shapes_are_known_to_fit(x, y, result)])


@rule
def and_false(x: Val, false: Const) -> Rewrite:
    result = x & false
    return Rewrite(
        result,
        to=lambda: constant(False, "i1", result.spec.static_shape),
        where=[is_filled_with(false, False), same_type(false, result), is_static(result)],
    )


@decomposition(tf.ToBool)
def truth_of_scalar(input: Val) -> Val:
    require(has_rank(input, 0))
    if input.dtype == "i1":
        return input
    require(input.dtype in NUMBERS or input.dtype == "string", "it has no zero")
    return tf.NotEqual(input, b"" if input.dtype == "string" else 0)


@decomposition(tf.ToBool)
def truth_of_tensor(input: Val) -> Val:
    shape = input.shape or ()
    require(shape and (0 in shape or None not in shape), "it may or may not be empty")
    return constant(0 not in shape)


@guard
def is_at_least(floor: Const, ceiling: Const) -> bool:
    return floor.rank == ceiling.rank == 0 and bool(floor.array >= ceiling.array)


@rule
def clamp_to_one_number(x: Val, floor: Const, ceiling: Const) -> Rewrite:
    """This is how `bincount` with equal least and most lengths finds its size."""
    return Rewrite(
        tf.Minimum(tf.Maximum(x, floor), ceiling),
        to=lambda: ceiling,
        where=[is_integer(x), has_rank(x, 0), is_at_least(floor, ceiling)],
    )
