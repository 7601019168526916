"""Ops that do nothing, or nothing more the second time."""

from __future__ import annotations

from tflower.dialect.scalars import optional_codec
from tflower.dialect.types import Shape, refine_shape, shapes_compatible
from tflower.rewrite import tf
from tflower.rewrite.guards import guard, is_complex, is_ranked, is_static, same_type
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.tensors import TfOp
from tflower.rewrite.values import Val


@guard
def is_sure_to_fit(x: Val, shape: Shape) -> bool:
    return shapes_compatible(x.shape, shape) and refine_shape(x.shape, shape) == x.shape


@rule(each={"op": [tf.Cast, tf.Bitcast]})
def conversion_to_same_type(op: TfOp, x: Val) -> Rewrite:
    result = op(x)
    return Rewrite(result, to=lambda: x, where=[same_type(x, result)])


@guard
def one_bitcast_will_do(first: Val, second: Val, third: Val) -> bool:
    """A change of width adds or removes an axis, and three widths would take two of those."""
    codecs = [optional_codec(value.dtype) for value in (first, second, third)]
    return all(codecs) and len({codec.size for codec in codecs if codec}) < 3


@rule
def bitcast_of_bitcast(x: Val) -> Rewrite:
    inner = tf.Bitcast(x)
    outer = tf.Bitcast(inner)
    return Rewrite(
        outer,
        to=lambda: tf.Bitcast(x, type=outer.dtype),
        where=[one_bitcast_will_do(x, inner, outer)],
    )


@rule(each={"op": [tf.Neg, tf.Conj, tf.Invert, tf.LogicalNot]})
def involution(op: TfOp, x: Val) -> Rewrite:
    return Rewrite(op(op(x)), to=lambda: x)


_ROUNDINGS = [tf.Ceil, tf.Floor, tf.Rint, tf.Round]


@rule(each={"op": [tf.Abs, tf.Sign, tf.Relu, tf.Relu6, tf.OnesLike, tf.ZerosLike, *_ROUNDINGS]})
def idempotent(op: TfOp, x: Val) -> Rewrite:
    """The sign of a complex number is rounded, so it may change again."""
    once = op(x)
    return Rewrite(op(once), to=lambda: once, where=[~is_complex(x)])


@rule
def leaky_relu_of_slope_one(x: Val) -> Rewrite:
    return Rewrite(tf.LeakyRelu(x, alpha=1.0), to=lambda: x)


@rule
def shape_already_ensured(x: Val, *, shape: Shape) -> Rewrite:
    return Rewrite(tf.EnsureShape(x, shape=shape), to=lambda: x, where=[is_sure_to_fit(x, shape)])


@rule(each={"op": [tf.Reshape, tf.BroadcastTo]})
def to_same_shape(op: TfOp, x: Val, shape: Val) -> Rewrite:
    result = op(x, shape)
    return Rewrite(result, to=lambda: x, where=[is_static(x), same_type(x, result)])


@rule
def tile_once(x: Val) -> Rewrite:
    return Rewrite(tf.Tile(x, 1), to=lambda: x)


@rule
def sum_over_no_axis(x: Val, axes: Val) -> Rewrite:
    total = tf.Sum(x, axes, keep_dims=False)
    return Rewrite(total, to=lambda: x, where=[is_ranked(x), same_type(x, total)])


@rule
def sum_over_unit_axes(x: Val, axes: Val) -> Rewrite:
    total = tf.Sum(x, axes, keep_dims=True)
    return Rewrite(total, to=lambda: x, where=[is_static(x), same_type(x, total)])
