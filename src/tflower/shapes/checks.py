"""The checks that shape functions are written in. Each fails only if it is sure to be false."""

from __future__ import annotations

from collections.abc import Iterable
from contextvars import ContextVar
from typing import overload

from tflower.dialect.dims import MAYBE, UNKNOWN, Dim, Dims, Truth, equal, number
from tflower.shapes.operands import Operand, ShapeError
from tflower.shapes.table import Result

EQUATED: ContextVar[list[tuple[Dim, Dim]] | None] = ContextVar("equated", default=None)
"""If set, it collects the pairs of sizes that shape functions take to be equal."""


def expect(condition: Truth, message: str) -> None:
    if condition is False:
        raise ShapeError(message)


def expect_that(x: Operand, condition: Truth, what: str) -> None:
    if condition is False:
        raise ShapeError(f"'{x.name}' must {what}, but has shape {list(x.shape or ())}")


def same_shape(a: Result, b: Result) -> Truth:
    if a is None or b is None:
        return MAYBE
    truth: Truth = len(a) == len(b)
    for ours, theirs in zip(a, b, strict=False):
        truth &= equal(ours, theirs)
    return truth


def _sharper(a: Dim, b: Dim) -> Dim:
    """Of two sizes that are equal, the one that says more."""
    if (equated := EQUATED.get()) is not None:
        equated.append((a, b))
    return b if a is UNKNOWN or isinstance(b, int) else a


def merge_dims(*dims: Dim) -> Dim:
    """All that is known of sizes which must be equal."""
    merged: Dim = UNKNOWN
    for dim in dims:
        expect(equal(merged, dim), f"dimensions of sizes {merged} and {dim} must be equal")
        merged = _sharper(merged, dim)
    return merged


def merge(*shapes: Result) -> Result:
    """All that is known of shapes which must be equal."""
    merged: Result = None
    for shape in shapes:
        if merged is None or shape is None or merged == shape:
            merged = shape if merged is None else merged
        elif same_shape(merged, shape) is False:
            raise ShapeError(f"the shapes {list(merged)} and {list(shape)} differ")
        else:
            merged = tuple(map(_sharper, merged, shape))
    return merged


def expect_shape(x: Operand, shape: Iterable[Dim] | None) -> Result:
    """Returns all that is then known of the shape."""
    wanted = None if shape is None else tuple(shape)
    expect_that(x, same_shape(x.shape, wanted), f"have shape {list(wanted or ())}")
    return merge(x.shape, wanted)


def expect_same_shapes(first: Operand, *others: Operand) -> Result:
    merged = first.shape
    for x in others:
        if same_shape(x.shape, merged) is False:
            expect_that(x, False, f"have shape {list(merged or ())} as '{first.name}'")
        merged = merge(merged, x.shape)
    return merged


def expect_rank(x: Operand, rank: int) -> Dims:
    """Returns its sizes."""
    expect_rank_in(x, rank)
    return (UNKNOWN,) * rank if x.shape is None else x.shape


def expect_rank_in(x: Operand, *ranks: int) -> None:
    if x.rank is not None and x.rank not in ranks:
        expect_that(x, False, f"have rank {' or '.join(map(str, ranks))}")


def expect_min_rank(x: Operand, rank: int) -> None:
    expect_that(x, x.rank is None or x.rank >= rank, f"have rank {rank} or more")


def expect_scalar(*operands: Operand) -> None:
    for x in operands:
        expect_that(x, not x.shape, "be a scalar")


def expect_one_element(*operands: Operand) -> None:
    """Where TensorFlow takes a vector of one element for a scalar."""
    for x in operands:
        fits = all(equal(size, 1) is not False for size in x.shape or ())
        expect_that(x, fits, "have one element")


def expect_at_least(x: Operand, least: int) -> None:
    elements = x.ints or ()
    if any((element >= least) is False for element in elements):
        raise ShapeError(f"'{x.name}' must be at least {least}, but is {list(elements)}")


def axis_in(axis: int, rank: int) -> int:
    """An axis counted from the front."""
    if not -rank <= axis < rank:
        raise ShapeError(f"the axis {axis} is out of range for rank {rank}")
    return axis % rank


def expect_axes(axes: Operand, of: Operand) -> None:
    """Each is in range, and none is there twice."""
    if of.rank is not None:
        listed = [axis for axis in map(number, axes.ints or ()) if axis is not None]
        distinct = {axis_in(axis, of.rank) for axis in listed}
        expect(len(distinct) == len(listed), f"the axes {listed} have a repeat")


@overload
def as_declared(shape: Dims, declared: Result) -> Dims: ...
@overload
def as_declared(shape: Result, declared: Result) -> Result: ...
def as_declared(shape: Result, declared: Result) -> Result:
    """A result's shape, in which what only run time knows is as the result is `declared`."""
    return shape if same_shape(shape, declared) is False else merge(shape, declared)


def stated_shape(sizes: Operand, declared: Result = None) -> Result:
    """The shape in a vector. What only run time knows of it is as the result is `declared`."""
    expect_rank(sizes, 1)
    expect_at_least(sizes, 0)
    return as_declared(sizes.ints, declared)


def stated_dims(sizes: Operand, rank: int, declared: Result = None) -> Dims:
    """The shape in a vector that must have `rank` elements."""
    expect_shape(sizes, [rank])
    return as_declared(stated_shape(sizes) or (UNKNOWN,) * rank, declared)


def expect_broadcast(x: Operand, shape: Result) -> None:
    if x.shape is not None and shape is not None:
        fits: Truth = len(x.shape) <= len(shape)
        for size, wanted in zip(reversed(x.shape), reversed(shape), strict=False):
            fits &= equal(size, 1) | equal(size, wanted)
        expect_that(x, fits, f"broadcast to {list(shape)}")


def divide(dim: Dim, parts: Dim) -> Dim:
    message = f"a dimension of size {dim} does not divide by {parts}"
    expect(parts > 0, message)
    expect(equal(dim % parts, 0), message)
    return dim // parts
