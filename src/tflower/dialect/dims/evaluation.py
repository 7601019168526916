"""What a `Dim` comes to if its variables are given values, or go to the ends of their ranges."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from tflower.dialect.dims.expressions import (
    ONE,
    UNKNOWN,
    Call,
    Dim,
    Expr,
    Size,
    bounds,
    broadcast_size,
    is_sized,
    maximum,
    minimum,
    of_factor,
    product,
    terms_of,
)
from tflower.dialect.dims.truth import UndecidedError

_ON_DIMS: dict[str, Callable[[Any, Any], Any]] = {
    "min": minimum,
    "max": maximum,
    "broadcast": lambda a, b: b if a == 1 else a if b in (1, a) else broadcast_size(a, b),
}


def evaluate(
    dim: Dim,
    value_of: Callable[[Any], Any],
    functions: Mapping[str, Callable[[Any, Any], Any]] = _ON_DIMS,
) -> Any:
    """Computes with whatever `value_of` gives for each origin, by Python's operators.

    `functions` has "min", "max" and "broadcast".
    """

    def factor_value(factor: Size | Call) -> Any:
        if isinstance(factor, Size):
            return value_of(factor.origin)
        left, right = (evaluate(x, value_of, functions) for x in (factor.left, factor.right))
        if factor.function == "floordiv":
            return left // right
        if factor.function == "mod":
            return left % right
        return functions[factor.function](left, right)

    if not isinstance(dim, Expr):
        return dim
    if dim is UNKNOWN:
        raise UndecidedError
    terms = terms_of(dim)
    total: Any = None
    for part, count in terms.items():
        if part != ONE:
            term = reduce(operator.mul, map(factor_value, part.factors))
            term = term if count == 1 else term * count
            total = term if total is None else total + term
    return total + terms[ONE] if ONE in terms else total


def highest(dim: Dim) -> Dim | None:
    """A number or an open size that `dim` never exceeds; None if none is known."""
    return _extreme(dim, upper=True)


def lowest(dim: Dim) -> Dim | None:
    return _extreme(dim, upper=False)


def _extreme(dim: Dim | None, upper: bool) -> Dim | None:
    if dim is None or is_sized(dim):
        return dim
    if dim is UNKNOWN:
        return None
    total: Dim = 0
    for part, count in terms_of(dim).items():
        ends = [_extreme_of(factor, upper == (count > 0)) for factor in part.factors]
        is_monotonic = len(ends) == 1 or all(factor.bounds[0] >= 0 for factor in part.factors)
        if None in ends or not is_monotonic:
            end = bounds(dim)[upper]
            return int(end) if math.isfinite(end) else None
        total += count * product(end for end in ends if end is not None)
    return total


def _extreme_of(factor: Size | Call, upper: bool) -> Dim | None:
    if is_sized(whole := of_factor(factor)):
        return whole
    if isinstance(factor, Size):
        return _extreme(factor.high if upper else factor.low, upper)
    left, right = _extreme(factor.left, upper), _extreme(factor.right, upper)
    if factor.function == ("min" if upper else "max") and (left is None or right is None):
        return left if right is None else right
    if factor.function == "mod" and upper and right is not None and factor.bounds[0] == 0:
        return right - 1
    if left is not None and right is not None:
        if factor.function in ("min", "max", "broadcast"):
            takes_larger = upper if factor.function == "broadcast" else factor.function == "max"
            return maximum(left, right) if takes_larger else minimum(left, right)
        if factor.function == "floordiv" and isinstance(factor.right, int):
            return left // right
    end = factor.bounds[upper]
    return int(end) if math.isfinite(end) else None
