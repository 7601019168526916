"""Repeated elements are not written out: constants stay splats, and tiles become broadcasts."""

from __future__ import annotations

from xdsl.ir import SSAValue

from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import numbers
from tflower.dialect.ops import constant_of
from tflower.dialect.types import FLOATS, INTEGERS, Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import guard, require
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.tensors import TfOp
from tflower.rewrite.values import Const, Val

_ARITHMETIC = [tf.AddV2, tf.Sub, tf.Mul, tf.Div, tf.RealDiv, tf.Pow, tf.SquaredDifference]
_ROUNDING = [tf.FloorDiv, tf.FloorMod, tf.TruncateDiv, tf.TruncateMod, tf.Mod]
_CHOICES = [tf.Maximum, tf.Minimum, tf.MulNoNan, tf.DivNoNan, tf.Xdivy, tf.Xlogy]
_ON_FLOATS = [tf.Atan2, tf.NextAfter, tf.Complex]
_TESTS = [tf.Less, tf.LessEqual, tf.Greater, tf.GreaterEqual, tf.LogicalAnd, tf.LogicalOr]
_ON_BITS = [tf.BitwiseAnd, tf.BitwiseOr, tf.BitwiseXor, tf.LeftShift, tf.RightShift]
_SPECIAL = [tf.Igamma, tf.Igammac, tf.Polygamma, tf.Zeta]
_BROADCASTING = _ARITHMETIC + _ROUNDING + _CHOICES + _ON_FLOATS + _TESTS + _ON_BITS + _SPECIAL


def _splat(value: SSAValue) -> DenseAttr | None:
    dense = constant_of(value)
    return dense if dense is not None and dense.is_splat else None


def _spread(value: Val, dims: Val, result: Spec) -> Val:
    element = value.ask(_splat)
    require(element is not None, "the value is not one constant number")
    shape = result.static_shape if result.static_shape is not None else numbers(dims.ints)
    require(shape is not None and min(shape, default=1) > 0, "the shape is unknown or empty")
    assert element is not None
    return constant(element, shape=shape)


@decomposition(tf.Fill)
def fill_with_constant(dims: Val, value: Val, result_spec: Spec) -> Val:
    return _spread(value, dims, result_spec)


@decomposition(tf.BroadcastTo)
def broadcast_of_splat(input: Val, shape: Val, result_spec: Spec) -> Val:
    return _spread(input, shape, result_spec)


@decomposition(tf.Empty)
def empty_as_zeros(result_spec: Spec) -> Val:
    require(result_spec.dtype in FLOATS | INTEGERS | {"i1"}, "its elements are not real numbers")
    require(result_spec.size, "the shape is unknown or empty")
    return constant(0, result_spec.dtype, result_spec.static_shape)


@guard
def broadcasting_repeats(x: Val, multiples: Const, *others: Val) -> bool:
    """Each tiled axis has size 1, and another operand stretches it just as far."""
    counts = multiples.ints
    if x.shape is None or counts is None or len(counts) != len(x.shape):
        return False
    for back, (size, count) in enumerate(zip(x.shape[::-1], counts[::-1], strict=True), 1):
        theirs = [
            other.shape[-back] for other in others if other.shape and len(other.shape) >= back
        ]
        if count != 1 and (size != 1 or count not in theirs):
            return False
    return True


def _without_tile(op: TfOp, x: Val, multiples: Const, others: list[Val], position: int) -> Rewrite:
    before, after = others[:position], others[position:]
    result = op(*before, tf.Tile(x, multiples), *after)
    return Rewrite(
        result,
        to=lambda: op(*before, x, *after, result_spec=result.spec),
        where=[broadcasting_repeats(x, multiples, *others)],
    )


@rule(each={"op": _BROADCASTING}, commute=False)
def tiled_left_operand(op: TfOp, x: Val, multiples: Const, y: Val) -> Rewrite:
    return _without_tile(op, x, multiples, [y], 0)


@rule(each={"op": _BROADCASTING}, commute=False)
def tiled_right_operand(op: TfOp, x: Val, multiples: Const, y: Val) -> Rewrite:
    return _without_tile(op, x, multiples, [y], 1)


@rule(each={"position": [0, 1, 2]})
def tiled_operand_of_select(position: int, x: Val, multiples: Const, y: Val, z: Val) -> Rewrite:
    return _without_tile(tf.SelectV2, x, multiples, [y, z], position)
