"""The table of requirements, and the checks that they are written in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from tflower.shapes.old.dims import axis_in
from tflower.shapes.old.table import OldTable
from tflower.shapes.operands import ShapeError

Sizes: TypeAlias = tuple[int, ...]

REQUIREMENTS = OldTable("requirement", "tflower.shapes.requirements")
requirement = REQUIREMENTS.register


class Given(NamedTuple):
    """An operand, under the name that the op has for it. A variable stands for its value."""

    name: str
    shape: Sizes
    known: tuple[Any, ...] | None = None
    """The elements, flat, if they are few and known before the program runs."""

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def require(condition: object, message: str) -> None:
    if not condition:
        raise ShapeError(message)


def require_that(x: Given, condition: object, what: str) -> None:
    require(condition, f"'{x.name}' must {what}, but has shape {list(x.shape)}")


def require_shape(x: Given, shape: Sequence[int]) -> None:
    require_that(x, x.shape == tuple(shape), f"have shape {list(shape)}")


def require_rank(x: Given, *ranks: int) -> None:
    require_that(x, x.rank in ranks, f"have rank {' or '.join(map(str, ranks))}")


def require_min_rank(x: Given, rank: int) -> None:
    require_that(x, x.rank >= rank, f"have rank {rank} or more")


def require_scalars(*operands: Given) -> None:
    for x in operands:
        require_that(x, not x.shape, "be a scalar")


def require_one_element(*operands: Given) -> None:
    """Where TensorFlow takes a vector of one element for a scalar."""
    for x in operands:
        require_that(x, x.size == 1, "have one element")


def require_same_shapes(first: Given, *others: Given) -> None:
    for x in others:
        require_that(x, x.shape == first.shape, f"have shape {list(first.shape)} as '{first.name}'")


def require_at_least(x: Given, least: int) -> None:
    fits = min(x.known or (), default=least) >= least
    require(fits, f"'{x.name}' must be at least {least}, but is {list(x.known or ())}")


def require_axes(axes: Given, rank: int) -> None:
    """Each is in range, and none is there twice."""
    listed = list(axes.known or ())
    distinct = {axis_in(axis, rank) for axis in listed}
    require(len(distinct) == len(listed), f"the axes {listed} have a repeat")


def stated_shape(sizes: Given, result: Sizes | None) -> Sizes | None:
    """The shape in a vector. If only run time knows it, the lowering trusts the result's type."""
    require_rank(sizes, 1)
    require_at_least(sizes, 0)
    return result if sizes.known is None else sizes.known


def require_broadcast(x: Given, shape: Sizes) -> None:
    sizes = zip(reversed(x.shape), reversed(shape), strict=False)
    fits = x.rank <= len(shape) and all(size in (1, wanted) for size, wanted in sizes)
    require_that(x, fits, f"broadcast to {list(shape)}")
