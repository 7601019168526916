"""Gradients of ops that rearrange, repeat and join tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tflower.dialect.dims import Dim, numbers
from tflower.dialect.types import PARTS
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradient, Gradients, gradient
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    cast,
    count_to,
    dims_of,
    known,
    rank_of,
    reshape_like,
    shape_of,
    size_of,
    sum_all,
    sum_to,
)
from tflower.rewrite.values import Val


@gradient(tf.Reshape)
def reshape(dy: Val, tensor: Val) -> Val:
    return reshape_like(dy, tensor)


@gradient(tf.ExpandDims, tf.Squeeze)
def change_rank(dy: Val, input: Val) -> Val:
    return reshape_like(dy, input)


@gradient(tf.Transpose, tf.ConjugateTranspose)
def transpose(dy: Val, perm: Val, op_name: str) -> Val:
    undo = tf.Transpose if op_name == "Transpose" else tf.ConjugateTranspose
    if (axes := numbers(perm.ints)) is None:
        return undo(dy, tf.InvertPermutation(perm % cast(size_of(perm), perm.dtype)))
    places = {axis % len(axes): place for place, axis in enumerate(axes)}
    return undo(dy, [places[axis] for axis in range(len(axes))])


@gradient(tf.BroadcastTo)
def broadcast_to(dy: Val, input: Val) -> Val:
    return sum_to(dy, input)


@gradient(tf.Fill)
def fill(dy: Val) -> Val:
    return sum_all(dy)


@gradient(tf.OneHot)
def one_hot(dy: Val, indices: Val, depth: Val, axis: int) -> Gradients:
    is_on = tf.OneHot(indices, depth, constant(True), constant(False), axis=axis)
    return sum_all(tf.SelectV2(is_on, dy, 0)), sum_all(tf.SelectV2(is_on, 0, dy))


@gradient(tf.Range)
def count_up(dy: Val) -> Gradients:
    return tf.Sum(dy, 0), None, tf.Sum(dy * count_to(size_of(dy), dy.dtype), 0)


@gradient(tf.LinSpace)
def lin_space(dy: Val, num: Val) -> Gradients:
    share = tf.LinSpace(constant(0, dy.dtype), constant(1, dy.dtype), num)
    return tf.Sum(dy * (1 - share), 0), tf.Sum(dy * share, 0)


@gradient(tf.Tile)
def tile(dy: Val, input: Val, multiples: Val) -> Val:
    rank = rank_of(input)
    if rank == 0:
        return dy
    counts: Sequence[Val | int | None] = multiples.ints or [None]
    if any(count is None for count in counts):
        counts = tf.Unpack(cast(multiples, "i32"), num=rank)
    pairs: Any = [size for pair in zip(counts, dims_of(input), strict=True) for size in pair]
    return tf.Sum(tf.Reshape(dy, pairs), [*range(0, 2 * rank, 2)])


@gradient(tf.Pack)
def pack(dy: Val, values: list[Val], axis: int) -> Gradient:
    return tf.Unpack(dy, num=len(values), axis=axis)


@gradient(tf.Unpack)
def unpack(dy: list[Val], axis: int) -> Val:
    return tf.Pack(dy, axis=axis)


def _split_like(whole: Val, parts: list[Val], axis: Val) -> Gradient:
    sizes: list[Val | Dim]
    if numbers(axis.ints) is None or any(part.rank is None for part in parts):
        axis = cast(axis, "i32")
        sizes = [tf.GatherV2(shape_of(part), axis % tf.Rank(part), 0) for part in parts]
    else:
        (place,) = known(axis, "axis")
        axis, sizes = constant(place), [dims_of(part)[place] for part in parts]
    specs = [part.spec for part in parts]
    return tf.SplitV(whole, sizes, axis, num_split=len(parts), result_spec=specs)


@gradient(tf.ConcatV2)
def concat_v2(dy: Val, values: list[Val], axis: Val) -> Gradient:
    return _split_like(dy, values, axis)


@gradient(tf.Concat)
def concat(dy: Val, values: list[Val], concat_dim: Val) -> Gradient:
    return _split_like(dy, values, concat_dim)


@gradient(tf.Split, tf.SplitV)
def split(dy: list[Val], split_dim: Val) -> Val:
    return tf.ConcatV2(dy, split_dim) if len(dy) > 1 else dy[0]


@gradient(tf.Reverse)
def reverse(dy: Val, dims: Val) -> Val:
    return tf.Reverse(dy, dims)


@gradient(tf.ReverseV2)
def reverse_v2(dy: Val, axis: Val) -> Val:
    return tf.ReverseV2(dy, axis)


@gradient(tf.ReverseSequence)
def reverse_sequence(dy: Val, seq_lengths: Val, attrs: dict[str, Any]) -> Val:
    return tf.ReverseSequence(dy, seq_lengths, **attrs)


@gradient(tf.Roll)
def roll(dy: Val, shift: Val, axis: Val) -> Val:
    return tf.Roll(dy, -shift, axis)


@gradient(tf.Bitcast)
def bitcast(dy: Val, input: Val) -> Val:
    parts = {PARTS.get(dtype, dtype) for dtype in (dy.dtype, input.dtype)}
    require(len(parts) == 1, "it reads the bits of one kind of float as another")
    return tf.Bitcast(dy, type=input.dtype)
