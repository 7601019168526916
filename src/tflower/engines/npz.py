"""Tensors to and from `.npz` files, without pickles, and the check of one against a type."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from tokenize import TokenError
from typing import IO, Any, TypeAlias

import numpy as np

from tflower.dialect.errors import TflowerError
from tflower.dialect.types import FLOATS, Spec, converts, shapes_compatible
from tflower.engines.errors import CannotRunError
from tflower.kernels.tensors import Array, dtype_name, has_numpy_dtype, numpy_dtype
from tflower.text.files import replacing

_SIZED_STRING_FIELDS = ("length", "bytes")
_DAMAGE = (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error)

_Reader: TypeAlias = Callable[[IO[bytes]], Array]


def load_npz(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The arrays of a file by key. Strings become `bytes` objects."""
    return _load(path, _read_array)


def load_npz_shapes(path: str | os.PathLike[str]) -> dict[str, Array]:
    """Zeros of the shapes and dtypes that a file's arrays have. They take no memory."""
    return _load(path, _read_header)


def _load(path: str | os.PathLike[str], read: _Reader) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                name.removesuffix(".npy"): _read_member(archive, name, read)
                for name in archive.namelist()
            }
    except OSError as error:
        raise TflowerError(f"cannot read '{path}': {error.strerror or error}") from error
    except (*_DAMAGE, RuntimeError) as error:
        cause = "is not an .npz file, or is cut short; write one with numpy.savez"
        raise TflowerError(f"'{path}' {cause}") from error


def _read_array(stream: IO[bytes]) -> Array:
    return _decoded(np.lib.format.read_array(stream, allow_pickle=False))


def _read_header(stream: IO[bytes]) -> Array:
    npy = np.lib.format
    is_first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    if dtype.hasobject:
        raise ValueError("it needs allow_pickle")
    return np.broadcast_to(_decoded(np.zeros((), dtype)), shape)


def _read_member(archive: zipfile.ZipFile, name: str, read: _Reader) -> Array:
    try:
        with archive.open(name) as member:
            return read(member)
    except (*_DAMAGE, MemoryError, OverflowError) as error:
        cause = f"cannot be read as an array: {error}"
        if "allow_pickle" in str(error):
            cause = "is a pickled array, which is never loaded; save numbers, or strings as 'S'"
        key = name.removesuffix(".npy")
        raise TflowerError(f"'{key}' in '{archive.filename}' {cause}") from error


def _decoded(array: Array) -> Array:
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


def _encoded(array: Array) -> Array:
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


def save_npz(path: str | os.PathLike[str], values: Mapping[str, Array]) -> None:
    """Write all of a file or none of it. The same values give the same bytes.

    Only one value is held at a time, so `values` may read them lazily.
    """
    with replacing(path, seekable=True) as stream, zipfile.ZipFile(stream, "w") as archive:
        for key in values:
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, _encoded(values[key]), allow_pickle=False)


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
    problem = f"the input '{key}' is {describe_array(array)}, but {expected} was expected"
    if not shapes_compatible(found.shape, expected.shape):
        raise TflowerError(problem)
    if found.dtype == expected.dtype:
        return array
    if not converts(found.dtype, expected.dtype):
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
        array = _decoded(np.from_dlpack(value) if only_dlpack else np.asarray(value))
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
