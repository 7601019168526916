"""The `examples=` of a rule, a gradient or a composite: their mistakes, and their operands."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from tflower.check.drawing.choices import Unfit
from tflower.dialect.errors import suggestion
from tflower.dialect.types import COMPLEX, INTEGERS
from tflower.kernels.tensors import Array, numpy_dtype

_MAX_ELEMENTS = 1 << 24


def example_fault(
    example: object, operands: Mapping[str, bool], attrs: Collection[str]
) -> str | None:
    """What is wrong with an example. `operands` tells of each whether it is a list."""
    if not isinstance(example, Mapping):
        return f"is {example!r}, and not a dictionary such as {{'x': (2, 3)}}"
    known = [*operands, *attrs]
    for name, given in example.items():
        if name not in known:
            hint = suggestion(str(name), known) or f"; the names are {', '.join(known)}"
            return f"has the unknown name '{name}'{hint}"
        if name not in operands:
            continue
        if operands[name] and not isinstance(given, list):
            return f"needs a list for '{name}', with a shape or a value for each member"
        for member in given if operands[name] else [given]:
            if fault := _operand_fault(member):
                return f"has {member!r} for '{name}', which {fault}"
    return None


def _operand_fault(given: Any) -> str | None:
    if isinstance(given, tuple):
        if not all(isinstance(size, int | np.integer) and size >= 0 for size in given):
            return "is not a shape; write the value of an operand as a list"
        return "is too large" if np.prod(given, dtype=float) > _MAX_ELEMENTS else None
    try:
        array = np.asarray(given)
    except ValueError:
        return "has rows of different lengths"
    is_value = array.dtype.kind not in "OU" or all(isinstance(x, bytes) for x in array.flat)
    return None if is_value else "is neither a shape (a tuple) nor a number, a list or an array"


def example_value(given: Any, dtype: str) -> Array:
    """Raises `Unfit` if the dtype cannot hold it."""
    try:
        with np.errstate(all="ignore"):
            if dtype == "string":
                return np.asarray(np.asarray(given, bytes), object)
            source = np.asarray(given)
            drops_parts = source.dtype.kind == "c" and dtype not in COMPLEX
            value = None if drops_parts else source.astype(numpy_dtype(dtype))
    except (TypeError, ValueError):
        value = None
    if value is None or (dtype in INTEGERS | {"i1"} and not np.array_equal(value, source)):
        raise Unfit(f"{given!r} is not a value of {dtype}")
    return value
