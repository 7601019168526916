"""Arithmetic on dimensions and shapes that may be unknown."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import zip_longest
from typing import TypeAlias

from tflower.dialect.types import Shape, refine_shape, shapes_compatible, static
from tflower.shapes.old.table import MOST_KNOWN_INTS, Ints, Operand, ShapeError

Dim: TypeAlias = int | None
Dims: TypeAlias = tuple[Dim, ...]


def unknown(rank: int | None) -> Shape:
    return None if rank is None else (None,) * rank


def merge(*shapes: Shape) -> Shape:
    """All that is known of shapes which must be equal."""
    merged: Shape = None
    for shape in shapes:
        if not shapes_compatible(merged, shape):
            raise ShapeError(f"the shapes {list(merged or ())} and {list(shape or ())} differ")
        merged = refine_shape(merged, shape)
    return merged


def merge_dims(*dims: Dim) -> Dim:
    sizes = sorted({dim for dim in dims if dim is not None})
    if len(sizes) > 1:
        raise ShapeError(f"dimensions of sizes {sizes[0]} and {sizes[1]} must be equal")
    return sizes[0] if sizes else None


def broadcast(a: Shape, b: Shape) -> Shape:
    if a is None or b is None:
        return None
    if a == b:
        return a
    dims: list[Dim] = []
    for x, y in zip_longest(reversed(a), reversed(b), fillvalue=1):
        if x != y and not {x, y} & {None, 1}:
            raise ShapeError(f"the shapes {list(a)} and {list(b)} do not broadcast")
        dims.append(y if x == 1 or (x is None and y != 1) else x)
    return tuple(reversed(dims))


def with_rank(shape: Shape, rank: int) -> Dims:
    if shape is None:
        return (None,) * rank
    if len(shape) != rank:
        raise ShapeError(f"the shape {list(shape)} must have rank {rank}")
    return shape


def chain(*parts: Shape) -> Shape:
    """The dimensions of several shapes, one after another."""
    return None if None in parts else tuple(dim for part in parts for dim in part or ())


def part(shape: Shape, start: int | None = None, stop: int | None = None) -> Shape:
    return None if shape is None else shape[start:stop]


def axis_in(axis: int, rank: int) -> int:
    """An axis counted from the front."""
    if not -rank <= axis < rank:
        raise ShapeError(f"the axis {axis} is out of range for rank {rank}")
    return axis % rank


def dim_at(shape: Shape, axis: int) -> Dim:
    return None if shape is None else shape[axis_in(axis, len(shape))]


def splice(shape: Shape, axis: int, *dims: Dim) -> Shape:
    """`shape` with `dims` in place of one axis."""
    if shape is None:
        return None
    axis = axis_in(axis, len(shape))
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def insert(shape: Shape, axis: int, dim: Dim) -> Shape:
    if shape is None:
        return None
    axis = axis_in(axis, len(shape) + 1)
    return (*shape[:axis], dim, *shape[axis:])


def total(*dims: Dim) -> Dim:
    sizes = static(dims)
    return None if sizes is None else sum(sizes)


def product(dims: Iterable[Dim] | None) -> Dim:
    if dims is None:
        return None
    dims = tuple(dims)
    sizes = static(dims)
    return 0 if 0 in dims else None if sizes is None else math.prod(sizes)


def times(*dims: Dim) -> Dim:
    return product(dims)


def divide(dim: Dim, parts: Dim) -> Dim:
    if dim is None or parts is None:
        return None
    if parts <= 0 or dim % parts:
        raise ShapeError(f"a dimension of size {dim} does not divide by {parts}")
    return dim // parts


def ints_of(operand: Operand) -> Ints | None:
    """An operand's elements; all None if only their number is known."""
    ints = operand.ints
    if ints is not None:
        return ints
    size = operand.spec.size
    return unknown(size) if size is not None and size <= MOST_KNOWN_INTS else None


def exact_ints(operand: Operand) -> tuple[int, ...] | None:
    return static(ints_of(operand))


def scalar(operand: Operand) -> int | None:
    ints = operand.ints
    return ints[0] if ints is not None and len(ints) == 1 else None


def partial_shape(operand: Operand) -> Shape:
    """The shape in an operand where -1 is an unknown dimension, and a scalar an unknown rank."""
    ints = ints_of(operand) if operand.rank == 1 else None
    return None if ints is None else tuple(None if d is None or d < 0 else d for d in ints)
