"""Ops that only move elements about."""

from __future__ import annotations

import math
from functools import reduce

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import cast, known, rank_of, shape_of, static_shape
from tflower.rewrite.values import Operand, Val


def _longs(numbers: Operand) -> Val:
    return constant(numbers, "i64")


def _joined(pieces: list[Val]) -> Val:
    return tf.ConcatV2(pieces, _longs(0))


@decomposition(tf.Pack)
def lower_pack(values: list[Val], axis: int) -> Val:
    at = _longs(axis)
    slabs = [tf.ExpandDims(value, at) for value in values]
    return tf.ConcatV2(slabs, at) if len(slabs) > 1 else slabs[0]


def _window(x: Val, axis: int, start: int, stop: int) -> Val:
    shape = static_shape(x)
    begin = [start if a == axis else 0 for a in range(len(shape))]
    return tf.Slice(x, _longs(begin), _longs([*shape[:axis], stop - start, *shape[axis + 1 :]]))


@decomposition(tf.Roll)
def lower_roll(input: Val, shift: Val, axis: Val) -> Val:
    shape = static_shape(input)
    shifts, axes = known(shift, "shift"), known(axis, "axis")
    require(len(shifts) == len(axes), "it has not one shift for each axis")
    require(all(-len(shape) <= a < len(shape) for a in axes), "an axis is out of range")
    for along, steps in zip(axes, shifts, strict=True):
        along, size = along % len(shape), shape[along]
        if size and (cut := -steps % size):
            halves = [_window(input, along, cut, size), _window(input, along, 0, cut)]
            input = tf.ConcatV2(halves, along)
    return input


@decomposition(tf.SpaceToBatchND)
def lower_space_to_batch(input: Val, block_shape: Val, paddings: Val) -> Val:
    rank, spatial = rank_of(input), math.prod(static_shape(block_shape))
    require(0 < spatial < rank, "its block shape does not fit its input")
    none = _longs([[0, 0]])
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
    return tf.Reshape(tf.Transpose(tiles, _longs(order)), shape)


@decomposition(tf.BatchToSpaceND)
def lower_batch_to_space(input: Val, block_shape: Val, crops: Val) -> Val:
    shape = static_shape(input)
    blocks, cuts = known(block_shape, "block_shape"), known(crops, "crops")
    spatial = len(blocks)
    require(0 < spatial < len(shape) and min(blocks) > 0, "its block shape does not fit its input")
    require(len(cuts) == 2 * spatial and min(cuts) >= 0, "its crops are not pairs of sizes")
    batch, rest = shape[0] // math.prod(blocks), shape[1 + spatial :]
    tiles = tf.Reshape(input, _longs([*blocks, batch, *shape[1:]]))
    pairs = [axis for a in range(spatial) for axis in (spatial + 1 + a, a)]
    order = [spatial, *pairs, *range(2 * spatial + 1, spatial + len(shape))]
    sizes = [size * block for size, block in zip(shape[1:], blocks, strict=False)]
    whole = tf.Reshape(tf.Transpose(tiles, _longs(order)), _longs([batch, *sizes, *rest]))
    kept = [size - a - b for size, a, b in zip(sizes, cuts[::2], cuts[1::2], strict=True)]
    require(min(kept) >= 0, "it crops more than there is")
    return tf.Slice(whole, _longs([0, *cuts[::2], *[0] * len(rest)]), _longs([batch, *kept, *rest]))
