"""The forms of max pooling that ask which element of a window won."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from tflower.dialect.dims import Dims, maximum, product
from tflower.dialect.types import tensor_of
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
from tflower.rewrite.values import Operand, Val
from tflower.rules.primitives.static import in_primitives
from tflower.rules.primitives.windows import window_padding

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


class _Windows:
    """Each element of the window, as a strided slice of the padded input."""

    def __init__(self, x: Val, y: Val, ksize: Dims, strides: Dims, padding: str) -> None:
        self.pairs = window_padding(sized_shape(x), ksize, strides, padding)
        self._ksize, self._strides, self._places = ksize, strides, sized_shape(y)

    def pad(self, x: Val, value: Operand) -> Val:
        return tf.PadV2(x, self.pairs, value)

    def taken(self, padded: Val, tap: tuple[Dims, Dims, Dims]) -> Val:
        return tf.StridedSlice(padded, *tap, result_spec=tensor_of(padded.dtype, self._places))

    def taps(self) -> Iterator[tuple[Dims, Dims, Dims]]:
        """In row-major order: begin, end and strides."""
        for begin in itertools.product(*map(range, self._ksize)):
            axes = zip(begin, self._places, self._strides, strict=True)
            yield (
                begin,
                tuple(start + maximum((n - 1) * step + 1, 0) for start, n, step in axes),
                self._strides,
            )


def _first_match(x: Val, maxima: Val, ksize: Dims, strides: Dims, padding: str) -> Val:
    """For each window, the flat position in `x` of the first element that is its maximum, or -1."""
    windows = _Windows(x, maxima, ksize, strides, padding)
    values = windows.pad(x, 0)
    places = windows.pad(reshape(count_to(sized_count(x), "i64"), sized_shape(x)), -1)
    found = constant(-1, "i64", sized_shape(maxima))
    for tap in windows.taps():
        seen = windows.taken(values, tap)
        wins = tf.Equal(seen, maxima) | tf.NotEqual(seen, seen)
        found = tf.SelectV2((found < 0) & wins, windows.taken(places, tap), found)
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
    windows = _Windows(x, y, ksize, strides, padding)
    values, shares = windows.pad(x, 0), []
    for tap in windows.taps():
        ties = tf.Abs(windows.taken(values, tap) - y) < _TIE
        shares.append(tf.StridedSliceGrad(sized_shape(values), *tap, tf.SelectV2(ties, dy, 0)))
    return tf.Slice(tf.AddN(shares), [before for before, _ in windows.pairs], sized_shape(x))
