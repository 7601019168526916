"""Sorting."""

from __future__ import annotations

import math

from tflower.dialect.dims import Dim, ceil_div
from tflower.dialect.scalars import codec
from tflower.dialect.types import FLOATS, Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import (
    cast,
    concat,
    pad_axis,
    part,
    rank_of,
    reshape,
    sized_shape,
    static_shape,
    with_dim,
)
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import barrier, iota, lowering

_MIN_WIDTH, _MIN_WIDTH_FOR_F32 = 8, 32


def _picked(x: Val, places: Val) -> Val:
    """Indexes each row of `x` by the same row of `places`."""
    last = rank_of(places) - 1
    if x.spec.size is not None:
        return tf.GatherV2(x, places, last, batch_dims=last)
    # That would need ops that IREE lacks, just for a size of 0. So no open axis is left empty.
    for axis, size in enumerate(sized_shape(x)):
        if not isinstance(size, int):
            x = concat([x, constant(0, x.dtype, with_dim(sized_shape(x), axis, 1))], axis)
    rows = [iota(sized_shape(places), axis) for axis in range(last)]
    return tf.GatherNd(x, tf.Pack([*rows, places], axis=-1))


def _key_dtype(x: Val) -> str:
    return "f32" if codec(x.dtype).bits < 32 else x.dtype


def _keys(x: Val) -> Val:
    """Keys in whose total order a NaN is the largest, and the two zeros are equal."""
    if x.dtype in FLOATS:
        x = tf.SelectV2(tf.IsNan(x), math.nan, tf.SelectV2(tf.Equal(x, 0), 0, x))
    return cast(x, _key_dtype(x))


def _ordered_bits(key: Val) -> Val:
    """An i32 that grows with an f32."""
    signed, unsigned = tf.Bitcast(key, type="i32"), tf.Bitcast(key, type="ui32")
    return tf.SelectV2(signed < 0, tf.Bitcast(2**31 - 1 - unsigned, type="i32"), signed)


def _is_greater(a: Val, b: Val, *_places: Val) -> Val:
    """Never just `a > b`: IREE takes that for its own top-k, which gets some orders wrong."""
    if a.dtype == "f32":
        return _ordered_bits(a) > _ordered_bits(b)
    order = "TOTALORDER" if a.dtype in FLOATS else None
    return stablehlo.compare(b, a, comparison_direction="LT", compare_type=order)


def _by_sorting(x: Val, count: Dim) -> Val:
    """XLA knows this very comparison of f32 keys, and the slices, and sorts only the top."""
    last = rank_of(x) - 1
    operands = [_keys(x), iota(sized_shape(x), last)]
    ranked = stablehlo.sort(operands, dimension=last, is_stable=True, comparator=_is_greater)
    keys, places = (part(result, last, 0, count) for result in ranked)
    # IREE puts a result that has no use on the stack, where a long row does not fit.
    (lowest,) = barrier(constant(value_range(keys.dtype)[0], keys.dtype))
    return tf.SelectV2(keys < lowest, 0, places)


def _by_blocks(x: Val, count: Dim, width: int) -> Val:
    """The `count` largest elements lie in the `count` blocks that have the largest maxima."""
    *rows, size = sized_shape(x)
    last, total = len(rows), ceil_div(size, width)
    padded = pad_axis(x, last, 0, total * width - size, value_range(x.dtype)[0])
    blocks = reshape(padded, [*rows, total, width])
    best = _by_sorting(tf.Max(blocks, -1), count)
    # In their first order, so that the first of equal elements still wins.
    (best,) = stablehlo.sort([best], dimension=last, comparator=tf.Less)
    places = _by_sorting(reshape(_picked(blocks, best), [*rows, count * width]), count)
    return _picked(best, places // width) * width + places % width


def _block_width(x: Val, count: Dim) -> int | None:
    """The power of two at which both sorts of `_by_blocks` are about equally long, if they pay."""
    if x.spec.size is None or not isinstance(count, int) or count == 0:
        return None
    size = static_shape(x)[-1]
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
