"""The bounds of a result, from those of its operands."""

import math
from typing import Literal, TypeAlias

Bounds: TypeAlias = tuple[float, float]
"""The lowest and the highest value. Each is an integer, or infinite."""
Function: TypeAlias = Literal["floordiv", "mod", "min", "max", "broadcast"]


def bounds_of_call(function: Function, left: Bounds, right: Bounds) -> Bounds:
    (low, high), (right_low, right_high) = left, right
    if function == "min":
        return min(low, right_low), min(high, right_high)
    if function == "max":
        return max(low, right_low), max(high, right_high)
    if function == "broadcast":
        return min(low, right_low), max(high, right_high)
    if right_low < 0 or right_high < 1:
        return -math.inf, math.inf
    if function == "mod":
        return 0, right_high - 1
    # A division by zero has no result.
    divisors = (max(right_low, 1), right_high)
    ends = [_quotient(end, divisor) for end in (low, high) for divisor in divisors]
    return min(ends), max(ends)


def _quotient(a: float, b: float) -> float:
    if math.isinf(a):
        return a
    if math.isinf(b):
        return 0 if a >= 0 else -1
    return a // b


def bounds_of_product(a: Bounds, b: Bounds) -> Bounds:
    ends = [x * y if x and y else 0 for x in a for y in b]
    return min(ends), max(ends)
