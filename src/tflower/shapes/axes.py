"""Shapes made from other shapes. Each may be None, for an unknown rank."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest

from tflower.dialect.dims import UNKNOWN, Dim, Dims, broadcast_size, equal, maximum
from tflower.shapes.checks import axis_in, expect_shape, merge, merge_dims
from tflower.shapes.operands import Operand, ShapeError
from tflower.shapes.table import Result


def unknown(rank: Dim | None) -> Result:
    return (UNKNOWN,) * rank if isinstance(rank, int) else None


def _broadcast_dim(a: Dim, b: Dim) -> Dim:
    if a == b or b == 1:
        return a
    if a == 1:
        return b
    is_stretched = equal(a, 1), equal(b, 1)
    if is_stretched[0] is False and is_stretched[1] is False:
        return merge_dims(a, b)
    if is_stretched[0] is False or _differs_only_at_zero(b, a):
        return a
    if is_stretched[1] is False or _differs_only_at_zero(a, b):
        return b
    return broadcast_size(a, b)


def _differs_only_at_zero(size: Dim, other: Dim) -> bool:
    """Whether `size` is `other`, or else 1 where that is 0, as the -1 of a reshape can be."""
    return ((size >= other) & (size <= maximum(other, 1))) is True


def broadcast(a: Result, b: Result) -> Result:
    if a is None or b is None:
        return None
    if a == b:
        return a
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    try:
        return tuple(_broadcast_dim(*pair) for pair in pairs)[::-1]
    except ShapeError:
        raise ShapeError(f"the shapes {list(a)} and {list(b)} do not broadcast") from None


def chain(*parts: Result) -> Result:
    """The sizes of several shapes, one after another."""
    return None if None in parts else tuple(dim for part in parts for dim in part or ())


def part(shape: Result, start: int | None = None, stop: int | None = None) -> Result:
    return None if shape is None else shape[start:stop]


def dim_at(shape: Result, axis: int) -> Dim:
    return UNKNOWN if shape is None else shape[axis_in(axis, len(shape))]


def splice(shape: Result, axis: int, *dims: Dim) -> Result:
    """`shape` with `dims` in place of one axis."""
    if shape is None:
        return None
    axis = axis_in(axis, len(shape))
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def without(shape: Result, axes: Iterable[int]) -> Result:
    if shape is None:
        return None
    dropped = {axis_in(axis, len(shape)) for axis in axes}
    return tuple(dim for axis, dim in enumerate(shape) if axis not in dropped)


def reduced(shape: Dims, axes: Iterable[int], keep_dims: bool) -> Result:
    if not keep_dims:
        return without(shape, axes)
    listed = {axis_in(axis, len(shape)) for axis in axes}
    return tuple(1 if axis in listed else dim for axis, dim in enumerate(shape))


def insert(shape: Result, axis: int, dim: Dim) -> Result:
    if shape is None:
        return None
    axis = axis_in(axis, len(shape) + 1)
    return (*shape[:axis], dim, *shape[axis:])


def vector_of(operand: Operand, length: int | None) -> Result:
    """The elements of a vector that must have some length, such as one for each axis."""
    expect_shape(operand, [UNKNOWN if length is None else length])
    return merge(operand.ints, unknown(length))


def partial_shape(operand: Operand) -> Result:
    """The shape in an operand where -1 is an unknown size, and a scalar an unknown rank."""
    ints = operand.ints if operand.rank == 1 else None
    return None if ints is None else tuple(d if (d >= 0) is True else UNKNOWN for d in ints)
