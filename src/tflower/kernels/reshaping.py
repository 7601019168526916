"""Kernels that ask for shapes, fill them, or move elements without looking at them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tflower.dialect.types import Shape
from tflower.kernels.checks import (
    as_axis,
    as_count,
    as_ints,
    as_shape,
    check,
    check_in_range,
    check_min_rank,
    check_rank,
    check_same_shapes,
    check_scalar,
    check_shape,
    rows_of,
)
from tflower.kernels.precision import is_integer, widen
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, has_numpy_dtype, numpy_dtype, zeros


def _sizes(sizes: int | tuple[int, ...], dtype: str) -> Array:
    narrowed = np.array(sizes, np.int64).astype(numpy_dtype(dtype))
    check(np.array_equal(narrowed, sizes), f"the size {sizes} does not fit in {dtype}")
    return narrowed


@kernel("Shape")
def shape_of(x: Array, *, out_type: str) -> Array:
    return _sizes(x.shape, out_type)


@kernel("ShapeN")
def shapes_of(tensors: list[Array], *, out_type: str) -> list[Array]:
    return [_sizes(x.shape, out_type) for x in tensors]


@kernel("Size")
def size_of(x: Array, *, out_type: str) -> Array:
    return _sizes(x.size, out_type)


@kernel("Rank")
def rank_of(x: Array) -> Array:
    return np.array(x.ndim, np.int32)


@kernel("Reshape")
def reshape(x: Array, shape: Array) -> Array:
    sizes = list(as_ints(np.atleast_1d(shape), "the shape"))
    problem = f"cannot reshape {list(x.shape)} to {sizes}"
    check(sizes.count(-1) <= 1 and min(sizes, default=0) >= -1, problem)
    if -1 in sizes:
        # Beside a size of zero, -1 stands for what the other sizes leave over.
        total = math.prod(filter(None, x.shape)) if 0 in sizes else x.size
        sizes[sizes.index(-1)] = total // math.prod(size for size in sizes if size > 0)
    check(math.prod(sizes) == x.size, problem)
    return x.reshape(sizes)


@kernel("ExpandDims")
def expand_dims(x: Array, axis: Array) -> Array:
    return np.expand_dims(x, as_axis(axis, x.ndim + 1))


@kernel("Squeeze")
def squeeze(x: Array, *, squeeze_dims: tuple[int, ...]) -> Array:
    return x.squeeze(tuple({as_axis(axis, x.ndim) for axis in squeeze_dims}) or None)


@kernel("Transpose")
def transpose(x: Array, permutation: Array) -> Array:
    return x.transpose([as_axis(axis, x.ndim) for axis in as_ints(permutation, "the permutation")])


@kernel("ConjugateTranspose")
def conjugate_transpose(x: Array, permutation: Array) -> Array:
    return transpose(np.asarray(x.conj()) if x.dtype.kind == "c" else x, permutation)


@kernel("InvertPermutation")
def invert_permutation(x: Array) -> Array:
    check_rank(x, 1, "the permutation")
    check(np.array_equal(np.sort(x), np.arange(x.size)), "the operand is not a permutation")
    return np.argsort(x).astype(x.dtype)


@kernel("Fill")
def fill(shape: Array, value: Array) -> Array:
    check(value.shape in ((), (1,)), f"the value must be a scalar, not {list(value.shape)}")
    return np.broadcast_to(value.reshape(()), as_shape(np.atleast_1d(shape)))


@kernel("Empty")
def empty(shape: Array, *, dtype: str) -> Array:
    """Without `init` any elements will do, so zeros do too."""
    return zeros(as_shape(shape), numpy_dtype(dtype))


@kernel("BroadcastTo")
def broadcast_to(x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, as_shape(shape))


@kernel("BroadcastArgs")
def broadcast_args(a: Array, b: Array) -> Array:
    return np.array(np.broadcast_shapes(as_shape(a), as_shape(b)), a.dtype)


@kernel("BroadcastGradientArgs")
def broadcast_gradient_args(a: Array, b: Array) -> tuple[Array, ...]:
    rank = broadcast_args(a, b).size
    if np.array_equal(a, b):
        return a[:0], a[:0]
    padded = (np.pad(shape, (rank - shape.size, 0), constant_values=1) for shape in (a, b))
    return tuple(np.flatnonzero(shape == 1).astype(a.dtype) for shape in padded)


@kernel("Tile")
def tile(x: Array, multiples: Array) -> Array:
    check_shape(multiples, (x.ndim,), "the multiples")
    return np.tile(x, as_shape(multiples, "the multiples"))


@kernel("Range")
def arithmetic_range(start: Array, limit: Array, delta: Array) -> Array:
    check(start.size == limit.size == delta.size == 1, "start, limit and delta must be scalars")
    first, last, step = (widen(x).reshape(()) for x in (start, limit, delta))
    check(step != 0, "delta must not be 0")
    check(first <= last if step > 0 else first >= last, "delta leads away from the limit")
    if is_integer(start):
        return np.arange(int(first), int(last), int(step)).astype(start.dtype)
    count = np.ceil(np.abs((last - first) / step))
    check(np.isfinite(count), "the range has no end")
    return np.asarray(first + np.arange(int(count), dtype=first.dtype) * step, start.dtype)


@kernel("LinSpace")
def lin_space(start: Array, stop: Array, count: Array) -> Array:
    check(start.ndim == stop.ndim == count.ndim == 0, "start, stop and num must be scalars")
    check(count > 0, "num must be positive")
    return np.linspace(widen(start), widen(stop), int(count)).astype(start.dtype)


@kernel("Pack")
def pack(values: list[Array], *, axis: int) -> Array:
    check_same_shapes(*values)
    return np.stack(values, as_axis(axis, values[0].ndim + 1))


@kernel("Unpack")
def unpack(x: Array, *, num: int, axis: int) -> list[Array]:
    rows = np.moveaxis(x, as_axis(axis, x.ndim), 0)
    check(len(rows) == num, f"axis {axis} has size {len(rows)}, but there are {num} results")
    return rows_of(rows)


@kernel("ConcatV2")
def concat(values: list[Array], axis: Array) -> Array:
    return np.concatenate(values, as_axis(axis, values[0].ndim))


@kernel("Concat")
def concat_axis_first(axis: Array, values: list[Array]) -> Array:
    return concat(values, axis)


@kernel("ParallelConcat")
def concat_rows(values: list[Array], *, shape: Shape) -> Array:
    check(shape and shape[0] == len(values), "its shape must start with the number of values")
    for value in values:
        check(value.shape == (1, *(shape or ())[1:]), "each value must be one row of its shape")
    return np.concatenate(values)


@kernel("ConcatOffset")
def concat_offset(axis: Array, shapes: list[Array]) -> list[Array]:
    check_scalar(axis, "the axis")
    check_rank(shapes[0], 1, "each shape")
    sizes = np.stack(shapes)
    along = np.arange(sizes.shape[1]) == as_axis(axis, sizes.shape[1])
    check(((sizes == sizes[0]) | along).all(), "the shapes differ outside the axis")
    return list(np.where(along, np.cumsum(sizes, 0) - sizes, 0).astype(sizes.dtype))


@kernel("Split")
def split(axis: Array, x: Array, *, num_split: int) -> list[Array]:
    check_scalar(axis, "the axis")
    return np.split(x, num_split, as_axis(axis, x.ndim))


@kernel("SplitV")
def split_by_sizes(x: Array, size_splits: Array, axis: Array, *, num_split: int) -> list[Array]:
    check_shape(size_splits, (num_split,), "size_splits")
    position = as_axis(axis, x.ndim)
    sizes, total = size_splits.tolist(), x.shape[position]
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = total - (sum(sizes) + 1)
    fits = sum(sizes) == total and min(sizes) >= 0
    check(fits, f"cannot split a size of {total} into {size_splits.tolist()}")
    return np.split(x, np.cumsum(sizes[:-1], dtype=int), position)


@kernel("ReverseV2")
def reverse(x: Array, axes: Array) -> Any:
    positions = tuple(as_axis(axis, x.ndim) for axis in as_ints(axes, "axis"))
    return np.flip(x, positions) if positions else x


@kernel("Reverse")
def reverse_by_mask(x: Array, mask: Array) -> Any:
    check_shape(mask, (x.ndim,), "dims")
    return reverse(x, np.flatnonzero(mask))


@kernel("ReverseSequence")
def reverse_sequence(x: Array, lengths: Array, *, seq_dim: int, batch_dim: int) -> Array:
    check(min(seq_dim, batch_dim) >= 0, "seq_dim and batch_dim must not be negative")
    rows = np.moveaxis(x, (batch_dim, seq_dim), (0, 1))
    check_shape(lengths, rows.shape[:1], "seq_lengths")
    check_in_range(lengths, rows.shape[1] + 1, "sequence length")
    steps, ends = np.arange(rows.shape[1]), lengths[:, None]
    sources = np.where(steps < ends, ends - 1 - steps, steps)
    return np.moveaxis(rows[np.arange(len(rows))[:, None], sources], (0, 1), (batch_dim, seq_dim))


@kernel("Roll")
def roll(x: Array, shifts: Array, axes: Array) -> Array:
    check_min_rank(x, 1, "the input")
    check_same_shapes(shifts, axes)
    positions = [as_axis(axis, x.ndim) for axis in as_ints(np.atleast_1d(axes), "axis")]
    return np.roll(x, shifts.ravel().tolist(), positions) if positions else x


@kernel("Bitcast")
def bitcast(x: Array, *, type: str) -> Array:
    check(has_numpy_dtype(type), f"NumPy has no dtype for {type}")
    dtype, shape = numpy_dtype(type), x.shape
    if dtype.itemsize < x.itemsize:
        shape += (x.itemsize // dtype.itemsize,)
    elif dtype.itemsize > x.itemsize:
        parts = dtype.itemsize // x.itemsize
        check(shape[-1:] == (parts,), f"a bitcast to {type} needs a last size of {parts}")
        shape = shape[:-1]
    return np.frombuffer(x.tobytes(), dtype).reshape(shape)


@kernel("OneHot")
def one_hot(indices: Array, depth: Array, on: Array, off: Array, *, axis: int) -> Array:
    check(depth.ndim == on.ndim == off.ndim == 0, "depth, on_value and off_value must be scalars")
    check(-1 <= axis <= indices.ndim, f"axis {axis} is not in [-1, {indices.ndim}]")
    hot = indices[..., None] == np.arange(as_count(depth, "depth"))
    return np.moveaxis(np.where(hot, on, off), -1, axis)
