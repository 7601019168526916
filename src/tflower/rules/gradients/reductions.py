"""Gradients of reductions and scans."""

from __future__ import annotations

import math

from tflower.dialect.dims import maximum, numbers
from tflower.dialect.types import COMPLEX
from tflower.rewrite import tf
from tflower.rewrite.gradients import gradient
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import (
    axes_in,
    broadcast_like,
    cast,
    conj,
    dims_of,
    rank_of,
    shape_of,
    size_of,
)
from tflower.rewrite.values import Val


def _unreduced(reduced: Val, input: Val, axes: Val, keep_dims: bool) -> Val:
    """A result or its gradient, in a shape that broadcasts against the input."""
    if keep_dims or reduced.shape == ():
        return reduced
    if input.rank is not None and numbers(axes.ints) is not None:
        named_axes = axes_in(axes, input.rank)
        dims = [1 if axis in named_axes else dim for axis, dim in enumerate(dims_of(input))]
        return tf.Reshape(reduced, dims)
    rank = tf.Rank(input)
    named = tf.Reshape(cast(axes, "i32"), [-1, 1]) % tf.Maximum(rank, 1)
    is_reduced = tf.Any(tf.Equal(named, tf.Range(0, rank, 1)), 0)
    return tf.Reshape(reduced, tf.SelectV2(is_reduced, 1, shape_of(input)))


@gradient(tf.Sum)
def total(dy: Val, input: Val, reduction_indices: Val, keep_dims: bool) -> Val:
    return broadcast_like(_unreduced(dy, input, reduction_indices, keep_dims), input)


@gradient(tf.Mean)
def mean(dy: Val, y: Val, input: Val, reduction_indices: Val, keep_dims: bool) -> Val:
    count = size_of(input) // maximum(size_of(y), 1)
    # The count may be too large for a 16-bit float.
    wide = widen(dy)
    share = cast(wide / cast(count, wide.dtype), dy.dtype)
    return total(share, input, reduction_indices, keep_dims)


@gradient(tf.Max, tf.Min)
def extreme(dy: Val, y: Val, input: Val, reduction_indices: Val, keep_dims: bool) -> Val:
    """Equal winners share the gradient."""
    wins = cast(tf.Equal(input, _unreduced(y, input, reduction_indices, keep_dims)), dy.dtype)
    share = wins / tf.Sum(wins, reduction_indices, keep_dims=True)
    return share * _unreduced(dy, input, reduction_indices, keep_dims)


@gradient(tf.EuclideanNorm)
def norm(dy: Val, y: Val, input: Val, reduction_indices: Val, keep_dims: bool) -> Val:
    real = (dy + tf.Conj(dy)) * 0.5 if dy.dtype in COMPLEX else dy
    return input * _unreduced(real / y, input, reduction_indices, keep_dims)


@gradient(tf.Prod)
def prod(dy: Val, input: Val, reduction_indices: Val, keep_dims: bool) -> Val:
    """The product of all other elements, found without a division, which a zero would spoil."""
    others, rest = None, input
    for axis in axes_in(reduction_indices, rank_of(input)):
        before = tf.Cumprod(rest, axis, exclusive=True)
        around = before * tf.Cumprod(rest, axis, exclusive=True, reverse=True)
        others = around if others is None else others * around
        rest = tf.Prod(rest, axis, keep_dims=True)
    spread = _unreduced(dy, input, reduction_indices, keep_dims)
    return spread if others is None else spread * conj(others)


@gradient(tf.Cumsum)
def cumsum(dy: Val, axis: Val, exclusive: bool, reverse: bool) -> Val:
    return tf.Cumsum(dy, axis, exclusive=exclusive, reverse=not reverse)


@gradient(tf.Cumprod)
def cumprod(dy: Val, y: Val, x: Val, axis: Val, exclusive: bool, reverse: bool) -> Val:
    """Divides by `x`, but at its first two zeros leaves that factor out of the product.

    Beyond them, both the first and the second derivative vanish.
    """
    is_zero = tf.Equal(x, 0)
    zeros_so_far = tf.Cumsum(cast(is_zero, "i32"), axis, reverse=reverse)
    dx = tf.DivNoNan(cumsum(dy * conj(y), axis, exclusive, reverse), conj(x))
    for nth in (1, 2):
        here = is_zero & tf.Equal(zeros_so_far, nth)
        without = tf.Cumprod(tf.SelectV2(here, 1, x), axis, exclusive=exclusive, reverse=reverse)
        dx = tf.SelectV2(here, cumsum(dy * conj(without), axis, exclusive, reverse), dx)
    return dx


@gradient(tf.CumulativeLogsumexp)
def cumulative_logsumexp(dy: Val, y: Val, x: Val, axis: Val, exclusive: bool, reverse: bool) -> Val:
    """The sums of `dy * exp(x - y)` are taken in logarithms, for each sign of `dy` on its own."""

    def share(amount: Val) -> Val:
        counts = (amount > 0) & tf.NotEqual(y, -math.inf)
        terms = tf.SelectV2(counts, tf.Log(tf.SelectV2(counts, amount, 1)) - widen(y), -math.inf)
        sums = tf.CumulativeLogsumexp(terms, axis, exclusive=exclusive, reverse=not reverse)
        return tf.Exp(sums + widen(x))

    lost = cumsum(dy * 0, axis, exclusive, reverse)  # a NaN has neither sign
    return cast(share(widen(dy)) - share(-widen(dy)), x.dtype) + lost
