"""Ops that make or measure a tensor, or only move its elements about."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import known, shape_of, sized_count, static_shape, with_dim
from tflower.rewrite.values import Val
from tflower.rules.lower_tf.operands import has_zero, longs, overwritten


@decomposition(tf.Pack)
def lower_pack(values: list[Val], axis: int) -> Val:
    at = longs(axis)
    slabs = [tf.ExpandDims(value, at) for value in values]
    return tf.ConcatV2(slabs, at) if len(slabs) > 1 else slabs[0]


def _window(x: Val, axis: int, start: int, stop: int) -> Val:
    shape = static_shape(x)
    begin = with_dim([0] * len(shape), axis, start)
    return tf.Slice(x, longs(begin), longs(with_dim(shape, axis, stop - start)))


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


@decomposition(tf.Fill)
def lower_fill(dims: Val, value: Val) -> Val:
    return tf.BroadcastTo(tf.Reshape(value, []) if value.rank else value, dims)


@decomposition(tf.Empty)
def lower_empty(shape: Val, dtype: str, init: bool) -> Val:
    require(init, "it asks for memory that is not set")
    require(has_zero(dtype))
    return tf.BroadcastTo(constant(0, dtype), shape)


@decomposition(tf.Size)
def lower_size(input: Val, out_type: str) -> Val:
    return tf.Prod(shape_of(input, out_type), constant(0, out_type))


@decomposition(tf.InvertPermutation)
def lower_invert_permutation(x: Val) -> Val:
    size = sized_count(x)
    return overwritten(x, tf.Reshape(x, [size, 1]), tf.Range(0, constant(size, x.dtype), 1))
