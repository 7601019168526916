"""Ops on each element. StableHLO does not broadcast by itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

from tflower.dialect.types import COMPLEX, FLOATS, HALVES, INTEGERS, UNSIGNED, Spec
from tflower.rewrite import tf
from tflower.rewrite.precision import widened
from tflower.rewrite.tensors import broadcast, cast, static_shape
from tflower.rewrite.values import Val
from tflower.rules.primitives.elementwise import PARTS
from tflower.rules.stablehlo.building import compared, hlo, lowering

_UNARY = {
    "Neg": "negate",
    "Sqrt": "sqrt",
    "Rsqrt": "rsqrt",
    "Exp": "exponential",
    "Expm1": "exponential_minus_one",
    "Log": "log",
    "Log1p": "log_plus_one",
    "Sin": "sine",
    "Cos": "cosine",
    "Tan": "tan",
    "Tanh": "tanh",
    "Sigmoid": "logistic",
    "Floor": "floor",
    "Ceil": "ceil",
    "LogicalNot": "not",
    "Invert": "not",
    "IsFinite": "is_finite",
    "ComplexAbs": "abs",
    "Real": "real",
    "Imag": "imag",
}
_SPECIAL = {
    **{name: name.lower() for name in ("Asin", "Acos", "Atan", "Sinh", "Cosh", "Erf", "Erfc")},
    **{name: name.lower() for name in ("Asinh", "Acosh", "Atanh", "Lgamma")},
    "Erfinv": "erf_inv",
    "BesselI1e": "bessel_i1e",
}
_BINARY = {
    "Add": "add",
    "AddV2": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "Div": "divide",
    "RealDiv": "divide",
    "Mod": "remainder",
    "TruncateMod": "remainder",
    "Pow": "power",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "Atan2": "atan2",
    "LogicalAnd": "and",
    "LogicalOr": "or",
    "BitwiseAnd": "and",
    "BitwiseOr": "or",
    "BitwiseXor": "xor",
    "Complex": "complex",
    "NextAfter": "chlo.next_after",
}
_DIRECTIONS = {
    "Equal": "EQ",
    "NotEqual": "NE",
    "Less": "LT",
    "LessEqual": "LE",
    "Greater": "GT",
    "GreaterEqual": "GE",
}


def _ops(names: Iterable[str]) -> list[Callable[..., Any]]:
    return [getattr(tf, name) for name in names]


def _on_each(name: str, operands: list[Val], spec: Spec) -> Val:
    return hlo(
        name, [broadcast(x, static_shape(spec)) for x in operands], static_shape(spec), spec.dtype
    )


@lowering(*_ops(_UNARY))
def unary(x: Val, /, op_name: str, result_spec: Spec) -> Val:
    return _on_each(_UNARY[op_name], [x], result_spec)


@lowering(*_ops(_SPECIAL))
@widened
def special(x: Val, /, op_name: str) -> Val:
    return _on_each(f"chlo.{_SPECIAL[op_name]}", [x], x.spec)


@lowering(*_ops(_BINARY))
def binary(x: Val, y: Val, /, op_name: str, result_spec: Spec) -> Val:
    return _on_each(_BINARY[op_name], [x, y], result_spec)


@lowering(*_ops(_DIRECTIONS))
def compare(x: Val, y: Val, op_name: str, result_spec: Spec) -> Val:
    shape = static_shape(result_spec)
    return compared(_DIRECTIONS[op_name], broadcast(x, shape), broadcast(y, shape))


@lowering(tf.SelectV2)
def select(condition: Val, t: Val, e: Val, result_spec: Spec) -> Val:
    return _on_each("select", [condition, t, e], result_spec)


@lowering(tf.Digamma)
@widened
def digamma(x: Val, /) -> Val:
    return tf.SelectV2(tf.Equal(x, 0), -math.inf, _on_each("chlo.digamma", [x], x.spec))


@lowering(tf.Zeta)
def zeta(x: Val, q: Val, result_spec: Spec) -> Val:
    value = _on_each("chlo.zeta", [x, q], result_spec)
    return tf.SelectV2(x < 1, math.nan, tf.SelectV2((x > 1) & tf.Equal(q, math.inf), 0, value))


@lowering(tf.Polygamma)
def polygamma(a: Val, x: Val, result_spec: Spec) -> Val:
    vanishes = (a > 0) & tf.Equal(a, tf.Floor(a)) & tf.Equal(x, math.inf)
    return tf.SelectV2(vanishes, 0, _on_each("chlo.polygamma", [a, x], result_spec))


@lowering(tf.Rint, tf.Round)
def round_half_to_even(x: Val) -> Val:
    if x.dtype in COMPLEX:
        real, imag = (tf.Rint(take(x, Tout=PARTS[x.dtype])) for take in (tf.Real, tf.Imag))
        return tf.Complex(real, imag, Tout=x.dtype)
    return x if x.dtype in INTEGERS else _on_each("round_nearest_even", [x], x.spec)


@lowering(tf.Abs)
def absolute(x: Val) -> Val:
    return x if x.dtype in UNSIGNED else _on_each("abs", [x], x.spec)


@lowering(tf.Sign)
def sign(x: Val) -> Val:
    return tf.Minimum(x, 1) if x.dtype in UNSIGNED else _on_each("sign", [x], x.spec)


def _bits(dtype: str) -> int:
    return int(dtype.lstrip("ui"))


@lowering(tf.LeftShift, tf.RightShift)
def shift(x: Val, y: Val, op_name: str, result_spec: Spec) -> Val:
    """TensorFlow clamps the count, where StableHLO would shift every bit out."""
    right = "shift_right_logical" if x.dtype in UNSIGNED else "shift_right_arithmetic"
    count = tf.Minimum(tf.Maximum(y, 0), _bits(x.dtype) - 1)
    return _on_each("shift_left" if op_name == "LeftShift" else right, [x, count], result_spec)


@lowering(tf.PopulationCount)
def population_count(x: Val) -> Val:
    return cast(_on_each("popcnt", [x], x.spec), "ui8")


@lowering(tf.Cast)
def convert(x: Val, result_spec: Spec) -> Val:
    dtype = result_spec.dtype
    if x.dtype == dtype:
        return x
    if x.dtype in COMPLEX and dtype not in COMPLEX:
        return cast(tf.Real(x, Tout=PARTS[x.dtype]), dtype)
    if dtype == "i1":
        return tf.NotEqual(x, 0)
    if x.dtype in FLOATS and dtype in INTEGERS and dtype not in ("i32", "i64", "ui64"):
        x = cast(x, "i64")  # what does not fit wraps round in TensorFlow; XLA would clamp it
    elif dtype in HALVES:
        x = cast(x, "f32")  # TensorFlow rounds twice
    return hlo("convert", [x], static_shape(x), dtype)


@lowering(tf.Bitcast)
def bitcast(x: Val, /, result_spec: Spec) -> Val:
    """StableHLO does not reinterpret complex numbers, so those go by their parts."""
    dtype, shape = result_spec.dtype, static_shape(result_spec)
    if x.dtype == dtype:
        return x
    if x.dtype in COMPLEX:
        part = PARTS[x.dtype]
        x = tf.Pack([tf.Real(x, Tout=part), tf.Imag(x, Tout=part)], axis=-1)
        return _regrouped(x, dtype, shape)
    if dtype in COMPLEX:
        return _regrouped(x, dtype, shape)
    return hlo("bitcast_convert", [x], shape, dtype)


def _regrouped(x: Val, dtype: str, shape: tuple[int, ...]) -> Val:
    """The bytes of a real `x`, as a tensor of another type and shape."""
    if dtype in COMPLEX:
        real, imag = tf.Unpack(_regrouped(x, PARTS[dtype], (*shape, 2)), num=2, axis=-1)
        return tf.Complex(real, imag, Tout=dtype)
    width = int(dtype.lstrip("uibf")) // 8
    raw = tf.Reshape(tf.Bitcast(x, type="ui8"), [*shape, width] if width > 1 else list(shape))
    return tf.Bitcast(raw, type=dtype)
