"""Ops that move elements, as reshapes, transposes, broadcasts, slices and concatenations."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from tflower.dialect.dims import Dim, equal, maximum
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import (
    along,
    axis_in,
    broadcast,
    cast,
    concat,
    conj,
    count_to,
    element,
    known,
    part,
    positions,
    rank_of,
    reshape,
    sized_count,
    sized_shape,
    static_shape,
    transpose,
    with_dim,
)
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import reshaping as lower_tf
from tflower.rules.primitives.static import in_primitives, reusing


@in_primitives(tf.Shape)
def shape(input: Val, out_type: str) -> Val:
    return constant(list(sized_shape(input)), out_type)


@in_primitives(tf.ShapeN)
def shapes(input: list[Val], out_type: str) -> list[Val]:
    return [constant(list(sized_shape(x)), out_type) for x in input]


@in_primitives(tf.Size)
def size(input: Val, out_type: str) -> Val:
    return constant(sized_count(input), out_type)


@in_primitives(tf.Rank)
def rank(input: Val) -> Val:
    return constant(rank_of(input))


@in_primitives(tf.ExpandDims, tf.Squeeze)
def change_rank(input: Val, result_spec: Spec) -> Val:
    return reshape(input, sized_shape(result_spec))


@in_primitives(tf.ConjugateTranspose)
def conjugate_transpose(x: Val, perm: Val) -> Val:
    return tf.Transpose(conj(x), perm)


@in_primitives(tf.BroadcastArgs)
def broadcast_args(s0: Val, s1: Val) -> Val:
    length = max(*static_shape(s0), *static_shape(s1))
    a, b = (tf.PadV2(s, [[length - sized_shape(s)[0], 0]], 1) for s in (s0, s1))
    return tf.SelectV2(tf.Equal(a, 1), b, a)


@in_primitives(tf.Tile)
def tile(input: Val, result_spec: Spec) -> Val:
    shape = sized_shape(result_spec)
    pairs = [(new // old, old) for old, new in zip(sized_shape(input), shape, strict=True)]
    single = reshape(input, [size for _, old in pairs for size in (1, old)])
    return reshape(broadcast(single, [size for pair in pairs for size in pair]), shape)


@in_primitives(tf.LinSpace)
def lin_space(start: Val, stop: Val, result_spec: Spec) -> Val:
    (count,) = sized_shape(result_spec)
    if count == 1:
        return reshape(start, [1])
    first, last, steps = widen(start), widen(stop), count_to(count)
    points = first + cast(steps, first.dtype) * ((last - first) / maximum(count - 1, 1))
    return cast(tf.SelectV2(steps < maximum(count - 1, 1), points, last), start.dtype)


@in_primitives(tf.Concat)
def concat_axis_first(concat_dim: Val, values: list[Val]) -> Val:
    return tf.ConcatV2(values, concat_dim)


@in_primitives(tf.ParallelConcat)
def concat_rows(values: list[Val]) -> Val:
    return concat(values, 0)


@in_primitives(tf.ConcatOffset)
def concat_offset(concat_dim: Val, shape: list[Val]) -> list[Val]:
    (length,) = static_shape(shape[0])
    on_axis = tf.Equal(count_to(length), concat_dim % length)
    ends = accumulate(shape[:-1], tf.AddV2, initial=constant(0, shape[0].dtype, [length]))
    return [tf.SelectV2(on_axis, end, 0) for end in ends]


def _pieces(x: Val, axis: int, sizes: Sequence[Dim]) -> list[Val]:
    whole = sized_shape(x)[axis]
    require(equal(sum(sizes), whole) is not False, f"cannot split a size of {whole} into {sizes}")
    starts = accumulate(sizes, initial=0)
    return [part(x, axis, start, size) for start, size in zip(starts, sizes, strict=False)]


@in_primitives(tf.Split, tf.SplitV)
def split(value: Val, split_dim: Val, result_spec: Spec | list[Spec]) -> list[Val]:
    axis = axis_in(split_dim, rank_of(value))
    specs = result_spec if isinstance(result_spec, list) else [result_spec]
    return _pieces(value, axis, [sized_shape(spec)[axis] for spec in specs])


@in_primitives(tf.Unpack)
def unpack(value: Val, axis: int, num: int) -> list[Val]:
    axis = axis_in(axis, rank_of(value))
    rest = with_dim(sized_shape(value), axis)
    return [reshape(piece, rest) for piece in _pieces(value, axis, [1] * num)]


@in_primitives(tf.Reverse)
def reverse_by_mask(tensor: Val, mask: Val, /) -> Val:
    return tf.ReverseV2(tensor, [axis for axis, on in enumerate(known(mask, "mask")) if on])


@in_primitives(tf.ReverseSequence)
def reverse_sequence(input: Val, seq_lengths: Val, seq_dim: int, batch_dim: int) -> Val:
    axes = range(rank_of(input))
    order = [batch_dim, seq_dim, *(axis for axis in axes if axis not in (batch_dim, seq_dim))]
    rows = transpose(input, order)
    steps, ends = positions(sized_shape(rows)[:2], 1, seq_lengths.dtype), along(seq_lengths, 0, 2)
    turned = tf.GatherV2(rows, tf.SelectV2(steps < ends, ends - 1 - steps, steps), 1, batch_dims=1)
    return transpose(turned, [order.index(axis) for axis in axes])


@in_primitives(tf.OneHot)
def one_hot(indices: Val, on_value: Val, off_value: Val, axis: int, result_spec: Spec) -> Val:
    wide = indices if indices.dtype == "i64" else cast(indices, "i32")
    shape = sized_shape(result_spec)
    hot = tf.Equal(tf.ExpandDims(wide, axis), positions(shape, axis, wide.dtype))
    return tf.SelectV2(hot, on_value, off_value)


@in_primitives(tf.Roll)
def roll(x: Val, shifts: Val, axes: Val, /) -> Val:
    """Unlike the rule of `-tf-lower-tf`, for shifts that are known only at run time."""
    listed = known(axes, "axis")
    for index, axis in enumerate(listed):
        size = sized_shape(x)[axis_in(axis, rank_of(x))]
        shift = element(reshape(shifts, [len(listed)]), index) % size
        x = tf.GatherV2(x, (count_to(size, shift.dtype) - shift) % size, axis)
    return x


@in_primitives(tf.Empty)
def empty(result_spec: Spec) -> Val:
    return constant(0, result_spec.dtype, sized_shape(result_spec))


AS_IN_LOWER_TF = reusing(
    lower_tf.lower_fill, lower_tf.lower_invert_permutation, lower_tf.lower_pack
)
