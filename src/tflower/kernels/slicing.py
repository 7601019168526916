"""Kernels that read or write a regular part of a tensor."""

from __future__ import annotations

from types import EllipsisType
from typing import TypeAlias

import numpy as np

from tflower.kernels.checks import as_ints, as_shape, check, check_min_rank, check_rank, check_shape
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array, writable, zeros

Index: TypeAlias = tuple[int | slice | EllipsisType | None, ...]


def strided_index(begin: Array, end: Array, strides: Array, attrs: Attrs) -> Index:
    """The NumPy index that a strided slice spells. It always gives a view, never an element."""
    bounds = as_ints(begin, "begin"), as_ints(end, "end"), as_ints(strides, "strides")
    check(begin.size == end.size == strides.size, "begin, end and strides differ in length")
    ellipsis_mask = attrs["ellipsis_mask"]
    check(ellipsis_mask & (ellipsis_mask - 1) == 0, "a slice can have only one ellipsis")
    index: list[int | slice | EllipsisType | None] = []
    for position, (start, stop, step) in enumerate(zip(*bounds, strict=True)):
        bit = 1 << position
        if ellipsis_mask & bit:
            index.append(...)
        elif attrs["new_axis_mask"] & bit:
            index.append(None)
        elif attrs["shrink_axis_mask"] & bit:
            check(step > 0, "the stride of a single index must be positive")
            index.append(start)
        else:
            check(step != 0, "a stride must not be 0")
            first = None if attrs["begin_mask"] & bit else start
            last = None if attrs["end_mask"] & bit else stop
            index.append(slice(first, last, step))
    return tuple(index) if ... in index else (*index, ...)


def with_slice(x: Array, index: Index, value: Array) -> Array:
    """A copy of `x` with `value` broadcast into a slice."""
    result = writable(x)
    result[index] = value
    return result


@kernel("StridedSlice")
def strided_slice(x: Array, begin: Array, end: Array, strides: Array, *, attrs: Attrs) -> Array:
    return x[strided_index(begin, end, strides, attrs)]


@kernel("StridedSliceGrad")
def strided_slice_grad(
    shape: Array, begin: Array, end: Array, strides: Array, dy: Array, *, attrs: Attrs
) -> Array:
    dx = zeros(as_shape(shape), dy.dtype)
    part = dx[strided_index(begin, end, strides, attrs)]
    check_shape(dy, part.shape, "dy")
    part[...] = dy
    return dx


@kernel("TensorStridedSliceUpdate")
def strided_slice_update(
    x: Array, begin: Array, end: Array, strides: Array, value: Array, *, attrs: Attrs
) -> Array:
    return with_slice(x, strided_index(begin, end, strides, attrs), value)


def _block(begin: Array, end: Array) -> Index:
    return (*map(slice, begin.tolist(), end.tolist()), ...)


@kernel("Slice")
def block_slice(x: Array, begin: Array, size: Array) -> Array:
    check_shape(begin, (x.ndim,), "begin")
    check_shape(size, (x.ndim,), "size")
    end = np.where(size == -1, x.shape, begin.astype(np.int64) + size).astype(np.int64)
    check(
        ((begin >= 0) & (begin <= end) & (end <= x.shape)).all(),
        f"a slice of size {size.tolist()} at {begin.tolist()} is not within {list(x.shape)}",
    )
    return x[_block(begin, end)]


def _clamped_block(x: Array, starts: Array, sizes: tuple[int, ...]) -> Index:
    """The block of the given sizes that is nearest to `starts` and lies within `x`."""
    check_shape(starts, (x.ndim,), "the start indices")
    fits = len(sizes) == x.ndim and all(a <= b for a, b in zip(sizes, x.shape, strict=True))
    check(fits, f"a block of size {list(sizes)} does not fit in {list(x.shape)}")
    begin = np.clip(starts, 0, np.subtract(x.shape, sizes)).astype(np.int64)
    return _block(begin, begin + sizes)


@kernel("XlaDynamicSlice")
def dynamic_slice(x: Array, starts: Array, sizes: Array) -> Array:
    return x[_clamped_block(x, starts, as_shape(sizes))]


@kernel("XlaDynamicUpdateSlice")
def dynamic_update_slice(x: Array, update: Array, starts: Array) -> Array:
    return with_slice(x, _clamped_block(x, starts, update.shape), update)


@kernel("InplaceUpdate", "InplaceAdd", "InplaceSub")
def update_rows(x: Array, indices: Array, rows: Array, *, op_name: str) -> Array:
    """It gives a new tensor, where TensorFlow overwrites `x`."""
    check_min_rank(x, 1, "x")
    check_rank(indices, 1, "i")
    check_shape(rows, (len(indices), *x.shape[1:]), "v")
    y = x.copy()
    for index, row in zip(indices % max(len(x), 1), rows if x.size else (), strict=False):
        if op_name == "InplaceUpdate":
            y[index] = row
        else:
            y[index] = y[index] + row if op_name == "InplaceAdd" else y[index] - row
    return y
