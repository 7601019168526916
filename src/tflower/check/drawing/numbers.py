"""The dtypes and elements of test tensors."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, TypeAlias

import numpy as np

from tflower.check.numerics.floats import FORMATS, Format
from tflower.dialect.types import COMPLEX, INTEGERS, UNSIGNED
from tflower.kernels.tensors import Array, numpy_dtype

Bounds: TypeAlias = tuple[float, float]

_COMMON_DTYPES = ["f32"] * 8 + ["f64"] * 3 + ["i32"] * 3 + ["complex<f32>"] * 2
DTYPES = (*_COMMON_DTYPES, "f16", "bf16", "i64", "i1", "ui8", "i8", "complex<f64>", "ui32")
"""Each as often as it should come up."""
RARE_DTYPES = ("i16", "ui16", "ui64", "string")
FILLINGS = (1, 0, 1, 0, -1, 2, 6, 0.5, 3, -0.5, -2)
"""The constants that rules look for."""

_ROUND = (0, 0, 1, -1, 2, 6, 0.5, -0.5, 1.5, 2.5, -2.5, -3, 7)
_NOT_FINITE = (np.nan, np.inf, -np.inf, 0.0)
_WORDS = (b"", b"a", b"b", b"tensor")


class Flavour(Enum):
    POSITIVE = "positive"
    SIGNED = "signed"
    NEGATIVE = "negative"
    ROUND = "zeros, ties and corners"
    MULTIPLES = "multiples of one whole number, whose quotients are exact"
    NOT_FINITE = "NaN, infinities and the ends of an integer's range"
    SPECIAL = "those, and signed zeros"
    LARGE = "up to some hundreds, where exponentials saturate and overflow"
    MIXED = "large and tiny side by side"
    HUGE = "all of one huge magnitude"
    TINY = "all of one tiny magnitude"
    CLOSE = "far from zero but close to each other, so that differences cancel"
    HINTED = "at and beside the numbers that the rule names"


ORDINARY = (Flavour.POSITIVE, Flavour.SIGNED, Flavour.SIGNED, Flavour.ROUND)
UNUSUAL = (
    Flavour.NEGATIVE,
    Flavour.MULTIPLES,
    Flavour.HINTED,
    Flavour.LARGE,
    Flavour.HUGE,
    Flavour.TINY,
    Flavour.MIXED,
    Flavour.CLOSE,
)
_INTEGER_RANGES = {
    Flavour.POSITIVE: (1, 7),
    Flavour.NEGATIVE: (-7, -1),
    Flavour.ROUND: (-1, 2),
    Flavour.MULTIPLES: (-100, 100),
    Flavour.TINY: (-1, 1),
}


class Style(NamedTuple):
    """What the tensors of one instance have in common."""

    flavour: Flavour
    extent: float = 0
    """From 0 to 1: how far from 1 the huge, tiny or close values are."""
    hinted: Sequence[float] = ()


def filled(shape: tuple[int, ...], dtype: str, number: float) -> Array:
    if dtype == "string":
        return np.full(shape, b"a" if number else b"", object)
    if dtype in INTEGERS:
        limits = np.iinfo(numpy_dtype(dtype))
        number = max(min(number, limits.max), -limits.max - 1)
    return np.full(shape, abs(number) if dtype in UNSIGNED else number).astype(numpy_dtype(dtype))


def elements(
    seed: float, shape: tuple[int, ...], dtype: str, style: Style, bounds: Bounds | None
) -> Array:
    """`bounds` are those of the op's domain, and come before the flavour."""
    generator = np.random.default_rng(int(seed * 2**32))
    if dtype == "string":
        return np.array(np.array(_WORDS, object)[generator.integers(4, size=shape)], object)
    if dtype == "i1":
        return np.asarray(generator.random(shape) < 0.5)
    if dtype in INTEGERS:
        return _integers(generator, shape, dtype, style, bounds)
    drawn = np.empty(shape, numpy_dtype(dtype))
    if dtype in COMPLEX:
        if style.flavour is Flavour.NOT_FINITE:  # an infinite complex product has no fixed value
            style = Style(Flavour.ROUND)
        drawn.real, drawn.imag = (_reals(generator, shape, dtype, style, bounds) for _ in range(2))
    else:
        drawn[...] = _reals(generator, shape, dtype, style, bounds)
    return drawn


def _reals(
    generator: np.random.Generator,
    shape: tuple[int, ...],
    dtype: str,
    style: Style,
    bounds: Bounds | None,
) -> Array:
    flavour = style.flavour
    usual = (0.1, 2.0) if flavour is Flavour.POSITIVE else (-2.0, 2.0)
    drawn = np.asarray(generator.uniform(*(bounds or usual), shape))
    if flavour is Flavour.ROUND:
        low, high = bounds or (-np.inf, np.inf)
        if corners := [number for number in _ROUND if low <= number <= high]:
            return np.asarray(generator.choice(corners, shape))
    if bounds is not None or flavour in ORDINARY:
        return drawn
    if flavour is Flavour.NEGATIVE:
        return np.asarray(-np.abs(drawn))
    if flavour is Flavour.MULTIPLES:
        return np.asarray(generator.integers(-3, 9, shape) * (3 + int(style.extent * 120)), float)
    if flavour in (Flavour.SPECIAL, Flavour.NOT_FINITE):
        special = (*_NOT_FINITE, -0.0) if flavour is Flavour.SPECIAL else _NOT_FINITE
        return np.where(generator.random(shape) < 0.6, generator.choice(special, shape), drawn)
    return _extreme_reals(generator, drawn, FORMATS.get(dtype, FORMATS["f16"]), style)


def _extreme_reals(
    generator: np.random.Generator, ordinary: Array, form: Format, style: Style
) -> Array:
    """All are normal numbers, and so are their reciprocals."""
    shape, flavour = ordinary.shape, style.flavour
    signs = np.sign(ordinary) if generator.random() < 0.7 else generator.choice([1, 1, -1])
    # float64 gets the range of float32, since no wider type could tell what its results should be.
    reach = min(form.largest, FORMATS["f32"].largest) ** 0.8
    if flavour is Flavour.HINTED:
        named = [abs(n) for n in style.hinted if 1 / reach < abs(n) < reach] or [6]
        factors = generator.choice([1, 1, 0.5, 0.9, 1.1, 2], shape)
        return np.asarray(signs * generator.choice(named, shape) * factors)
    if flavour is Flavour.CLOSE:
        offset = form.epsilon ** -(0.3 + 0.3 * style.extent)
        return np.asarray(ordinary + offset * generator.choice([1, 1, 1, -1]))
    if flavour is Flavour.LARGE:
        sizes = 300 ** generator.uniform(0.1, 1, shape)
    elif flavour is Flavour.MIXED:
        sizes = reach ** generator.uniform(-0.3, 0.3, shape)
    else:
        scale = reach ** (0.1 + 0.9 * style.extent)
        sizes = generator.uniform(0.5, 2, shape) * (scale if flavour is Flavour.HUGE else 1 / scale)
    return np.asarray(signs * sizes)


def _integers(
    generator: np.random.Generator,
    shape: tuple[int, ...],
    dtype: str,
    style: Style,
    bounds: Bounds | None,
) -> Array:
    flavour = style.flavour
    low, high = bounds or _INTEGER_RANGES.get(flavour, (-7, 7))
    if dtype in UNSIGNED:
        low, high = max(low, 0), max(high, 0)
    drawn = np.asarray(generator.integers(int(low), int(high) + 1, shape), numpy_dtype(dtype))
    if bounds is not None or flavour in (*ORDINARY, *_INTEGER_RANGES):
        return drawn
    limits = np.iinfo(drawn.dtype)
    if flavour in (Flavour.SPECIAL, Flavour.NOT_FINITE):
        ends = generator.choice(np.array([limits.min, limits.max], drawn.dtype), shape)
        return np.where(generator.random(shape) < 0.3, ends, drawn)
    if flavour is Flavour.HINTED:
        near = [int(n) + step for n in style.hinted for step in (0, -1, 1)]
        fitting = [n for n in near if limits.min <= n <= limits.max] or [0]
        return np.asarray(generator.choice(np.array(fitting, drawn.dtype), shape))
    if flavour is Flavour.CLOSE:
        return np.asarray(drawn + drawn.dtype.type(limits.max // 2))
    anywhere = generator.integers(limits.min, limits.max, shape, drawn.dtype, endpoint=True)
    if flavour is Flavour.HUGE:
        return np.asarray(anywhere)
    return np.asarray(anywhere >> generator.integers(0, limits.bits - 2, shape, drawn.dtype))
