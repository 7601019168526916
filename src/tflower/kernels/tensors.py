"""NumPy arrays as the values of tensors: dtypes, and constants to and from arrays."""

from __future__ import annotations

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tflower.dialect.dense import DenseAttr
from tflower.dialect.types import Spec

Array: TypeAlias = NDArray[Any]
"""Strings are arrays of dtype `object` that hold `bytes`."""

_NUMPY_NAMES = {
    "i1": "bool",
    "string": "object",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_ML_DTYPES = {"bf16": "bfloat16", "f8E4M3FN": "float8_e4m3fn", "f8E5M2": "float8_e5m2"}
_MLIR_NAMES = {numpy: mlir for mlir, numpy in (_NUMPY_NAMES | _ML_DTYPES).items()}


def has_numpy_dtype(dtype: str) -> bool:
    return dtype in _NUMPY_NAMES or dtype in _ML_DTYPES


@cache
def numpy_dtype(dtype: str) -> np.dtype[Any]:
    if dtype in _ML_DTYPES:
        import ml_dtypes

        scalar: type[np.generic] = getattr(ml_dtypes, _ML_DTYPES[dtype])
        return np.dtype(scalar)
    return np.dtype(_NUMPY_NAMES[dtype])


@cache
def dtype_name(dtype: np.dtype[Any]) -> str:
    """The MLIR spelling of a NumPy dtype, or NumPy's own where TensorFlow has none."""
    return _MLIR_NAMES.get(dtype.name, dtype.name)


def spec_of_array(array: Array) -> Spec:
    return Spec(dtype_name(array.dtype), array.shape)


def zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """The zero of strings is the empty string."""
    return np.full(shape, b"", object) if dtype.kind == "O" else np.zeros(shape, dtype)


class Scratch(np.ndarray[Any, Any]):
    """An operand that nothing else holds, so that a kernel may make its result of it."""


def writable(x: Array) -> Array:
    """A copy, unless `x` is a `Scratch`."""
    return x.view(np.ndarray) if isinstance(x, Scratch) else x.copy()


def to_array(constant: DenseAttr) -> Array:
    """A read-only array. That of a splat takes the memory of one element."""
    spec, storage = constant.data
    shape = spec.static_shape or ()
    if isinstance(storage, tuple):
        flat = np.array(storage, dtype=object)
    else:
        flat = np.frombuffer(storage, numpy_dtype(spec.dtype))
    return np.broadcast_to(flat.reshape(()), shape) if flat.size == 1 else flat.reshape(shape)


def to_constant(array: Array) -> DenseAttr:
    spec = spec_of_array(array)
    if array.size and not any(array.strides):
        array = array.flat[:1]
    storage = tuple(array.flat) if spec.dtype == "string" else array.tobytes()
    return DenseAttr.from_storage(spec, storage)
