"""What the elementwise ops do to integers and to expressions in sizes."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from tflower.dialect.dims import Dim, equal, maximum, minimum
from tflower.dialect.scalars import integer_range


def wrapped(value: int, dtype: str) -> int:
    """An integer as a dtype holds it."""
    if dtype == "i1":
        return int(bool(value))
    low, high = integer_range(dtype)
    return (value - low) % (high - low + 1) + low


def _magnitude(a: Dim) -> Dim:
    return maximum(a, -a)


def _truncated_quotient(a: Dim, b: Dim) -> Dim:
    quotient = _magnitude(a) // _magnitude(b)
    return quotient if bool(a < 0) == bool(b < 0) else -quotient


def _truncated_remainder(a: Dim, b: Dim) -> Dim:
    return a - b * _truncated_quotient(a, b)


ARITHMETIC: dict[str, Callable[..., Any]] = {
    "tf.Add": operator.add,
    "tf.AddV2": operator.add,
    "tf.Sub": operator.sub,
    "tf.Mul": operator.mul,
    "tf.FloorDiv": operator.floordiv,
    "tf.FloorMod": operator.mod,
    "tf.Div": _truncated_quotient,
    "tf.TruncateDiv": _truncated_quotient,
    "tf.Mod": _truncated_remainder,
    "tf.TruncateMod": _truncated_remainder,
    "tf.Maximum": maximum,
    "tf.Minimum": minimum,
    "tf.Neg": operator.neg,
    "tf.Abs": _magnitude,
    "tf.Square": lambda a: a * a,
    "tf.LogicalOr": maximum,
    "tf.LogicalAnd": minimum,
    "tf.LogicalNot": operator.not_,
    "tf.Equal": equal,
    "tf.NotEqual": lambda a, b: (a < b) | (a > b),
    "tf.Less": operator.lt,
    "tf.LessEqual": operator.le,
    "tf.Greater": operator.gt,
    "tf.GreaterEqual": operator.ge,
}
"""What each op does to scalars, before the result is `wrapped`. Ints give an int or a bool.

Expressions may also give `MAYBE`, or raise `UndecidedError`.
"""
