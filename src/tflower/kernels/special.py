"""Special functions, from SciPy, which is imported only when one of them runs."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from tflower.kernels.checks import require_same_shapes
from tflower.kernels.precision import widened
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array

_SCIPY_NAMES = {
    "Erf": "erf",
    "Erfc": "erfc",
    "Erfinv": "erfinv",
    "Ndtri": "ndtri",
    "Digamma": "digamma",
    "Zeta": "zeta",
    "Dawsn": "dawsn",
    "Expint": "expi",
    "Spence": "spence",
    **{
        f"Bessel{name.capitalize()}": name
        for name in ("i0", "i0e", "i1", "i1e", "j0", "j1", "k0", "k0e", "k1", "k1e", "y0", "y1")
    },
}


def _scipy() -> Any:
    return import_module("scipy.special")


def _from_scipy(op_name: str, scipy_name: str) -> None:
    @kernel(op_name)
    @widened
    def special(*operands: Array) -> Any:
        return getattr(_scipy(), scipy_name)(*operands)


for _op_name, _scipy_name in _SCIPY_NAMES.items():
    _from_scipy(_op_name, _scipy_name)


@kernel("Lgamma")
@widened
def log_gamma(x: Array) -> Array:
    return np.where(np.isinf(x), np.inf, _scipy().gammaln(x))  # SciPy keeps the sign of infinity


@kernel("Igamma")
@widened
def lower_gamma(a: Array, x: Array) -> Array:
    return np.where(x == 0, 0, np.where(a > 0, _scipy().gammainc(a, x), np.nan))


@kernel("Igammac")
@widened
def upper_gamma(a: Array, x: Array) -> Array:
    return np.where(a > 0, _scipy().gammaincc(a, x), np.nan)


@kernel("Betainc")
@widened
def incomplete_beta(a: Array, b: Array, x: Array) -> Array:
    require_same_shapes(*(operand for operand in (a, b, x) if operand.ndim))
    return np.where((a == 0) & (b > 0) & (x == 0), 1, _scipy().betainc(a, b, x))


@kernel("Polygamma")
@widened
def polygamma(n: Array, x: Array) -> Array:
    return np.where(n == np.floor(n), _scipy().polygamma(n, x), np.nan)


@kernel("FresnelSin")
@widened
def fresnel_sin(x: Array) -> Any:
    return _scipy().fresnel(x)[0]


@kernel("FresnelCos")
@widened
def fresnel_cos(x: Array) -> Any:
    return _scipy().fresnel(x)[1]
