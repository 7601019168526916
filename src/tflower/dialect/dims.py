"""`Dim`, the one kind of size: a number, or an expression in sizes that only run time knows.

`==` says that two `Dim`s are sure to be equal, and `!=` only that they are not sure to be. `equal`
and the ordering comparisons give True or False where that is sure, and else `MAYBE`.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal, NoReturn, TypeAlias

Bounds: TypeAlias = tuple[float, float]
"""The lowest and the highest value. Each is an integer, or infinite."""
_Function: TypeAlias = Literal["floordiv", "mod", "min", "max"]


class UndecidedError(Exception):
    """Code branched on a comparison that only run time can decide."""


class Maybe:
    """The answer to a comparison that may hold or not. It combines with bools by `&` and `|`."""

    def __bool__(self) -> NoReturn:
        raise UndecidedError

    def __and__(self, other: Truth) -> Truth:
        return False if other is False else self

    def __or__(self, other: Truth) -> Truth:
        return True if other is True else self

    __rand__, __ror__ = __and__, __or__


MAYBE = Maybe()
Truth: TypeAlias = bool | Maybe


@dataclass(frozen=True)
class Size:
    """A variable. `origin` says what it is the size of, and sizes of one origin are equal."""

    origin: Hashable
    bounds: Bounds = field(compare=False)


@dataclass(frozen=True)
class _Call:
    function: _Function
    left: Dim
    right: Dim

    @property
    def bounds(self) -> Bounds:
        (low, high), (least, most) = bounds(self.left), bounds(self.right)
        if self.function == "min":
            return min(low, least), min(high, most)
        if self.function == "max":
            return max(low, least), max(high, most)
        if least < 1:
            return -math.inf, math.inf
        if self.function == "mod":
            return 0, most - 1
        ends = [_quotient(end, divisor) for end in (low, high) for divisor in (least, most)]
        return min(ends), max(ends)


def _quotient(a: float, b: float) -> float:
    if math.isinf(a):
        return a
    return a // b if math.isfinite(b) else 0 if a >= 0 else -1


class _Product:
    """Factors in any order. The order is kept, so that the code made of it is always the same."""

    __slots__ = ("_key", "factors")

    def __init__(self, *factors: Size | _Call) -> None:
        self.factors = factors
        self._key = frozenset(Counter(factors).items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Product) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


_ONE = _Product()
_Terms: TypeAlias = dict[_Product, int]


class Expr:
    """A sum of products, each with its coefficient. It is never a mere number."""

    __slots__ = ("_terms",)

    def __init__(self, terms: _Terms) -> None:
        self._terms = terms

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self._terms == other._terms

    def __hash__(self) -> int:
        return hash(frozenset(self._terms.items()))

    def __repr__(self) -> str:
        return "?"

    def __bool__(self) -> bool:
        if equal(self, 0) is not False:
            raise UndecidedError
        return True

    def __add__(self, other: Dim) -> Dim:
        if self is UNKNOWN or other is UNKNOWN:
            return UNKNOWN
        if not isinstance(other, int | Expr):
            return NotImplemented
        return _sum([*self._terms.items(), *_terms_of(other).items()])

    def __mul__(self, other: Dim) -> Dim:
        if not isinstance(other, int | Expr):
            return NotImplemented
        if self is UNKNOWN or other is UNKNOWN:
            return 0 if other == 0 else UNKNOWN
        return _sum(
            (_Product(*ours.factors, *theirs.factors), a * b)
            for ours, a in self._terms.items()
            for theirs, b in _terms_of(other).items()
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other if isinstance(other, int | Expr) else NotImplemented

    def __rsub__(self, other: int) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _floordiv(self, other) if isinstance(other, int | Expr) else NotImplemented

    def __rfloordiv__(self, other: int) -> Dim:
        return _floordiv(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return _mod(self, other) if isinstance(other, int | Expr) else NotImplemented

    def __rmod__(self, other: int) -> Dim:
        return _mod(other, self)

    def __ge__(self, other: Dim) -> Truth:
        if not isinstance(other, int | Expr):
            return NotImplemented
        return _is_not_negative(self - other)

    def __le__(self, other: Dim) -> Truth:
        if not isinstance(other, int | Expr):
            return NotImplemented
        return _is_not_negative(other - self)

    def __gt__(self, other: Dim) -> Truth:
        return self - 1 >= other

    def __lt__(self, other: Dim) -> Truth:
        return self + 1 <= other


Dim: TypeAlias = int | Expr
Dims: TypeAlias = tuple[Dim, ...]

UNKNOWN = Expr({})
"""An integer of which nothing is known, not even that it equals another such."""


def variable(origin: Hashable, low: float = 0, high: float = math.inf) -> Dim:
    return int(low) if low == high else Expr({_Product(Size(origin, (low, high))): 1})


def _terms_of(dim: Dim) -> _Terms:
    return dim._terms if isinstance(dim, Expr) else {_ONE: dim}


def _sum(terms: Iterable[tuple[_Product, int]]) -> Dim:
    summed: _Terms = {}
    for product_, coefficient in terms:
        summed[product_] = summed.get(product_, 0) + coefficient
    summed = {product_: coefficient for product_, coefficient in summed.items() if coefficient}
    return summed.get(_ONE, 0) if summed.keys() <= {_ONE} else Expr(summed)


def _call(function: _Function, left: Dim, right: Dim) -> Dim:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    call = _Call(function, left, right)
    low, high = call.bounds
    return int(low) if low == high else Expr({_Product(call): 1})


def _floordiv(dim: Dim, divisor: Dim) -> Dim:
    if isinstance(dim, int) and isinstance(divisor, int):
        return dim // divisor
    if dim is UNKNOWN or not isinstance(divisor, int):
        return _call("floordiv", dim, divisor)
    if divisor < 0:
        return _floordiv(-dim, -divisor)
    terms = _terms_of(dim).items()
    whole = _sum((part, count // divisor) for part, count in terms if count % divisor == 0)
    rest = dim - whole * divisor
    return whole + (rest // divisor if isinstance(rest, int) else _call("floordiv", rest, divisor))


def _mod(dim: Dim, divisor: Dim) -> Dim:
    """A remainder that does not simplify is kept whole, as that shows its bounds."""
    quotient = dim // divisor
    remainder = dim - quotient * divisor
    is_simple = isinstance(quotient, int) or isinstance(remainder, int)
    return remainder if is_simple else _call("mod", dim, divisor)


def _is_not_negative(dim: Dim) -> Truth:
    low, high = bounds(dim)
    return True if low >= 0 else False if high < 0 else MAYBE


def bounds(dim: Dim) -> Bounds:
    if not isinstance(dim, Expr):
        return dim, dim
    if dim is UNKNOWN:
        return -math.inf, math.inf
    ranges = [
        reduce(_times, (factor.bounds for factor in part.factors), bounds(count))
        for part, count in dim._terms.items()
    ]
    return sum(low for low, _ in ranges), sum(high for _, high in ranges)


def _times(a: Bounds, b: Bounds) -> Bounds:
    ends = [x * y if x and y else 0 for x in a for y in b]
    return min(ends), max(ends)


def equal(a: Dim, b: Dim) -> Truth:
    return (a <= b) & (a >= b)


def minimum(a: Dim, b: Dim) -> Dim:
    return a if (a <= b) is True else b if (b <= a) is True else _call("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    return a if (a >= b) is True else b if (b >= a) is True else _call("max", a, b)


def ceil_div(a: Dim, b: Dim) -> Dim:
    return (a + b - 1) // b


def product(dims: Iterable[Dim]) -> Dim:
    total: Dim = 1
    for dim in dims:
        total = total * dim
    return total


def number(dim: Dim | None) -> int | None:
    """As types and `Val.shape` have it: None for a size that is no number."""
    return None if isinstance(dim, Expr) else dim


def numbers(dims: Iterable[Dim | None] | None) -> tuple[int, ...] | None:
    """None unless each is a number."""
    found = None if dims is None else tuple(map(number, dims))
    return None if found is None or None in found else found  # type: ignore[return-value]


def origins(dim: Dim) -> Iterator[Hashable]:
    """Those of the sizes that it is an expression in."""
    for factor in (factor for part in _terms_of(dim) for factor in part.factors):
        if isinstance(factor, Size):
            yield factor.origin
        else:
            yield from (*origins(factor.left), *origins(factor.right))


def evaluate(
    dim: Dim,
    value_of: Callable[[Hashable], Any],
    least: Callable[[Any, Any], Any] = min,
    most: Callable[[Any, Any], Any] = max,
) -> Any:
    """Computes with whatever `value_of` gives for each origin, by Python's operators."""

    def factor_value(factor: Size | _Call) -> Any:
        if isinstance(factor, Size):
            return value_of(factor.origin)
        left, right = (evaluate(x, value_of, least, most) for x in (factor.left, factor.right))
        if factor.function == "floordiv":
            return left // right
        if factor.function == "mod":
            return left % right
        return least(left, right) if factor.function == "min" else most(left, right)

    if not isinstance(dim, Expr):
        return dim
    if dim is UNKNOWN:
        raise UndecidedError
    total: Any = None
    for part, count in dim._terms.items():
        if part != _ONE:
            term = reduce(lambda a, b: a * b, map(factor_value, part.factors))
            term = term if count == 1 else term * count
            total = term if total is None else total + term
    return total + dim._terms[_ONE] if _ONE in dim._terms else total
