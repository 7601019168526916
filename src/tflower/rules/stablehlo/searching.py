"""Sorting."""

from __future__ import annotations

import math

from tflower.dialect.dims import Dim, ceil_div
from tflower.dialect.scalars import codec
from tflower.dialect.types import FLOATS, Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import cast, pad_axis, part, rank_of, reshape, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import iota, lowering

_MIN_WIDTH, _MIN_WIDTH_FOR_F32 = 8, 32


def _picked(x: Val, places: Val) -> Val:
    """Indexes each row of `x` by the same row of `places`."""
    axis = rank_of(places) - 1
    return tf.GatherV2(x, places, axis, batch_dims=axis)


def _key_dtype(x: Val) -> str:
    return "f32" if codec(x.dtype).bits < 32 else x.dtype


def _keys(x: Val) -> Val:
    """Keys in whose total order a NaN is the largest, and the two zeros are equal."""
    if x.dtype in FLOATS:
        x = tf.SelectV2(tf.IsNan(x), math.nan, tf.SelectV2(tf.Equal(x, 0), 0, x))
    return cast(x, _key_dtype(x))


def _is_greater(a: Val, b: Val, *_places: Val) -> Val:
    order = "TOTALORDER" if a.dtype in FLOATS else None
    return stablehlo.compare(a, b, comparison_direction="GT", compare_type=order)


def _by_sorting(x: Val, count: Dim) -> Val:
    """XLA knows this comparison of f32 keys, with the slice behind it, and sorts only the top."""
    last = rank_of(x) - 1
    operands = [_keys(x), iota(sized_shape(x), last)]
    _, order = stablehlo.sort(operands, dimension=last, is_stable=True, comparator=_is_greater)
    return part(order, last, 0, count)


def _maxima(blocks: Val) -> Val:
    """XLA's maximum of many elements may drop a NaN, but their sum does not."""
    maxima = tf.Max(blocks, -1)
    if blocks.dtype not in FLOATS:
        return maxima
    return tf.SelectV2(tf.IsNan(tf.Sum(tf.Abs(blocks), -1)), math.nan, maxima)


def _by_blocks(x: Val, count: Dim, width: int) -> Val:
    """The `count` largest elements lie in the `count` blocks that have the largest maxima."""
    *rows, size = sized_shape(x)
    last, total = len(rows), ceil_div(size, width)
    padded = pad_axis(x, last, 0, total * width - size, value_range(x.dtype)[0])
    blocks = reshape(padded, [*rows, total, width])
    best = _by_sorting(_maxima(blocks), count)
    # In their first order, so that the first of equal elements still wins.
    (best,) = stablehlo.sort([best], dimension=last, comparator=tf.Less)
    places = _by_sorting(reshape(_picked(blocks, best), [*rows, count * width]), count)
    return _picked(best, places // width) * width + places % width


def _block_width(x: Val, count: Dim) -> int | None:
    """The power of two at which both sorts of `_by_blocks` are about equally long, if they pay."""
    size = sized_shape(x)[-1]
    if not isinstance(size, int) or not isinstance(count, int) or count == 0:
        return None
    width = 1 << (math.isqrt(size // count) // 2).bit_length()
    if _key_dtype(x) == "f32":  # XLA's top-k takes no longer than a padded copy
        return width if width >= _MIN_WIDTH_FOR_F32 and size % width == 0 else None
    return width if width >= _MIN_WIDTH else None


@lowering(tf.TopKV2)
def top_k(input: Val, result_spec: list[Spec]) -> list[Val]:
    count = sized_shape(result_spec[0])[-1]
    width = _block_width(input, count)
    places = _by_sorting(input, count) if width is None else _by_blocks(input, count, width)
    return [_picked(input, places), cast(places, result_spec[1].dtype)]
