"""Tensors from the arrays and Python values that users give, and as NumPy can save them."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.dialect.errors import TflowerError
from tflower.dialect.types import FLOATS, Spec, converts, shapes_compatible
from tflower.engines.errors import CannotRunError
from tflower.kernels.tensors import Array, dtype_name, has_numpy_dtype, numpy_dtype

_SIZED_STRING_FIELDS = ("length", "bytes")


def decoded(array: Array) -> Array:
    if array.dtype.names == _SIZED_STRING_FIELDS:
        strings = [text.ljust(length, b"\0") for length, text in array.ravel().tolist()]
        return np.array(strings, object).reshape(array.shape)
    if array.dtype.kind == "U":
        array = np.asarray(np.char.encode(array, "utf-8", "surrogatepass"))
    if array.dtype.kind == "S":
        return array.astype(object)
    if array.dtype == np.dtype("V2"):  # how NumPy saves bfloat16
        return array.view(numpy_dtype("bf16"))
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def encoded(array: Array) -> Array:
    if dtype_name(array.dtype).startswith("f8"):
        return array.view("V1")
    if array.dtype != object:
        return array
    padded = array.astype("S")
    if not any(text.endswith(b"\0") for text in array.flat):
        return padded
    # NumPy's strings drop trailing zero bytes.
    length, data = _SIZED_STRING_FIELDS
    sized = np.empty(array.shape, [(length, np.int64), (data, padded.dtype)])
    sized[length] = np.reshape([len(text) for text in array.flat], array.shape)
    sized[data] = padded
    return sized


def conform(key: str, value: Any, expected: Spec | None) -> Array:
    """An input as the expected type. Python's numbers and NumPy's default dtypes are converted."""
    if expected is not None and not has_numpy_dtype(expected.dtype):
        raise CannotRunError(f"the input '{key}' has type {expected}, which no array can hold")
    try:
        array = _as_array(value, None if expected is None else numpy_dtype(expected.dtype))
    except (ValueError, TypeError, OverflowError) as error:
        raise TflowerError(f"the input '{key}' is not a tensor: {error}") from error
    found = Spec(dtype_name(array.dtype), array.shape)
    if expected is None:
        if not has_numpy_dtype(found.dtype):
            raise TflowerError(f"the input '{key}' is {array.dtype}, which no tensor can hold")
        return array
    fits = shapes_compatible(found.shape, expected.shape)
    if fits and found.dtype == expected.dtype:
        return array
    problem = f"the input '{key}' is {describe_array(array)}, but {expected} was expected"
    if not fits or not converts(found.dtype, expected.dtype):
        raise TflowerError(problem)
    return _converted(array, expected.dtype, problem)


def describe_array(array: Array) -> str:
    return f"{'string' if array.dtype == object else array.dtype.name} with shape {array.shape}"


def _converted(array: Array, dtype: str, problem: str) -> Array:
    """A float may be rounded, but no number may overflow or lose its fraction."""
    if array.size > 1 and not any(array.strides):
        return np.broadcast_to(_converted(array.flat[:1], dtype, problem), array.shape)
    with np.errstate(all="ignore"):
        new = array.astype(numpy_dtype(dtype))
        if dtype in FLOATS or new.dtype.kind == "c":
            lost = np.isfinite(array) != np.isfinite(new)
        else:
            lost = new != array
    if lost.any():
        raise TflowerError(f"{problem}, which cannot hold its element {array[lost].flat[0]}")
    return new


def _as_array(value: Any, dtype: np.dtype[Any] | None) -> Array:
    # NumPy's own protocol comes first, since its DLPack knows no bf16.
    only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
    try:
        array = decoded(np.from_dlpack(value) if only_dlpack else np.asarray(value))
    except (BufferError, RuntimeError) as error:  # on another device, say
        raise TypeError(error) from error
    if array.dtype == object:
        texts = [text.encode() if isinstance(text, str) else text for text in array.flat]
        if not all(isinstance(text, bytes) for text in texts):
            raise TypeError("it holds objects other than strings")
        return np.array(texts, object).reshape(array.shape)
    if dtype is None or dtype == array.dtype:
        return array
    if array.dtype == np.dtype("V1") and dtype_name(dtype).startswith("f8"):
        return array.view(dtype)
    is_python = isinstance(value, int | float | complex | list | tuple)
    fitting = {"b": "b", "i": "i", "u": "i", "f": "if", "V": "if", "c": "ifc"}.get(dtype.kind, "")
    if is_python and not isinstance(value, np.generic) and array.dtype.kind in fitting:
        return np.array(value, dtype)
    return array
