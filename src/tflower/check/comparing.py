"""Whether two runs gave the same values: bit for bit, or up to rounding."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from tflower.dialect.types import COMPLEX
from tflower.kernels.tensors import Array, dtype_name, spec_of_array

Values: TypeAlias = Mapping[str, Array]

TOLERANCES = {"f16": 8e-3, "bf16": 6e-2, "f32": 2e-5, "f64": 1e-10}
"""Of an element, as a part of its size plus that of its tensor's largest element."""
TOLERANCES |= {f"complex<{part}>": TOLERANCES[part] for part in ("f32", "f64")}
_WORSE_ROUNDING = 8
"""How many times further from the float64 result a new value may be than the old one was."""
_COMPLEX_SLIP = 8
_MOST_SHOWN = 24


class Difference(NamedTuple):
    key: str
    expected: Array | None
    actual: Array | None
    wrong: Array | None = None
    """Which elements differ; None where the types do."""

    def __str__(self) -> str:
        key, expected, actual, wrong = self
        key = key if key.isprintable() else ascii(key)
        if expected is None or actual is None or wrong is None:
            was, now = ("missing" if x is None else spec_of_array(x) for x in (expected, actual))
            return f"{key} was {was}, and is now {now}"
        if expected.size <= _MOST_SHOWN:
            return f"{key} was {show(expected)}, and is now {show(actual)}"
        at = tuple(np.argwhere(wrong)[0].tolist())
        return (
            f"{key} differs in {wrong.sum()} of {wrong.size} elements: "
            f"at {list(at)} it was {expected[at]!s}, and is now {actual[at]!s}"
        )


def show(array: Array) -> str:
    """On one line, with the digits that tell each element from its neighbours."""
    if array.ndim == 0:
        return str(array[()])
    return f"[{', '.join(show(array[index, ...]) for index in range(len(array)))}]"


def _wide(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _unequal(expected: Array, actual: Array) -> Array:
    """All NaNs are alike, and the two zeros are not."""
    dtype = dtype_name(expected.dtype)
    if dtype in COMPLEX:
        # NumPy fuses the steps of a complex product in some of its loops and not in others.
        slip = np.abs(expected - actual) / np.abs(expected)
        slipped = (slip > 0) & (slip < _COMPLEX_SLIP * np.finfo(expected.dtype).eps)
        unequal = _unequal(expected.real, actual.real) | _unequal(expected.imag, actual.imag)
        return np.asarray(unequal & ~slipped)
    if dtype not in TOLERANCES and not dtype.startswith("f8"):
        return np.asarray(expected != actual)
    old, new = _wide(expected), _wide(actual)
    same = (old == new) & (np.signbit(old) == np.signbit(new))
    return np.asarray(~(same | (np.isnan(old) & np.isnan(new))))


def _far_apart(expected: Array, actual: Array, tolerance: float, slack: Array | float = 0) -> Array:
    """Nothing is asked of an element that was NaN or infinite."""
    old, new = _wide(expected), _wide(actual)
    finite = np.isfinite(old)
    scale = np.abs(old) + np.abs(old[finite]).max(initial=0)
    return np.asarray(finite & ~(np.abs(new - old) <= tolerance * scale + slack))


def first_difference(
    expected: Values,
    actual: Values,
    exact: bool,
    in_float64: Callable[[], tuple[Values, Values]] = lambda: ({}, {}),
    least_scale: float = 0,
) -> Difference | None:
    """`in_float64` gives what the two programs compute in float64, as far as they can.

    It settles whether a difference above the tolerance comes from rounding alone.
    `least_scale` is added to the size of each element, for sums that cancel to zero.
    """
    wide: tuple[Values, Values] | None = None
    for key, old in expected.items():
        new = actual.get(key)
        if new is None or new.shape != old.shape or new.dtype != old.dtype:
            return Difference(key, old, new)
        if old.dtype != object and old.tobytes() == new.tobytes():
            continue
        tolerance = None if exact else TOLERANCES.get(dtype_name(old.dtype))
        with np.errstate(all="ignore"):
            if tolerance is None:
                wrong = _unequal(old, new)
            else:
                wrong = _far_apart(old, new, tolerance, tolerance * least_scale)
            if tolerance is not None and wrong.any():
                wide = wide or in_float64()
                wrong = wrong & _beyond_rounding(old, new, tolerance, *(w.get(key) for w in wide))
        if wrong.any():
            return Difference(key, old, new, np.asarray(wrong))
    return None


def _beyond_rounding(
    old: Array, new: Array, tolerance: float, wide_old: Array | None, wide_new: Array | None
) -> Array:
    wrong = np.ones(old.shape, bool)
    if wide_old is not None and wide_old.shape == old.shape:
        errors = np.abs(_wide(old) - wide_old)
        slack = _WORSE_ROUNDING * errors[np.isfinite(errors)].max(initial=0)
        wrong &= _far_apart(wide_old, new, tolerance, slack)
        if wide_new is not None and wide_new.shape == old.shape:
            wrong &= _far_apart(wide_old, wide_new, tolerance)
    return wrong


def is_telling(values: Values, exact: bool) -> bool:
    """Whether a comparison with these values could fail in an element."""
    return any(
        value.size
        and (exact or dtype_name(value.dtype) not in TOLERANCES or np.isfinite(value).any())
        for value in values.values()
    )
