"""Sizes as sums of products, which are kept simplified, and the proof of their comparisons."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from types import NotImplementedType
from typing import Any, NoReturn, TypeAlias

from tflower.dialect.dims.intervals import Bounds, Function, bounds_of_call, bounds_of_product
from tflower.dialect.dims.truth import MAYBE, Truth, UndecidedError

_MAX_PROOF_DEPTH = 4


@dataclass(frozen=True)
class OpenSize:
    """The origin of a `Dim` that is a size of an argument of the entry function."""

    argument: int
    axis: int
    name: str
    shape: tuple[int | None, ...]
    """With `name`, that of the argument."""

    def remedy(self) -> str:
        sizes = ["?" if size is None else str(size) for size in self.shape]
        sizes[self.axis] = "N"
        return f"--input-shape={self.name}={','.join(sizes)}"


class Size:
    """A variable. `origin` says what it is the size of, and sizes of one origin are equal."""

    __slots__ = ("bounds", "high", "low", "origin")

    def __init__(self, origin: Hashable, low: Dim | None, high: Dim | None) -> None:
        self.origin, self.low, self.high = origin, low, high
        self.bounds: Bounds = (
            -math.inf if low is None else bounds(low)[0],
            math.inf if high is None else bounds(high)[1],
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size) and self.origin == other.origin

    def __hash__(self) -> int:
        return hash(self.origin)


class Call:
    """A function of two sizes that does not simplify."""

    __slots__ = ("_key", "bounds", "function", "left", "right")

    def __init__(self, function: Function, left: Dim, right: Dim) -> None:
        self.function, self.left, self.right = function, left, right
        self.bounds = bounds_of_call(function, bounds(left), bounds(right))
        is_ordered = function in ("floordiv", "mod")
        members = _members(function, left) | _members(function, right)
        self._key = function, (left, right) if is_ordered else members

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _members(function: Function, dim: Dim) -> frozenset[Dim]:
    """The operands of nested calls of one function."""
    call = _lone_call(dim)
    if call is None or call.function != function:
        return frozenset([dim])
    return _members(function, call.left) | _members(function, call.right)


def _lone_call(dim: Dim) -> Call | None:
    (part, count), *others = terms_of(dim).items()
    factor = part.factors[0] if count == 1 and not others and len(part.factors) == 1 else None
    return factor if isinstance(factor, Call) else None


class _Product:
    """Factors in any order. The order is kept, so that the code made of it is always the same."""

    __slots__ = ("_key", "factors")

    def __init__(self, *factors: Size | Call) -> None:
        self.factors = factors
        self._key = frozenset(Counter(factors).items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Product) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


ONE = _Product()
_Terms: TypeAlias = dict[_Product, int]


class Expr:
    """A sum of products, each with its coefficient. It is never a mere number."""

    __slots__ = ("_hash", "_terms", "is_open")

    def __init__(self, terms: _Terms) -> None:
        self._terms = terms
        self._hash = hash(frozenset(terms.items()))
        self.is_open: bool = bool(terms) and all(type(x) is OpenSize for x in origins(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self._terms == other._terms

    def __hash__(self) -> int:
        return self._hash

    def __index__(self) -> NoReturn:
        raise UndecidedError(self)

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
            return _needs_number(other)
        return _sum([*self._terms.items(), *terms_of(other).items()])

    def __mul__(self, other: Dim) -> Dim:
        if not isinstance(other, int | Expr):
            return _needs_number(other)
        if self is UNKNOWN or other is UNKNOWN:
            return 0 if other == 0 else UNKNOWN
        return _sum(
            (_multiplied(*ours.factors, *theirs.factors), a * b)
            for ours, a in self._terms.items()
            for theirs, b in terms_of(other).items()
        )

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: object) -> Any:
        return _needs_number(other)

    __rtruediv__ = __pow__ = __rpow__ = __truediv__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other if isinstance(other, int | Expr) else _needs_number(other)

    def __rsub__(self, other: int) -> Dim:
        return other + -self

    def __floordiv__(self, other: Dim) -> Dim:
        return _floordiv(self, other) if isinstance(other, int | Expr) else _needs_number(other)

    def __rfloordiv__(self, other: int) -> Dim:
        return _floordiv(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return _mod(self, other) if isinstance(other, int | Expr) else _needs_number(other)

    def __rmod__(self, other: int) -> Dim:
        return _mod(other, self)

    def __ge__(self, other: Dim) -> Truth:
        if not isinstance(other, int | Expr):
            return _needs_number(other)
        return _is_not_negative(self - other)

    def __le__(self, other: Dim) -> Truth:
        if not isinstance(other, int | Expr):
            return _needs_number(other)
        return _is_not_negative(other - self)

    def __gt__(self, other: Dim) -> Truth:
        return self - 1 >= other

    def __lt__(self, other: Dim) -> Truth:
        return self + 1 <= other


def _needs_number(other: object) -> NotImplementedType:
    """Where the result would be no `Dim`. Another class, such as `Val`, may know what to do."""
    if isinstance(other, int | float | Expr):
        raise UndecidedError
    return NotImplemented  # type: ignore[no-any-return]


Dim: TypeAlias = int | Expr
Dims: TypeAlias = tuple[Dim, ...]

UNKNOWN = Expr({})
"""An integer of which nothing is known, not even that it equals another such."""


def variable(origin: Hashable, low: Dim | None = 0, high: Dim | None = None) -> Dim:
    """None is an end that is not known."""
    if low is not None and low == high:
        return low
    return of_factor(Size(origin, low, high))


def of_factor(factor: Size | Call) -> Dim:
    low, high = factor.bounds
    return int(low) if low == high else Expr({_Product(factor): 1})


def _multiplied(*factors: Size | Call) -> _Product:
    """`n * min(n, 1)` is `n`. The gradient of a reduction tiles by such a factor."""

    def is_needless(factor: Size | Call) -> bool:
        if not isinstance(factor, Call) or factor.function != "min" or factor.right != 1:
            return False
        return factor.bounds[0] >= 0 and factor.left in map(of_factor, factors)

    return _Product(*(factor for factor in factors if not is_needless(factor)))


def terms_of(dim: Dim) -> _Terms:
    return dim._terms if isinstance(dim, Expr) else {ONE: dim}


def _sum(terms: Iterable[tuple[_Product, int]]) -> Dim:
    summed: _Terms = {}
    for product_, coefficient in terms:
        summed[product_] = summed.get(product_, 0) + coefficient
    summed = {product_: coefficient for product_, coefficient in summed.items() if coefficient}
    return summed.get(ONE, 0) if summed.keys() <= {ONE} else Expr(summed)


def _call(function: Function, left: Dim, right: Dim) -> Dim:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    ours, theirs = _members(function, left), _members(function, right)
    if function not in ("floordiv", "mod") and (ours <= theirs or theirs <= ours):
        return right if ours <= theirs else left
    return of_factor(Call(function, left, right))


def _floordiv(dim: Dim, divisor: Dim) -> Dim:
    if isinstance(dim, int) and isinstance(divisor, int):
        return dim // divisor
    if dim is UNKNOWN or divisor is UNKNOWN:
        return UNKNOWN
    if isinstance(divisor, Expr):
        if (dim >= 0) is True and divisor == maximum(dim, 1):
            return minimum(dim, 1)
        exact = _cancelled(dim, divisor)
        return _call("floordiv", dim, divisor) if exact is None else exact
    if divisor < 0:
        return _floordiv(-dim, -divisor)
    terms = terms_of(dim).items()
    whole = _sum((part, count // divisor) for part, count in terms if count % divisor == 0)
    rest = dim - whole * divisor
    if isinstance(rest, int):
        return whole + rest // divisor
    offset = rest._terms.get(ONE, 0)
    counts = [count for part, count in rest._terms.items() if part != ONE]
    if max(counts) < 0:
        return whole - ceil_div(-rest, divisor)
    if not 0 <= offset < divisor:
        return whole + offset // divisor + (rest - offset + offset % divisor) // divisor
    if (common := math.gcd(divisor, *counts)) > 1:
        return whole + ((rest - offset) // common + offset // common) // (divisor // common)
    inner = _lone_call(rest - offset)
    if inner and inner.function == "floordiv" and isinstance(inner.right, int):
        return whole + (inner.left + offset * inner.right) // (inner.right * divisor)
    return whole + _call("floordiv", rest, divisor)


def _cancelled(dim: Dim, divisor: Expr) -> Dim | None:
    """The quotient, if the divisor is one term, and a factor of each term of `dim`."""
    (common, multiple), *others = divisor._terms.items()
    quotients = []
    for part, count in terms_of(dim).items():
        left = Counter(part.factors)
        left.subtract(common.factors)
        if others or count % multiple or min(left.values()) < 0:
            return None
        quotients.append((_Product(*left.elements()), count // multiple))
    return _sum(quotients)


def _mod(dim: Dim, divisor: Dim) -> Dim:
    """Of an open size it is spelt out, so that a padding cancels against the crop that undoes it.

    Any other that does not simplify is kept whole, as that shows its bounds.
    """
    quotient = dim // divisor
    remainder = dim - quotient * divisor
    is_simple = isinstance(quotient, int) or isinstance(remainder, int)
    is_spelt_out = is_simple or (is_sized(dim) and isinstance(divisor, int))
    return remainder if is_spelt_out else _call("mod", dim, divisor)


def _is_not_negative(dim: Dim) -> Truth:
    if isinstance(dim, int):
        return dim >= 0
    return _decided_once(dim) if dim.is_open else _decided(dim)


def _decided(dim: Expr) -> Truth:
    if _proves(dim, _MAX_PROOF_DEPTH):
        return True
    return False if _proves(-dim - 1, 1) else MAYBE


_decided_once = lru_cache(maxsize=1 << 12)(_decided)


def _proves(dim: Dim, depth: int) -> bool:
    """Whether `dim >= 0`, by its bounds, or with what is known of one term in its place."""
    low, high = bounds(dim)
    if low >= 0 or high < 0 or depth == 0:
        return low >= 0
    for part, count in terms_of(dim).items():
        if len(part.factors) != 1:
            continue
        (factor,), rest = part.factors, dim - Expr({part: count})
        if isinstance(factor, Size):
            end = factor.low if count > 0 else factor.high
            is_proved = isinstance(end, Expr) and _proves(rest + count * end, depth - 1)
        elif factor.function == "floordiv" and isinstance(factor.right, int):
            dividend = factor.left - (factor.right - 1 if count > 0 else 0)
            is_proved = _proves(rest * factor.right + count * dividend, depth - 1)
        elif factor.function in ("min", "max", "broadcast"):
            cases = (_proves(rest + count * x, depth - 1) for x in (factor.left, factor.right))
            is_either = factor.function == ("max" if count > 0 else "min")
            is_proved = any(cases) if is_either else all(cases)
        else:
            is_proved = False
        if is_proved:
            return True
    return False


def bounds(dim: Dim) -> Bounds:
    if not isinstance(dim, Expr):
        return dim, dim
    if dim is UNKNOWN:
        return -math.inf, math.inf
    ranges = [
        reduce(bounds_of_product, (factor.bounds for factor in part.factors), bounds(count))
        for part, count in dim._terms.items()
    ]
    return sum(low for low, _ in ranges), sum(high for _, high in ranges)


def is_sized(dim: Dim | None) -> bool:
    """Whether the shapes of the arguments settle it: it is a number, or open."""
    return dim is not None and (not isinstance(dim, Expr) or dim.is_open)


def equal(a: Dim, b: Dim) -> Truth:
    return (a <= b) & (a >= b)


def minimum(a: Dim, b: Dim) -> Dim:
    if (a <= b) is True:
        return a
    return b if (b <= a) is True else _call("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    if (a >= b) is True:
        return a
    return b if (b >= a) is True else _call("max", a, b)


def broadcast_size(a: Dim, b: Dim) -> Dim:
    """Of two sizes that are equal unless one is 1."""
    return _call("broadcast", a, b)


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
    for factor in (factor for part in terms_of(dim) for factor in part.factors):
        if isinstance(factor, Size):
            yield factor.origin
        else:
            yield from (*origins(factor.left), *origins(factor.right))
