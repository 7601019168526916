"""Tensors to and from `.npz` files, without pickles."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from tokenize import TokenError
from typing import IO, TypeAlias

import numpy as np

from tflower.dialect.errors import TflowerError
from tflower.engines.arrays import decoded, encoded
from tflower.kernels.tensors import Array
from tflower.text.files import replacing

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
    return decoded(np.lib.format.read_array(stream, allow_pickle=False))


def _read_header(stream: IO[bytes]) -> Array:
    npy = np.lib.format
    is_first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    if dtype.hasobject:
        raise ValueError("it needs allow_pickle")
    return np.broadcast_to(decoded(np.zeros((), dtype)), shape)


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


def save_npz(path: str | os.PathLike[str], values: Mapping[str, Array]) -> None:
    """Write all of a file or none of it. The same values give the same bytes.

    Only one value is held at a time, so `values` may read them lazily.
    """
    with replacing(path, seekable=True) as stream, zipfile.ZipFile(stream, "w") as archive:
        for key in values:
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, encoded(values[key]), allow_pickle=False)
