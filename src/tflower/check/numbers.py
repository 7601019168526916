"""The dtypes and elements of test tensors."""

from __future__ import annotations

from enum import Enum
from typing import TypeAlias

import numpy as np

from tflower.dialect.types import COMPLEX, INTEGERS, UNSIGNED
from tflower.kernels.tensors import Array, numpy_dtype

Bounds: TypeAlias = tuple[float, float]

DTYPES = (
    *["f32"] * 8,
    *["f64"] * 3,
    *["i32"] * 3,
    *["complex<f32>"] * 2,
    *("f16", "bf16", "i64", "i1", "ui8", "i8", "complex<f64>", "ui32"),
)
"""Each as often as it should come up."""
RARE_DTYPES = ("i16", "ui16", "ui64", "string")
FILLINGS = (1, 0, 1, 0, -1, 2, 6, 0.5, 3, -0.5, -2)
"""The constants that rules look for."""

_ROUND = (0, 0, 1, -1, 2, 6, 0.5, -0.5, 1.5, 2.5, -2.5, -3, 7)
_SPECIAL = (np.nan, np.inf, -np.inf, 0.0, -0.0)
_WORDS = (b"", b"a", b"b", b"tensor")


class Flavour(Enum):
    POSITIVE = "positive"
    SIGNED = "signed"
    ROUND = "zeros, ties and corners"
    SPECIAL = "NaN, infinities, signed zeros and the ends of an integer's range"


def filled(shape: tuple[int, ...], dtype: str, number: float) -> Array:
    if dtype == "string":
        return np.full(shape, b"a" * bool(number), object)
    return np.full(shape, abs(number) if dtype in UNSIGNED else number).astype(numpy_dtype(dtype))


def elements(
    seed: float, shape: tuple[int, ...], dtype: str, flavour: Flavour, bounds: Bounds | None
) -> Array:
    """`bounds` are those of the op's domain, and come before the flavour."""
    generator = np.random.default_rng(int(seed * 2**32))
    if dtype == "string":
        return np.array(np.array(_WORDS, object)[generator.integers(4, size=shape)], object)
    if dtype == "i1":
        return np.asarray(generator.random(shape) < 0.5)
    if dtype in INTEGERS:
        return _integers(generator, shape, dtype, flavour, bounds)
    drawn = np.empty(shape, numpy_dtype(dtype))
    if dtype in COMPLEX:
        drawn.real, drawn.imag = (_reals(generator, shape, flavour, bounds) for _ in range(2))
    else:
        drawn[...] = _reals(generator, shape, flavour, bounds)
    return drawn


def _reals(
    generator: np.random.Generator, shape: tuple[int, ...], flavour: Flavour, bounds: Bounds | None
) -> Array:
    usual = (0.1, 2.0) if flavour is Flavour.POSITIVE else (-2.0, 2.0)
    drawn = np.asarray(generator.uniform(*(bounds or usual), shape))
    if flavour is Flavour.ROUND:
        low, high = bounds or (-np.inf, np.inf)
        if corners := [number for number in _ROUND if low <= number <= high]:
            return np.asarray(generator.choice(corners, shape))
    if flavour is Flavour.SPECIAL and bounds is None:
        return np.where(generator.random(shape) < 0.6, generator.choice(_SPECIAL, shape), drawn)
    return drawn


def _integers(
    generator: np.random.Generator,
    shape: tuple[int, ...],
    dtype: str,
    flavour: Flavour,
    bounds: Bounds | None,
) -> Array:
    low, high = bounds or {Flavour.POSITIVE: (1, 7), Flavour.ROUND: (-1, 2)}.get(flavour, (-7, 7))
    low = max(low, 0) if dtype in UNSIGNED else low
    drawn = np.asarray(generator.integers(int(low), int(high) + 1, shape), numpy_dtype(dtype))
    if flavour is Flavour.SPECIAL and bounds is None:
        limits = np.iinfo(drawn.dtype)
        ends = generator.choice(np.array([limits.min, limits.max], drawn.dtype), shape)
        return np.where(generator.random(shape) < 0.3, ends, drawn)
    return drawn
