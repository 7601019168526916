"""The forms of max pooling that ask which element of a window won."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import Dims, product
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import widened
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import (
    TfOp,
    cast,
    count_to,
    known,
    positions,
    reshape,
    sized_count,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives
from tflower.rules.primitives.windows import Windows, window_padding

_TIE = 1e-5
_WITH_ATTRIBUTES: dict[str, TfOp] = {
    "MaxPoolV2": tf.MaxPool,
    "MaxPoolGradV2": tf.MaxPoolGrad,
    "MaxPoolGradGradV2": tf.MaxPoolGradGrad,
}


@in_primitives(*ops_named(_WITH_ATTRIBUTES))
def sizes_as_attributes(*operands: Val, op_name: str, attrs: dict[str, Any]) -> Val:
    *images, ksize, strides = operands
    sizes = {"ksize": known(ksize, "ksize"), "strides": known(strides, "strides")}
    return _WITH_ATTRIBUTES[op_name](*images, **sizes, **attrs)


def _windows(x: Val, y: Val, ksize: Dims, strides: Dims, padding: str) -> Windows:
    pairs = window_padding(sized_shape(x), ksize, strides, padding)
    return Windows(sized_shape(y), ksize, strides, pairs)


def _first_match(x: Val, maxima: Val, ksize: Dims, strides: Dims, padding: str) -> Val:
    """For each window, the flat position in `x` of the first element that is its maximum, or -1."""
    windows = _windows(x, maxima, ksize, strides, padding)
    places = reshape(count_to(sized_count(x), "i64"), sized_shape(x))
    found = constant(-1, "i64", sized_shape(maxima))
    for seen, place in zip(windows.taps(x), windows.taps(places, -1), strict=True):
        wins = tf.Equal(seen, maxima) | tf.NotEqual(seen, seen)
        found = tf.SelectV2((found < 0) & wins, place, found)
    return found


@in_primitives(tf.MaxPoolGradGrad, tf.MaxPool3DGradGrad)
def max_pool_grad_grad(
    x: Val, y: Val, ddx: Val, /, ksize: Dims, strides: Dims, padding: str
) -> Val:
    winners = _first_match(x, y, ksize, strides, padding)
    picked = tf.GatherV2(reshape(ddx, [sized_count(ddx)]), tf.Maximum(winners, 0), 0)
    return tf.SelectV2(winners >= 0, picked, 0)


@in_primitives(tf.MaxPoolWithArgmax)
def max_pool_with_argmax(
    x: Val, /, ksize: Dims, strides: Dims, padding: str, include_batch_in_index: bool, Targmax: str
) -> list[Val]:
    maxima = tf.MaxPool(x, ksize=ksize, strides=strides, padding=padding)
    winners = _first_match(x, maxima, ksize, strides, padding)
    if not include_batch_in_index:
        winners %= product(sized_shape(x)[1:])
    return [maxima, cast(winners, Targmax)]


@in_primitives(tf.MaxPoolGradWithArgmax)
def max_pool_grad_with_argmax(
    input: Val, grad: Val, argmax: Val, include_batch_in_index: bool
) -> Val:
    shape, places = sized_shape(input), argmax
    if not include_batch_in_index:
        places += positions(shape, 0, places.dtype) * product(shape[1:])
    return reshape(tf.UnsortedSegmentSum(grad, places, product(shape)), shape)


@in_primitives(tf.MaxPool3DGrad)
@widened
def max_pool_3d_grad(x: Val, y: Val, dy: Val, /, ksize: Dims, strides: Dims, padding: str) -> Val:
    """Unlike in two dimensions, every element that ties for the maximum gets the gradient."""
    if dy.spec.size == 0:
        return tf.ZerosLike(x)
    windows, shares = _windows(x, y, ksize, strides, padding), []
    padded = [size + sum(pair) for size, pair in zip(sized_shape(x), windows.pairs, strict=True)]
    for seen, bounds in zip(windows.taps(x), windows.slices(), strict=True):
        ties = tf.Abs(seen - y) < _TIE
        shares.append(tf.StridedSliceGrad(padded, *bounds, tf.SelectV2(ties, dy, 0)))
    return tf.Slice(tf.AddN(shares), [before for before, _ in windows.pairs], sized_shape(x))
