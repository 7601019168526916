"""Whether two runs gave the same values: bit for bit, or up to rounding."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from tflower.check.numerics.floats import FORMATS, format_of, magnitudes
from tflower.dialect.types import COMPLEX
from tflower.kernels.precision import in_double
from tflower.kernels.tensors import Array, dtype_name, spec_of_array

Values: TypeAlias = Mapping[str, Array]
WrongElements: TypeAlias = Callable[[str, Array, Array], Array]
"""From a key, and its old and new floats, to the elements that differ by more than rounding."""

_COMPLEX_SLIP = 8
_MAX_SHOWN = 24


class Difference(NamedTuple):
    key: str
    expected: Array | None
    actual: Array | None
    wrong: Array | None = None
    """Which elements differ; None where the types do."""
    cause: str = ""

    def __str__(self) -> str:
        return f"{self._values()}; {self.cause}" if self.cause else self._values()

    def _values(self) -> str:
        key, expected, actual, wrong, _ = self
        key = key if key.isprintable() else ascii(key)
        if expected is None or actual is None or wrong is None:
            was, now = ("missing" if x is None else spec_of_array(x) for x in (expected, actual))
            return f"{key} was {was}, and is now {now}"
        if expected.size <= _MAX_SHOWN:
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


def _unequal(expected: Array, actual: Array) -> Array:
    """All NaNs are alike, and the two zeros are not."""
    dtype = dtype_name(expected.dtype)
    if dtype in COMPLEX:
        # NumPy fuses the steps of a complex product in some of its loops and not in others.
        slip = np.abs(expected - actual) / np.abs(expected)
        slipped = (slip > 0) & (slip < _COMPLEX_SLIP * np.finfo(expected.dtype).eps)
        unequal = _unequal(expected.real, actual.real) | _unequal(expected.imag, actual.imag)
        return np.asarray(unequal & ~slipped)
    if dtype not in FORMATS and not dtype.startswith("f8"):
        return np.asarray(expected != actual)
    old, new = in_double(expected), in_double(actual)
    same = (old == new) & (np.signbit(old) == np.signbit(new))
    return np.asarray(~(same | (np.isnan(old) & np.isnan(new))))


def far_apart(key: str, expected: Array, actual: Array) -> Array:
    """A rough test, for values that cannot be computed again. `rounding.py` has the full one."""
    old, new = in_double(expected), in_double(actual)
    scale = np.abs(old) + magnitudes([old]).max(initial=0)
    tolerance = FORMATS[dtype_name(expected.dtype)].tolerance
    return np.asarray(np.isfinite(old) & ~(np.abs(new - old) <= tolerance * scale))


def first_difference(
    expected: Values, actual: Values, wrong_floats: WrongElements | None = None
) -> Difference | None:
    """Without `wrong_floats`, floats too have to agree bit for bit."""
    for key, old in expected.items():
        new = actual.get(key)
        if new is None or new.shape != old.shape or new.dtype != old.dtype:
            return Difference(key, old, new)
        if old.dtype != object and old.tobytes() == new.tobytes():
            continue
        with np.errstate(all="ignore"):
            if wrong_floats and format_of(old.dtype):
                wrong = wrong_floats(key, old, new)
            else:
                wrong = _unequal(old, new)
        if wrong.any():
            return Difference(key, old, new, np.asarray(wrong))
    return None


def is_telling(value: Array, exact: bool) -> bool:
    """Whether a comparison with this value could fail in an element."""
    return bool(value.size and (exact or not format_of(value.dtype) or np.isfinite(value).any()))
