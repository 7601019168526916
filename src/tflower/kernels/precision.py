"""Half-precision kernels compute in f32 and round once, at the end."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from tflower.kernels.tensors import Array

FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}


def is_half(x: Array) -> bool:
    return x.dtype.itemsize == 2 and x.dtype.kind not in "iu"


def is_integer(x: Array) -> bool:
    return x.dtype.kind in "iu"


def widen(x: Array) -> Array:
    return x.astype(np.float32) if is_half(x) else x


def widened(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, run on widened operands. Its results get the dtype of the first operand."""

    @wraps(function)
    def rounded(*operands: Array, **attrs: Any) -> Any:
        dtype = operands[0].dtype
        returned = function(*map(widen, operands), **attrs)
        if isinstance(returned, tuple):
            return tuple(np.asarray(result).astype(dtype, copy=False) for result in returned)
        return np.asarray(returned).astype(dtype, copy=False)

    return rounded


def round_half_away(x: Array) -> Array:
    """Ties go away from zero, as in C's `round`."""
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def finite_range(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The lowest and the highest finite value."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    import ml_dtypes

    limits = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    return limits.min, limits.max


def full_range(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The identities of maximum and minimum."""
    return finite_range(dtype) if dtype.kind in "iu" else (-np.inf, np.inf)


def in_double(x: Array) -> Array:
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)
