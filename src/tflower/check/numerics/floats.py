"""The precision and range of each type of float."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tflower.kernels.precision import in_double
from tflower.kernels.tensors import Array, dtype_name


class Format(NamedTuple):
    epsilon: float
    """The gap between 1 and the next number."""
    smallest: float
    """The smallest normal number."""
    largest: float
    tolerance: float
    """A relative error up to this is taken for rounding, without a closer look."""


FORMATS = {
    "f16": Format(2.0**-10, 2.0**-14, 65504.0, 8e-3),
    "bf16": Format(2.0**-7, 2.0**-126, 3.38e38, 6e-2),
    "f32": Format(2.0**-23, 2.0**-126, 3.4e38, 2e-5),
    "f64": Format(2.0**-52, 2.0**-1022, 1.79e308, 1e-10),
}
FORMATS |= {f"complex<{part}>": FORMATS[part] for part in ("f32", "f64")}


@cache
def format_of(dtype: np.dtype[Any]) -> Format | None:
    """None for a type whose values have to agree exactly."""
    return FORMATS.get(dtype_name(dtype))


def float_arrays(values: Iterable[Any]) -> list[Array]:
    return [x for x in values if isinstance(x, np.ndarray) and format_of(x.dtype)]


def magnitudes(arrays: Iterable[Array]) -> Array:
    """Those of all finite elements but the zeros, as one vector."""
    sizes = np.concatenate([np.zeros(0), *(np.abs(in_double(x)).ravel() for x in arrays)])
    return np.asarray(sizes[np.isfinite(sizes) & (sizes > 0)])


def is_round(array: Array) -> Array:
    """Which elements, like 6 and 2.5, need at most half of the digits of their type."""
    wide, epsilon = in_double(array), FORMATS[dtype_name(array.dtype)].epsilon
    step = 2.0 ** (int(np.log2(epsilon)) // 2)
    real, imag = (np.frexp(part)[0] % step == 0 for part in (wide.real, wide.imag))
    return np.asarray(real & imag)
