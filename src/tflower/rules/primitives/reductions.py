"""Reductions that are made of simpler ones."""

from __future__ import annotations

from tflower.dialect.dims import maximum, product
from tflower.dialect.types import FLOATS, INTEGERS, UNSIGNED
from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.precision import value_range, widened
from tflower.rewrite.tensors import (
    axes_in,
    axis_in,
    cast,
    conj,
    positions,
    rank_of,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives


@in_primitives(tf.Mean)
@widened
def mean(x: Val, axes: Val, /, keep_dims: bool) -> Val:
    count = product(sized_shape(x)[axis] for axis in axes_in(axes, rank_of(x)))
    if x.dtype in INTEGERS:  # they add up in 64 bits
        x, count = cast(x, "ui64" if x.dtype in UNSIGNED else "i64"), maximum(count, 1)
    return tf.Sum(x, axes, keep_dims=keep_dims) / count


@in_primitives(tf.EuclideanNorm)
@widened
def euclidean_norm(x: Val, axes: Val, /, keep_dims: bool) -> Val:
    total = tf.Sum(x * conj(x), axes, keep_dims=keep_dims)
    return tf.Sqrt(cast(total, "f64") if x.dtype in INTEGERS else total)


@in_primitives(tf.ArgMax, tf.ArgMin)
def position_of_extreme(input: Val, dimension: Val, op_name: str, output_type: str) -> Val:
    """The first of equals wins, and a NaN never does."""
    x = cast(input, "i32") if input.dtype == "i1" else input
    shape, axis = sized_shape(x), axis_in(dimension, rank_of(x))
    require(shape[axis] != 0, "the axis is empty")
    if x.dtype in FLOATS:
        x = tf.SelectV2(tf.IsNan(x), value_range(x.dtype)[op_name == "ArgMin"], x)
    extreme = (tf.Max if op_name == "ArgMax" else tf.Min)(x, axis, keep_dims=True)
    candidates = tf.SelectV2(tf.Equal(x, extreme), positions(shape, axis), shape[axis] - 1)
    return cast(tf.Min(candidates, axis), output_type)
