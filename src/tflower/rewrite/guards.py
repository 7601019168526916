"""Named conditions on a rule, so that it can say why it did not apply."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec

from xdsl.ir import SSAValue

from tflower.dialect import ir
from tflower.dialect.ops import constant_of
from tflower.dialect.scalars import codec
from tflower.dialect.traits import source_of
from tflower.dialect.types import COMPLEX, FLOATS, INTEGERS, spec_of
from tflower.rewrite.values import Val

_P = ParamSpec("_P")

NOTHING_TO_DO = "it is already in its final form"
"""A reason to decline that does not count as work left undone."""


class Declined(Exception):
    """The rule does not apply here; the message says why."""


@dataclass(frozen=True, eq=False)
class Guard:
    """A test, with what it is to be applied to. It runs when its truth is asked for."""

    name: str
    test: Callable[..., object]
    args: tuple[Any, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.test(*self.args))

    def __invert__(self) -> Guard:
        return Guard(f"not {self.name}", lambda *_: not self, self.args)

    def __or__(self, other: Guard) -> Guard:
        return Guard(f"{self.name} or {other.name}", lambda *_: self or other, self.args)

    def __str__(self) -> str:
        shown = (str(arg.spec) if isinstance(arg, Val) else repr(arg) for arg in self.args)
        return f"{self.name}({', '.join(shown)})"


def guard(test: Callable[_P, object]) -> Callable[_P, Guard]:
    """Make a guard from a test of types, constants and attributes."""

    @wraps(test)
    def bind(*args: _P.args, **named: _P.kwargs) -> Guard:
        return Guard(test.__name__, lambda *given: test(*given, **named), args)

    return bind


def require(condition: object, reason: str = "") -> None:
    """In a rule's body: leave the op alone unless a guard, or a plain condition, holds."""
    if not condition:
        raise Declined(reason or f"the guard {condition} does not hold")


def _has_one_use(value: SSAValue) -> bool:
    return value.has_one_use()


@guard
def one_use(x: Val) -> bool:
    return x.ask(_has_one_use)


@guard
def is_float(x: Val) -> bool:
    return x.dtype in FLOATS


@guard
def is_integer(x: Val) -> bool:
    return x.dtype in INTEGERS


@guard
def is_complex(x: Val) -> bool:
    return x.dtype in COMPLEX


@guard
def is_ranked(x: Val) -> bool:
    return x.rank is not None


@guard
def has_rank(x: Val, rank: int) -> bool:
    return x.rank == rank


@guard
def is_static(x: Val) -> bool:
    return x.spec.static_shape is not None


@guard
def same_type(x: Val, y: Val) -> bool:
    return x.spec == y.spec


@guard
def is_constant(x: Val) -> bool:
    return x.constant is not None


BROADCASTS = frozenset({"stablehlo.broadcast_in_dim", "stablehlo.dynamic_broadcast_in_dim"})


def filling(value: SSAValue) -> Any:
    """The number that fills a constant, which in StableHLO is mostly a broadcast of a scalar."""
    op = ir.producer(value)
    if op is not None and op.name in BROADCASTS:
        return filling(ir.operands(op)[0])
    constant = constant_of(value)
    return constant.stored_elements()[0] if constant is not None and constant.is_splat else None


def is_rounding_of(element: Any, literal: Any, dtype: str) -> bool:
    """Whether a constant of a dtype holds `element` where its author wrote `literal`."""
    if element == literal or dtype not in FLOATS or not isinstance(literal, int | float):
        return bool(element == literal)
    rounded = codec(dtype).unpack(codec(dtype).pack(float(literal)))
    return bool(element == rounded) and math.isfinite(element)


@guard
def is_filled_with(x: Val, number: float) -> bool:
    return is_rounding_of(x.ask(filling), number, x.dtype)


@guard
def keeps_shape(x: Val, other: Val) -> bool:
    """Broadcasting `x` against `other` is sure to give the shape of `x`."""
    if other.shape == ():
        return True
    if x.shape is None or other.shape is None or len(other.shape) > len(x.shape):
        return False
    pairs = zip(reversed(x.shape), reversed(other.shape), strict=False)
    return all(theirs == 1 or (ours is not None and ours == theirs) for ours, theirs in pairs)


def _is_known_unique(value: SSAValue) -> bool:
    value = source_of(value)
    if spec_of(value).size in (0, 1):
        return True
    if (constant := constant_of(value)) is not None:
        return len(set(constant.stored_elements())) == constant.spec.size
    op = ir.producer(value)
    return op is not None and op.name in ("tf.Unique", "tf.Range") and value is op.results[0]


@guard
def is_unique(indices: Val) -> bool:
    """No element repeats: it comes from `Unique` or `Range`, or is such a constant."""
    return indices.ask(_is_known_unique)
