"""Padding, and the ops that trade space for batch."""

from __future__ import annotations

import math
from functools import reduce

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    cast,
    known,
    known_dims,
    rank_of,
    shape_of,
    sized_shape,
    static_size,
)
from tflower.rewrite.values import Val
from tflower.rules.lower_tf.operands import has_zero, longs


@decomposition(tf.Pad)
def lower_pad(input: Val, paddings: Val) -> Val:
    require(has_zero(input.dtype))
    return tf.PadV2(input, paddings, 0)


def _joined(pieces: list[Val]) -> Val:
    return tf.ConcatV2(pieces, longs(0))


@decomposition(tf.SpaceToBatchND)
def lower_space_to_batch(input: Val, block_shape: Val, paddings: Val) -> Val:
    rank, spatial = rank_of(input), static_size(block_shape)
    if spatial == 0:
        return input
    require(spatial < rank, "its block shape does not fit its input")
    none = longs([[0, 0]])
    paddings = _joined([none, cast(paddings, "i64"), *[none] * (rank - 1 - spatial)])
    padded = tf.Pad(input, paddings)
    before, after = tf.Unpack(paddings, num=2, axis=1)
    batch, *sizes = tf.Split(0, before + after + shape_of(input, "i64"), num_split=rank)
    blocks = tf.Split(0, cast(block_shape, "i64"), num_split=spatial)
    counts = [size / block for size, block in zip(sizes, blocks, strict=False)]
    pairs = [size for pair in zip(counts, blocks, strict=True) for size in pair]
    tiles = tf.Reshape(padded, _joined([batch, *pairs, *sizes[spatial:]]))
    end = 2 * spatial + 1
    order = [*range(2, end, 2), 0, *range(1, end, 2), *range(end, rank + spatial)]
    shape = _joined([reduce(tf.Mul, blocks, batch), *counts, *sizes[spatial:]])
    return tf.Reshape(tf.Transpose(tiles, longs(order)), shape)


@decomposition(tf.BatchToSpaceND)
def lower_batch_to_space(input: Val, block_shape: Val, crops: Val) -> Val:
    shape = sized_shape(input)
    blocks, cuts = known(block_shape, "block_shape"), known_dims(crops, "crops")
    spatial = len(blocks)
    if spatial == 0:
        return input
    require(spatial < len(shape) and min(blocks) > 0, "its block shape does not fit its input")
    are_sizes = all((cut >= 0) is not False for cut in cuts)
    require(len(cuts) == 2 * spatial and are_sizes, "its crops are not pairs of sizes")
    batch, rest = shape[0] // math.prod(blocks), shape[1 + spatial :]
    tiles = tf.Reshape(input, longs([*blocks, batch, *shape[1:]]))
    pairs = [axis for a in range(spatial) for axis in (spatial + 1 + a, a)]
    order = [spatial, *pairs, *range(2 * spatial + 1, spatial + len(shape))]
    sizes = [size * block for size, block in zip(shape[1:], blocks, strict=False)]
    whole = tf.Reshape(tf.Transpose(tiles, longs(order)), longs([batch, *sizes, *rest]))
    kept = [size - a - b for size, a, b in zip(sizes, cuts[::2], cuts[1::2], strict=True)]
    require(all((size >= 0) is not False for size in kept), "it crops more than there is")
    return tf.Slice(whole, longs([0, *cuts[::2], *[0] * len(rest)]), longs([batch, *kept, *rest]))
