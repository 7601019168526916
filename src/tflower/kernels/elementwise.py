"""Kernels that work on each element, with broadcasting."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from tflower.dialect.types import PARTS
from tflower.kernels.checks import check, check_same_shapes, check_shape
from tflower.kernels.precision import FRACTION_BITS, is_half, is_integer, widen, widened
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, dtype_name, has_numpy_dtype, numpy_dtype, zeros

_AS_IN_NUMPY: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "AddV2": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Abs": np.abs,
    "Square": np.square,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Conj": np.conjugate,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
    "LogicalNot": np.logical_not,
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "Invert": np.invert,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "IsNan": np.isnan,
    "IsInf": np.isinf,
    "IsFinite": np.isfinite,
    "ComplexAbs": np.abs,
    "NextAfter": np.nextafter,
    "Real": np.real,
    "Imag": np.imag,
    "Angle": np.angle,
    "SelectV2": np.where,
}
_WIDENED: dict[str, Callable[..., Any]] = {
    "Sqrt": np.sqrt,
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": np.log1p,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Atan2": np.arctan2,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Floor": np.floor,
    "Ceil": np.ceil,
}


def widened_kernel(op_name: str, formula: Callable[..., Any]) -> None:
    kernel(op_name)(widened(formula))


for _name, _function in _AS_IN_NUMPY.items():
    kernel(_name)(_function)
for _name, _function in _WIDENED.items():
    widened_kernel(_name, _function)
widened_kernel("Rsqrt", lambda x: 1 / np.sqrt(x))
widened_kernel("DivNoNan", lambda x, y: np.where(y == 0, 0, x / y))
widened_kernel("Xdivy", lambda x, y: np.where(x == 0, 0, x / y))
widened_kernel("Xlogy", lambda x, y: np.where(x == 0, 0, x * np.log(y)))
widened_kernel("Xlog1py", lambda x, y: np.where(x == 0, 0, x * np.log1p(y)))


@kernel("AddN", "AccumulateNV2")
def add_n(terms: list[Array]) -> Array:
    check_same_shapes(*terms)
    return reduce(np.add, terms)


@kernel("SquaredDifference")
def squared_difference(x: Array, y: Array) -> Any:
    difference = x - y
    return difference * np.conjugate(difference)


@kernel("Round", "Rint")
def round_half_to_even(x: Array) -> Array:
    return x if is_integer(x) else np.rint(x)


@kernel("Sign")
@widened
def sign(x: Array) -> Any:
    return np.where(x == 0, 0, x / np.abs(x)) if x.dtype.kind == "c" else np.sign(x)


@kernel("Sigmoid")
@widened
def sigmoid(x: Array) -> Any:
    return np.where(x.real < 0, np.exp(x) / (1 + np.exp(x)), 1 / (1 + np.exp(-x)))


@kernel("Pow")
@widened
def power(x: Array, y: Array) -> Any:
    if is_integer(x):
        x, y = np.broadcast_arrays(x, y)
        check((y >= 0).all(), "an integer cannot be raised to a negative power")
    if x.dtype.kind == "c":
        return np.where((x == 0) & (y == 0), complex(np.nan, np.nan), np.power(x, y))
    return np.power(x, y)


def _check_divisor(x: Array, y: Array) -> None:
    if is_integer(y) and x.size:
        check(y.all(), "integer division by zero")


@kernel("Div", "RealDiv")
@widened
def divide(x: Array, y: Array) -> Any:
    _check_divisor(x, y)
    return (x - np.fmod(x, y)) // y if is_integer(x) else x / y


@kernel("Reciprocal", "Inv")
def reciprocal(x: Array) -> Any:
    return divide(np.ones((), x.dtype), x)


@kernel("TruncateDiv")
def truncate_divide(x: Array, y: Array) -> Any:
    check(x.dtype.kind != "c", "a complex quotient cannot be rounded")
    return divide(x, y) if is_integer(x) else np.trunc(divide(x, y))


@kernel("FloorDiv")
def floor_divide(x: Array, y: Array) -> Any:
    check(x.dtype.kind != "c", "a complex quotient cannot be rounded")
    _check_divisor(x, y)
    return x // y if is_integer(x) else np.floor(divide(x, y))


@kernel("Mod", "TruncateMod")
@widened
def truncate_modulo(x: Array, y: Array) -> Any:
    _check_divisor(x, y)
    return np.fmod(x, y)


@kernel("FloorMod")
@widened
def floor_modulo(x: Array, y: Array) -> Any:
    rest = truncate_modulo(x, y)
    return np.where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


@kernel("MulNoNan")
@widened
def multiply_no_nan(x: Array, y: Array) -> Array:
    return np.where(y == 0, 0, x * y)


def gradient_kernel(op_name: str, formula: Callable[[Array, Array], Any]) -> None:
    """Registers an op such as `TanhGrad`, whose two operands do not broadcast."""

    @kernel(op_name)
    @widened
    def gradient(first: Array, second: Array) -> Any:
        check_same_shapes(first, second)
        return formula(first, second)


def _scaled(slope: Array, dy: Array) -> Any:
    return multiply_no_nan(np.asarray(np.conjugate(slope)), dy)


# The first two neither conjugate `y` nor keep a gradient of 0 from becoming NaN; the others do.
gradient_kernel("TanhGrad", lambda y, dy: dy * (1 - y * y))
gradient_kernel("SigmoidGrad", lambda y, dy: dy * y * (1 - y))
gradient_kernel("SqrtGrad", lambda y, dy: _scaled(0.5 / y, dy))
gradient_kernel("RsqrtGrad", lambda y, dy: _scaled(-0.5 * y * y * y, dy))
for _name in ("ReciprocalGrad", "InvGrad"):
    gradient_kernel(_name, lambda y, dy: _scaled(-y * y, dy))


@kernel("LeftShift", "RightShift")
def shift(x: Array, y: Array, *, op_name: str) -> Any:
    count = np.clip(y, 0, 8 * y.dtype.itemsize - 1)
    return x << count if op_name == "LeftShift" else x >> count


@kernel("PopulationCount")
def population_count(x: Array) -> Any:
    return np.bitwise_count(x.astype(f"u{x.dtype.itemsize}"))


@kernel("Equal", "NotEqual")
def equality(x: Array, y: Array, *, op_name: str, incompatible_shape_error: bool) -> Any:
    sizes = zip(reversed(x.shape), reversed(y.shape), strict=False)
    if not incompatible_shape_error and any(a != b and 1 not in (a, b) for a, b in sizes):
        return np.bool_(op_name == "NotEqual")
    return np.equal(x, y) if op_name == "Equal" else np.not_equal(x, y)


@kernel("ApproximateEqual")
def approximate_equal(x: Array, y: Array, *, tolerance: float) -> Any:
    check_same_shapes(x, y)
    return np.abs(x - y) <= tolerance


@kernel("Select")
def select(condition: Array, then: Array, otherwise: Array) -> Array:
    check_same_shapes(then, otherwise)
    if condition.ndim == 1 and then.ndim > 1:  # picks whole rows
        check_shape(condition, then.shape[:1], "the condition")
        condition = condition.reshape(condition.shape + (1,) * (then.ndim - 1))
    elif condition.ndim:
        check_shape(condition, then.shape, "the condition")
    return np.where(condition, then, otherwise)


@kernel("ClipByValue")
def clip_by_value(x: Array, low: Array, high: Array) -> Any:
    for bound in (low, high):
        if bound.ndim:
            check_shape(bound, x.shape, "a bound that is no scalar")
    if x.dtype.kind == "c":
        parts = (clip_by_value(part(x), part(low), part(high)) for part in (np.real, np.imag))
        return make_complex(*parts)
    capped = np.where(x > high, high, x)  # a bound that is NaN is no bound
    return np.where(capped < low, low, capped)


@kernel("ZerosLike")
def zeros_like(x: Array) -> Array:
    return zeros(x.shape, x.dtype)


@kernel("OnesLike")
def ones_like(x: Array) -> Array:
    return np.ones(x.shape, x.dtype)


@kernel("Complex")
def make_complex(real: Array, imag: Array) -> Array:
    # Not `real + 1j * imag`, which turns an infinite imaginary part into a real NaN.
    result = np.empty(np.broadcast_shapes(real.shape, imag.shape), np.result_type(real, 1j))
    result.real, result.imag = real, imag
    return result


def _truncate_mantissa(x: Array, dtype: str) -> Array:
    """`x` without the low bits that `dtype` has no room for."""
    if x.dtype.kind == "c":
        return make_complex(_truncate_mantissa(x.real, dtype), _truncate_mantissa(x.imag, dtype))
    kept = FRACTION_BITS.get(PARTS.get(dtype, dtype), 64)
    dropped = FRACTION_BITS.get(dtype_name(x.dtype), 0) - kept
    if dropped <= 0:
        return x
    bits = np.asarray(x.view(f"u{x.dtype.itemsize}") >> dropped << dropped)
    return np.where(np.isnan(x), x, bits.view(x.dtype))


@kernel("Cast")
def cast(x: Array, *, DstT: str, Truncate: bool) -> Array:
    if DstT == dtype_name(x.dtype):
        return x
    castable = has_numpy_dtype(DstT) and DstT != "string" and x.dtype != object
    check(castable, f"cannot cast {dtype_name(x.dtype)} to {DstT}")
    dtype = numpy_dtype(DstT)
    if x.dtype.kind == "c" and dtype.kind != "c":
        x = x.real
    x = widen(_truncate_mantissa(x, DstT) if Truncate else x)
    if is_half(np.empty(0, dtype)):  # TensorFlow rounds to f32 first
        x = x.astype(np.float32)
    return x.astype(dtype)
