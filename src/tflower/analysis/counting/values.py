"""What counting knows of a value: a `Dim`, a bool, a `Condition`, an `Occupancy`, or a sequence.

None is a value of which nothing is known.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tflower.analysis.integers import known_elements
from tflower.dialect.dims import (
    MAYBE,
    UNKNOWN,
    Dim,
    Dims,
    Expr,
    UndecidedError,
    bounds,
    highest,
    is_sized,
    lowest,
    maximum,
    minimum,
    variable,
)
from tflower.dialect.ops import constant_of
from tflower.dialect.scalars import integer_range
from tflower.dialect.types import INTEGERS, sized, spec_of
from tflower.shapes.arithmetic import ARITHMETIC, wrapped

UNSET = "unset"
MAX_BOUND = 1 << 24
"""The largest bound on a length that depends on data."""
_MAX_CONSTANT_SIZE = 1 << 21


class Condition(NamedTuple):
    """A bool that is true only if none of `limits` is negative."""

    limits: Dims = ()
    is_whole: bool = False
    """Whether it is true in that case too."""
    is_probable: bool = False
    """Whether a part of it is known to hold, so that counters may yet decide it."""


class Occupancy(NamedTuple):
    """The least and the most elements that a collection may have at some point."""

    least: Dim
    most: Dim
    """`UNKNOWN` if there is no end."""
    shapes: tuple[Any, ...] | None = None
    """Of each element, kept only where they differ: a shape, `UNSET`, or None if unknown."""
    nested: tuple[Any, ...] = ()
    """What is known of an optional's components, or of all of a list's elements."""

    @property
    def length(self) -> Dim | None:
        return self.least if self.least == self.most else None


def joined(old: Any, new: Any, widen: bool = False) -> Any:
    """What holds for either. With `widen`, an end that has moved goes all the way."""
    if old == new:
        return old
    if not (isinstance(old, Occupancy) and isinstance(new, Occupancy)):
        return None
    least, most = minimum(old.least, new.least), maximum(old.most, new.most)
    least = 0 if widen and least != old.least else least
    most = UNKNOWN if widen and most != old.most else most
    shapes = None
    if old.shapes is not None and new.shapes is not None and isinstance(most, int):
        pairs = zip_longest(old.shapes, new.shapes, fillvalue=UNSET)
        shapes = tuple(_joined_shape(a, b) for a, b in pairs)
    nested = old.nested or new.nested
    if old.nested and new.nested:
        nested = tuple(joined(a, b, widen) for a, b in zip(old.nested, new.nested, strict=False))
    return Occupancy(least, most, shapes, nested)


def _joined_shape(a: Any, b: Any) -> Any:
    if a == UNSET:
        return b
    return a if b in (a, UNSET) else None


def _at_least_zero(dim: Dim) -> bool | Condition:
    truth = dim >= 0
    return truth if isinstance(truth, bool) else Condition((dim,), is_whole=True)


def _exceeds(sign: int, margin: int, a: Dim, b: Dim) -> bool | Condition:
    return _at_least_zero(sign * (a - b) - margin)


def _conjunction(a: Any, b: Any) -> Any:
    if a is False or b is False:
        return False
    if a is True and b is True:
        return True
    if a is None and b is None:
        return None
    x, y = (Condition((), True, True) if part is True else part or Condition() for part in (a, b))
    return Condition(x.limits + y.limits, x.is_whole and y.is_whole, x.is_probable or y.is_probable)


def _disjunction(a: Any, b: Any) -> Any:
    if a is True or b is True:
        return True
    if a is False:
        return b
    return a if b is False else None


def _negation(a: Any) -> Any:
    if isinstance(a, Condition):
        return _at_least_zero(-a.limits[0] - 1) if a.is_whole and len(a.limits) == 1 else None
    return None if a is None else not a


def chosen(test: Any, then: Any, otherwise: Any) -> Any:
    """The result of an If. Python's `and` becomes one, as in a loop with a `break`."""
    is_conjunction = (test is True or isinstance(test, Condition)) and otherwise is False
    return _conjunction(test, then) if is_conjunction else joined(then, otherwise)


def _selected(test: Any, a: Dim, b: Dim) -> Dim | None:
    return (a if test else b) if isinstance(test, bool) else None


def indices_below(count: Dim) -> Sequence[Dim]:
    """Of a number of them that only run time knows, just the last."""
    return (count - 1,) if isinstance(count, Expr) else range(count)


def _indices(start: Dim, limit: Dim, step: Dim) -> Sequence[Dim]:
    return indices_below(limit) if (start, step) == (0, 1) else range(start, limit, step)


_LOGIC: dict[str, Callable[..., Any]] = {
    "tf.LogicalAnd": _conjunction,
    "tf.LogicalOr": _disjunction,
    "tf.LogicalNot": _negation,
    "tf.Select": _selected,
    "tf.SelectV2": _selected,
}
_ON_DIMS: dict[str, Callable[..., Any]] = {
    "tf.Less": partial(_exceeds, -1, 1),
    "tf.LessEqual": partial(_exceeds, -1, 0),
    "tf.Greater": partial(_exceeds, 1, 1),
    "tf.GreaterEqual": partial(_exceeds, 1, 0),
    "tf.AddN": lambda *terms: sum(terms),
    "tf.Cast": partial(operator.add, 0),
    "tf.ToBool": bool,
    "tf.Range": _indices,
    "tf.Pack": lambda *items: items,
}
SCALAR_OPS = ARITHMETIC | _LOGIC | _ON_DIMS
"""On scalars, which is much quicker than the value rules are."""


def computed(op: Operation, operands: list[Any]) -> Any:
    """The result of one of `SCALAR_OPS`."""
    result = op.results[0]
    is_logic = op.name in _LOGIC and spec_of(result).shape == ()
    if not (is_logic or all(isinstance(operand, int | Expr) for operand in operands)):
        return static_value(result)
    try:
        value = SCALAR_OPS[op.name](*operands)
    except (ZeroDivisionError, ValueError, UndecidedError):  # the op fails, or run time decides
        return None
    return _held_as(spec_of(result).dtype, value)


def _held_as(dtype: str, value: Any) -> Any:
    """A counter wraps around at the end of its dtype's range. A size is taken not to."""
    if value is MAYBE or value is UNKNOWN:
        return None
    if isinstance(value, int):
        if dtype == "i1":
            return bool(value)
        return wrapped(value, dtype) if dtype in INTEGERS else None
    if not isinstance(value, Expr):
        return value
    if dtype not in INTEGERS:
        return None
    low, high = integer_range(dtype)
    ends = [end for end in bounds(value) if math.isfinite(end) or dtype not in ("i32", "i64")]
    return value if all(low <= end <= high for end in ends) else None


def is_countable(value: SSAValue) -> bool:
    spec = spec_of(value)
    return (spec.dtype in INTEGERS or spec.dtype == "i1") and (spec.rank or 0) <= 1


def static_value(value: SSAValue) -> Any:
    """What constants and shapes say of it."""
    spec = spec_of(value)
    if not is_countable(value):
        return None
    constant = constant_of(value)
    ints: tuple[Any, ...] | None
    if constant is not None and (spec.size or math.inf) <= _MAX_CONSTANT_SIZE:
        spec, ints = constant.spec, tuple(constant.elements())
    else:
        ints = sized(known_elements(value))
    if ints is not None and spec.shape == ():
        return bool(ints[0]) if spec.dtype == "i1" else ints[0]
    return ints if spec.rank == 1 else None


def any_value(value: SSAValue) -> Dim | None:
    """For an integer scalar, a new variable."""
    spec = spec_of(value)
    if spec.shape != () or spec.dtype not in INTEGERS:
        return None
    return variable(object(), *integer_range(spec.dtype))


def settled(value: Any) -> Any:
    """What it says without the data of one run. A bound as vast as a dtype is of no use."""
    if isinstance(value, Occupancy):
        least, most = lowest(value.least), highest(value.most)
        is_vast = isinstance(most, int) and most > MAX_BOUND and most != value.most
        return value._replace(
            least=0 if least is None else least, most=UNKNOWN if most is None or is_vast else most
        )
    return None if isinstance(value, Expr) and not is_sized(value) else value
