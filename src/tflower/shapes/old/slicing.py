"""Shapes of ops that cut a box out of a tensor, or put one back."""

from __future__ import annotations

from typing import NamedTuple

from tflower.dialect.types import Shape
from tflower.shapes.old.dims import (
    Dim,
    Dims,
    dim_at,
    divide,
    ints_of,
    merge,
    merge_dims,
    scalar,
    splice,
    times,
    total,
    unknown,
    with_rank,
)
from tflower.shapes.old.table import Ints, Operand, ShapeError, shape_rule


@shape_rule("Slice")
def slice_(x: Operand, begin: Operand, size: Operand) -> Shape:
    rank = merge_dims(x.rank, begin.spec.size, size.spec.size)
    if rank is None:
        return None
    sizes = with_rank(size.ints, rank)
    if -1 not in sizes:
        return sizes
    return tuple(
        total(dim, times(-1, start)) if extent == -1 else extent
        for dim, start, extent in zip(
            with_rank(x.shape, rank), with_rank(begin.ints, rank), sizes, strict=True
        )
    )


class StridedBox(NamedTuple):
    shape: Dims
    picks: list[range | None]
    """The indices taken from each axis of the input, where they are known."""


def _pick(dim: Dim, bounds: list[Dim], stride: Dim) -> range | None:
    """`bounds` are the start and the stop. Masked ones are already at the far ends."""
    if stride == 0:
        raise ShapeError("a stride is 0")
    if dim is None or stride is None or None in bounds:
        return None
    return range(dim)[bounds[0] : bounds[1] : stride]


def _single(dim: Dim, index: Dim) -> range | None:
    if dim is None or index is None:
        return None
    if not -dim <= index < dim:
        raise ShapeError(f"the index {index} is out of range for a dimension of size {dim}")
    return range(index % dim, index % dim + 1)


_FAR = 1 << 63


def strided_box(shape: Shape, vectors: list[Ints | None], masks: list[int]) -> StridedBox | None:
    """`vectors` are begin, end and strides; `masks` are in the order of the op's attributes."""
    entries = merge(*(unknown(len(vector)) for vector in vectors if vector is not None))
    if shape is None or entries is None:
        return None
    count = len(entries)
    begin, end, strides = (with_rank(vector, count) for vector in vectors)
    open_begin, open_end, ellipsis, new, shrink = (
        {i for i in range(count) if mask >> i & 1} for mask in masks
    )
    spanned = len(shape) - (count - len(ellipsis | new))
    if spanned < 0 or len(ellipsis) > 1:
        raise ShapeError(f"the slice does not fit the shape {list(shape)}")
    dims: list[Dim] = []
    picks: list[range | None] = []
    for i in range(count + (not ellipsis)):
        if i in ellipsis or i == count:
            whole = shape[len(picks) : len(picks) + spanned]
            dims += whole
            picks += [None if dim is None else range(dim) for dim in whole]
        elif i in new:
            dims.append(1)
        elif i in shrink:
            picks.append(_single(shape[len(picks)], begin[i]))
        else:
            far = _FAR if (strides[i] or 0) > 0 else -_FAR
            bounds = [-far if i in open_begin else begin[i], far if i in open_end else end[i]]
            picks.append(pick := _pick(shape[len(picks)], bounds, strides[i]))
            dims.append(None if pick is None else len(pick))
    return StridedBox(tuple(dims), picks)


@shape_rule("StridedSlice")
def strided_slice(
    x: Operand,
    *limits: Operand,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
) -> Shape:
    masks = [begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask]
    box = strided_box(x.shape, list(map(ints_of, limits)), masks)
    return None if box is None else box.shape


@shape_rule("StridedSliceGrad")
def strided_slice_grad(shape: Operand, *_others: Operand) -> Shape:
    return ints_of(shape)


@shape_rule("TensorStridedSliceUpdate", "XlaDynamicUpdateSlice")
@shape_rule("InplaceUpdate", "InplaceAdd", "InplaceSub")
def updated(x: Operand, *_others: Operand) -> Shape:
    return x.shape


@shape_rule("XlaDynamicSlice")
def dynamic_slice(x: Operand, _start: Operand, sizes: Operand) -> Shape:
    return merge(unknown(x.rank), ints_of(sizes))


@shape_rule("Split")
def split(axis: Operand, value: Operand, *, num_split: int) -> list[Shape]:
    along = scalar(axis)
    if along is None:
        return [value.shape if num_split == 1 else unknown(value.rank)] * num_split
    return [splice(value.shape, along, divide(dim_at(value.shape, along), num_split))] * num_split


@shape_rule("SplitV")
def split_v(value: Operand, size_splits: Operand, axis: Operand, *, num_split: int) -> list[Shape]:
    along = scalar(axis)
    if along is None:
        return [unknown(value.rank)] * num_split
    sizes = with_rank(size_splits.ints, num_split)
    taken = total(*(size for size in sizes if size != -1))
    rest = total(dim_at(value.shape, along), times(-1, taken))
    return [splice(value.shape, along, rest if size == -1 else size) for size in sizes]
