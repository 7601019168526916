"""Pooling over regular windows, and its gradients."""

from __future__ import annotations

from tflower.dialect.types import FLOATS, Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import (
    Dims,
    along,
    dims,
    tabulated,
    value_range,
    widen,
    widened,
)
from tflower.rules.primitives.windows import Pairs, window_padding
from tflower.rules.stablehlo.building import (
    array,
    combining,
    hlo,
    lowering,
    pad,
    pairs_attr,
    reduce_window,
    scalar_op,
)


@lowering(tf.MaxPool, tf.MaxPool3D)
def max_pool(
    input: Val, ksize: Dims, strides: Dims, padding: str, explicit_paddings: Dims = ()
) -> Val:
    pairs = window_padding(dims(input), ksize, strides, padding, explicit_paddings)
    lowest = constant(value_range(input.dtype)[0], input.dtype)
    return reduce_window(input, lowest, scalar_op("maximum"), ksize, strides, pairs)


def _stays_the_winner(held: Val, other: Val) -> Val:
    return (held >= other) | tf.NotEqual(held, held) if held.dtype in FLOATS else held >= other


@lowering(tf.MaxPoolGrad)
@widened
def max_pool_grad(
    x: Val, _y: Val, dy: Val, /, ksize: Dims, strides: Dims, padding: str, explicit_paddings: Dims
) -> Val:
    return hlo(
        "select_and_scatter",
        [x, dy, constant(0, x.dtype)],
        dims(x),
        regions=[*combining(_stays_the_winner, x), *combining(scalar_op("add"), x)],
        window_dimensions=array(ksize),
        window_strides=array(strides),
        padding=pairs_attr(window_padding(dims(x), ksize, strides, padding, explicit_paddings)),
    )


def _shared_out(totals: Val, shape: Dims, ksize: Dims, strides: Dims, pairs: Pairs) -> Val:
    """Each window's entry, divided by the number of its elements that are not padding."""
    sizes = constant(1, totals.dtype)
    for axis, places in enumerate(dims(totals)):
        if ksize[axis] == 1 and not any(pairs[axis]):
            continue
        starts = [place * strides[axis] - pairs[axis][0] for place in range(tabulated(places))]
        inside = [min(start + ksize[axis], shape[axis]) - max(start, 0) for start in starts]
        if set(inside) != {1}:
            sizes *= along(constant(inside, totals.dtype), axis, len(shape))
    return totals / sizes


def _window_sums(x: Val, ksize: Dims, strides: Dims, pairs: Pairs) -> Val:
    return reduce_window(x, constant(0, x.dtype), scalar_op("add"), ksize, strides, pairs)


@lowering(tf.AvgPool, tf.AvgPool3D)
@widened
def avg_pool(x: Val, /, ksize: Dims, strides: Dims, padding: str) -> Val:
    pairs = window_padding(dims(x), ksize, strides, padding)
    return _shared_out(_window_sums(x, ksize, strides, pairs), dims(x), ksize, strides, pairs)


@lowering(tf.AvgPoolGrad, tf.AvgPool3DGrad)
def avg_pool_grad(grad: Val, ksize: Dims, strides: Dims, padding: str, result_spec: Spec) -> Val:
    shape = dims(result_spec)
    if grad.spec.size == 0:
        return constant(0, grad.dtype, shape)
    pairs = window_padding(shape, ksize, strides, padding)
    shares = _shared_out(widen(grad), shape, ksize, strides, pairs)
    edges = [
        (reach - 1 - low, size + low - (places - 1) * step - 1)
        for size, places, reach, step, (low, _) in zip(
            shape, dims(grad), ksize, strides, pairs, strict=True
        )
    ]
    spread = pad(shares, constant(0, shares.dtype), edges, strides)
    return cast(_window_sums(spread, ksize, (1,) * len(shape), [(0, 0)] * len(shape)), grad.dtype)
