"""Checks of operands that many kernels share. Each raises `KernelError`."""

from __future__ import annotations

import numpy as np

from tflower.dialect.types import Shape, refine_shape, shapes_compatible
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import Array


def check(condition: object, message: str) -> None:
    if not condition:
        raise KernelError(message)


def check_rank(x: Array, rank: int, what: str) -> None:
    if x.ndim != rank:
        raise KernelError(f"{what} must have rank {rank}, but has shape {list(x.shape)}")


def check_scalar(x: Array, what: str) -> None:
    if x.ndim:
        raise KernelError(f"{what} must be a scalar, but has shape {list(x.shape)}")


def check_min_rank(x: Array, rank: int, what: str) -> None:
    if x.ndim < rank:
        raise KernelError(f"{what} must have rank {rank} or more, but has shape {list(x.shape)}")


def check_shape(x: Array, shape: tuple[int, ...], what: str) -> None:
    if x.shape != shape:
        raise KernelError(f"{what} must have shape {list(shape)}, not {list(x.shape)}")


def check_square(x: Array) -> None:
    square = x.ndim >= 2 and x.shape[-1] == x.shape[-2]
    check(square, f"expected square matrices, not the shape {list(x.shape)}")


def check_same_shapes(*operands: Array) -> None:
    for operand in operands[1:]:
        check_shape(operand, operands[0].shape, "each operand")


def check_in_range(indices: Array, limit: int | Array, what: str = "index") -> None:
    outside = (indices < 0) | (indices >= limit)
    if outside.any():
        raise KernelError(f"{what} {indices[outside].flat[0]} is not in [0, {limit})")


def as_int(x: Array, what: str) -> int:
    check_scalar(x, what)
    return int(x)


def as_count(x: Array, what: str, least: int = 0) -> int:
    count = as_int(x, what)
    check(count >= least, f"{what} must be at least {least}, but is {count}")
    return count


def as_ints(x: Array, what: str) -> tuple[int, ...]:
    check_rank(x, 1, what)
    return tuple(x.tolist())


def as_shape(x: Array, what: str = "the shape") -> tuple[int, ...]:
    shape = as_ints(x, what)
    if any(size < 0 for size in shape):
        raise KernelError(f"{what} {list(shape)} has a negative size")
    return shape


def as_axis(axis: int | Array, rank: int) -> int:
    """An axis counted from the front. Any tensor of one element will do for it."""
    position = axis if isinstance(axis, int) else as_int(axis.squeeze(), "the axis")
    if not -rank <= position < rank:
        raise KernelError(f"axis {position} is not in [{-rank}, {rank})")
    return position % rank


def show(shape: Shape) -> str:
    if shape is None:
        return "<unknown>"
    return "[" + ", ".join("?" if size is None else str(size) for size in shape) + "]"


def merge_shapes(a: Shape, b: Shape) -> Shape:
    if not shapes_compatible(a, b):
        raise KernelError(f"the shapes {show(a)} and {show(b)} do not agree")
    return refine_shape(a, b)


def rows_of(tensor: Array) -> list[Array]:
    if tensor.ndim == 0:
        raise KernelError("the value must be at least a vector, but is a scalar")
    return [tensor[row, ...] for row in range(len(tensor))]


def rows_at(tensor: Array, indices: Array) -> list[tuple[int, Array]]:
    """Each row with the index that it is written to."""
    places, rows = as_ints(indices, "indices"), rows_of(tensor)
    check(len(places) == len(rows), f"there are {len(places)} indices for {len(rows)} rows")
    return list(zip(places, rows, strict=True))


def split_rows(tensor: Array, lengths: Array) -> list[Array]:
    sizes = list(as_ints(lengths, "lengths"))
    fits = tensor.ndim and min(sizes, default=0) >= 0 and sum(sizes) == len(tensor)
    rows = f"the rows of a value of shape {list(tensor.shape)}"
    check(fits, f"the lengths {sizes} do not add up to {rows}")
    return np.split(tensor, np.cumsum(sizes[:-1], dtype=int)) if sizes else []
