"""Special functions, from SciPy, which is imported only when one of them runs."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from tflower.kernels.checks import check_same_shapes
from tflower.kernels.elementwise import widened_kernel
from tflower.kernels.precision import widened
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array

_SCIPY_NAMES = {
    "Erf": "erf",
    "Erfc": "erfc",
    "Erfinv": "erfinv",
    "Ndtri": "ndtri",
    "Dawsn": "dawsn",
    "Spence": "spence",
    "BesselI0": "i0",
    "BesselI0e": "i0e",
    "BesselI1": "i1",
    "BesselI1e": "i1e",
    "BesselJ0": "j0",
    "BesselJ1": "j1",
}
_FOR_POSITIVE_NUMBERS = {
    "BesselK0": "k0",
    "BesselK0e": "k0e",
    "BesselK1": "k1",
    "BesselK1e": "k1e",
    "BesselY0": "y0",
}
"""Below zero, these have the infinity that they have at zero."""
_SERIES_LIMIT, _SERIES_TERMS = 2, 30
_INTEGRAL_STEP = 1 / 16


def _scipy() -> Any:
    return import_module("scipy.special")


@kernel(*_SCIPY_NAMES)
@widened
def as_in_scipy(x: Array, *, op_name: str) -> Any:
    return getattr(_scipy(), _SCIPY_NAMES[op_name])(x)


@kernel(*_FOR_POSITIVE_NUMBERS)
@widened
def for_positive_numbers(x: Array, *, op_name: str) -> Any:
    return getattr(_scipy(), _FOR_POSITIVE_NUMBERS[op_name])(np.maximum(x, 0.0))


widened_kernel("Expint", lambda x: np.where((x < 0) | np.isinf(x), np.nan, _scipy().expi(x)))
# SciPy keeps the sign of infinity.
widened_kernel("Lgamma", lambda x: np.where(np.isinf(x), np.inf, _scipy().gammaln(x)))
widened_kernel("Igammac", lambda a, x: np.where(a > 0, _scipy().gammaincc(a, x), np.nan))


@kernel("Igamma")
@widened
def lower_gamma(a: Array, x: Array) -> Array:
    return np.where(x == 0, 0, np.where(a > 0, _scipy().gammainc(a, x), np.nan))


@kernel("BesselY1")
@widened
def bessel_y1(x: Array) -> Array:
    at_zero = -np.inf if x.dtype == np.float64 else np.nan
    return np.select([x < 0, x == 0], [-np.inf, at_zero], _scipy().y1(x))


@kernel("Digamma")
@widened
def digamma(x: Array) -> Array:
    return np.where(x == 0, -np.inf, _scipy().digamma(x))  # for either zero


@kernel("Zeta")
@widened
def zeta(x: Array, q: Array) -> Array:
    """At a pole in `q`, the limits from both sides agree only for an even `x`."""
    is_pole = (q <= 0) & (q == np.floor(q))
    is_even = x / 2 == np.floor(x / 2)
    return np.select(
        [x == 1, is_pole & ~is_even, (x == np.inf) & (q > 0)],
        [np.inf, np.nan, q**-x],
        _scipy().zeta(x, q),
    )


@kernel("Betainc")
@widened
def incomplete_beta(a: Array, b: Array, x: Array) -> Array:
    check_same_shapes(*(operand for operand in (a, b, x) if operand.ndim))
    is_invalid = (a < 0) | (b < 0) | (x < 0) | (x > 1) | ((a == 0) & (b == 0))
    return np.select(
        [is_invalid, a == 0, (b == 0) | (x == 0), x == 1, np.isinf(a) | np.isinf(b)],
        [np.nan, 1, 0, 1, np.nan],
        _scipy().betainc(a, b, x),
    )


@kernel("Polygamma")
@widened
def polygamma(n: Array, x: Array) -> Array:
    derivative = (-1) ** (n + 1) * _scipy().gamma(n + 1) * zeta(n + 1, x)
    at_order_zero = np.where(x == 0, np.nan, digamma(x))
    return np.select([n != np.floor(n), n == 0], [np.nan, at_order_zero], derivative)


@kernel("FresnelSin", "FresnelCos")
@widened
def fresnel(x: Array, *, op_name: str) -> Any:
    # SciPy squares its operand, which may overflow long after the limit is reached.
    sine, cosine = _scipy().fresnel(np.clip(x, -1e18, 1e18))
    return sine if op_name == "FresnelSin" else cosine


def _slope_by_series(a: Array, x: Array) -> Array:
    """From the power series of the lower incomplete gamma function, term by term."""
    term, factor = np.ones_like(x), _scipy().digamma(a + 1) - np.log(x)
    total = factor
    for n in range(1, _SERIES_TERMS):
        term, factor = term * x / (a + n), factor + 1 / (a + n)
        total = total + term * factor
    return np.asarray(x / a * total)


def _slope_by_integral(a: Array, x: Array) -> Array:
    """Over the nearer tail, by the logarithm of the variable, with a double exponential rule."""
    side, scale = np.where(x > a, 1, -1), 1 / np.maximum(np.abs(x - a), np.sqrt(x))
    offset, total = side * (np.log(x) - _scipy().digamma(a)), np.zeros_like(x)
    for t in np.arange(-4, 5, _INTEGRAL_STEP):
        s = scale * np.exp(t - np.exp(-t))
        density = np.exp(side * a * s - x * np.expm1(side * s))
        total += (s + offset) * density * s * (1 + np.exp(-t))
    return np.asarray(x * total * _INTEGRAL_STEP)


@kernel("RandomGammaGrad", "IgammaGradA")
def by_shape_parameter(given_a: Array, given_x: Array, *, op_name: str) -> Array:
    """How a quantile of the gamma distribution moves with `a`, or how the mass below `x` does."""
    a, x = np.broadcast_arrays(given_a.astype(np.float64), given_x.astype(np.float64))
    slope = np.where(x <= _SERIES_LIMIT, _slope_by_series(a, x), _slope_by_integral(a, x))
    if op_name == "IgammaGradA":
        slope = -slope * np.exp((a - 1) * np.log(x) - x - _scipy().gammaln(a))
    cases = [x == 0, ~((a > 0) & (x > 0)), np.isinf(a) | np.isinf(x)]
    return np.select(cases, [0, np.nan, 0], slope).astype(given_a.dtype)
