"""Pooling over regular windows, and its gradients."""

from __future__ import annotations

import functools

from tflower.dialect.dims import Dims, maximum, product
from tflower.dialect.types import Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import value_range, widen, widened
from tflower.rewrite.tensors import along, cast, count_to, reshape, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.primitives.windows import Pairs, Windows, is_small, window_padding
from tflower.rules.stablehlo.building import iota, lowering, pad, reduce_window
from tflower.shapes import windows


@lowering(tf.MaxPool, tf.MaxPool3D)
def max_pool(
    input: Val, ksize: Dims, strides: Dims, padding: str, explicit_paddings: Dims = ()
) -> Val:
    pairs = window_padding(sized_shape(input), ksize, strides, padding, explicit_paddings)
    lowest = constant(value_range(input.dtype)[0], input.dtype)
    return reduce_window(input, lowest, stablehlo.maximum, ksize, strides, pairs)


def _winner(a: Val, a_place: Val, b: Val, b_place: Val) -> tuple[Val, Val]:
    """The greater, where NaN is the greatest, or else the earlier."""
    a_leads, b_leads = (a >= b) | tf.NotEqual(a, a), (b >= a) | tf.NotEqual(b, b)
    wins = a_leads & (~b_leads | (a_place < b_place))
    return tf.SelectV2(wins, a, b), tf.SelectV2(wins, a_place, b_place)


@lowering(tf.MaxPoolGrad)
@widened
def max_pool_grad(
    x: Val, _y: Val, dy: Val, /, ksize: Dims, strides: Dims, padding: str, explicit_paddings: Dims
) -> Val:
    """Not `select_and_scatter`, which promises no order among equal maxima."""
    size = product(sized_shape(x))
    dtype = "i64" if (size >= 2**31) is True else "i32"
    places = reshape(iota([size], 0, dtype), sized_shape(x))
    pairs = window_padding(sized_shape(x), ksize, strides, padding, explicit_paddings)
    lowest, nowhere = constant(value_range(x.dtype)[0], x.dtype), constant(size, dtype)
    if is_small(ksize):
        # XLA's CPU backend runs a window over two operands one element at a time.
        small = Windows(sized_shape(dy), ksize, strides, pairs)
        taps = zip(small.taps(x, lowest), small.taps(places, nowhere), strict=True)
        _, winners = functools.reduce(lambda best, tap: _winner(*best, *tap), taps)
    else:
        _, winners = stablehlo.reduce_window(
            [x, places],
            [lowest, nowhere],
            window_dimensions=ksize,
            window_strides=strides,
            padding=pairs,
            body=_winner,
        )
    return reshape(tf.UnsortedSegmentSum(dy, winners, nowhere), sized_shape(x))


def _shared_out(totals: Val, shape: Dims, ksize: Dims, strides: Dims, pairs: Pairs) -> Val:
    """Each window's entry, divided by the number of its elements that are not padding."""
    sizes = constant(1, totals.dtype)
    for axis, places in enumerate(sized_shape(totals)):
        (before, after), window = pairs[axis], ksize[axis]
        if before == after == 0:
            sizes = sizes if window == 1 else sizes * window
            continue
        starts = count_to(places) * strides[axis] - before
        inside = tf.Minimum(starts + window, shape[axis]) - tf.Maximum(starts, 0)
        sizes *= along(cast(inside, totals.dtype), axis, len(shape))
    return totals / sizes


def _window_sums(x: Val, ksize: Dims, strides: Dims, pairs: Pairs) -> Val:
    return reduce_window(x, constant(0, x.dtype), stablehlo.add, ksize, strides, pairs)


@lowering(tf.AvgPool, tf.AvgPool3D)
@widened
def avg_pool(x: Val, /, ksize: Dims, strides: Dims, padding: str) -> Val:
    pairs = window_padding(sized_shape(x), ksize, strides, padding)
    return _shared_out(
        _window_sums(x, ksize, strides, pairs), sized_shape(x), ksize, strides, pairs
    )


@lowering(tf.AvgPoolGrad, tf.AvgPool3DGrad)
def avg_pool_grad(grad: Val, ksize: Dims, strides: Dims, padding: str, result_spec: Spec) -> Val:
    shape = sized_shape(result_spec)
    if grad.spec.size == 0:
        return constant(0, grad.dtype, shape)
    pairs = window_padding(shape, ksize, strides, padding)
    shares = _shared_out(widen(grad), shape, ksize, strides, pairs)
    edges = [
        (reach - 1 - low, size + low - maximum(windows.reach(places, step), 0))
        for size, places, reach, step, (low, _) in zip(
            shape, sized_shape(grad), ksize, strides, pairs, strict=True
        )
    ]
    spread = pad(shares, constant(0, shares.dtype), edges, strides)
    return cast(_window_sums(spread, ksize, (1,) * len(shape), [(0, 0)] * len(shape)), grad.dtype)
