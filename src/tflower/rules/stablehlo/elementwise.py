"""Ops on each element. StableHLO does not broadcast by itself."""

from __future__ import annotations

from functools import partial

from tflower.dialect.scalars import codec
from tflower.dialect.types import COMPLEX, FLOATS, HALVES, INTEGERS, PARTS, UNSIGNED, Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import TfOp, cast, clamp, reshape, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import chlo, compared, in_chlo, lowering, on_each

_UNARY: dict[str, TfOp] = {
    "Neg": stablehlo.negate,
    "Sqrt": stablehlo.sqrt,
    "Rsqrt": stablehlo.rsqrt,
    "Exp": stablehlo.exponential,
    "Expm1": stablehlo.exponential_minus_one,
    "Log": stablehlo.log,
    "Log1p": stablehlo.log_plus_one,
    "Sin": stablehlo.sine,
    "Cos": stablehlo.cosine,
    "Tan": stablehlo.tan,
    "Tanh": stablehlo.tanh,
    "Sigmoid": stablehlo.logistic,
    "Floor": stablehlo.floor,
    "Ceil": stablehlo.ceil,
    "LogicalNot": stablehlo.not_,
    "Invert": stablehlo.not_,
    "IsFinite": stablehlo.is_finite,
    "ComplexAbs": stablehlo.abs,
    "Real": stablehlo.real,
    "Imag": stablehlo.imag,
}
_TRIGONOMETRIC = {
    name: getattr(chlo, name.lower())
    for name in ("Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh")
}
_BINARY: dict[str, TfOp] = {
    "Add": stablehlo.add,
    "AddV2": stablehlo.add,
    "Sub": stablehlo.subtract,
    "Mul": stablehlo.multiply,
    "Div": stablehlo.divide,
    "RealDiv": stablehlo.divide,
    "Mod": stablehlo.remainder,
    "TruncateMod": stablehlo.remainder,
    "Pow": stablehlo.power,
    "Maximum": stablehlo.maximum,
    "Minimum": stablehlo.minimum,
    "Atan2": stablehlo.atan2,
    "LogicalAnd": stablehlo.and_,
    "LogicalOr": stablehlo.or_,
    "BitwiseAnd": stablehlo.and_,
    "BitwiseOr": stablehlo.or_,
    "BitwiseXor": stablehlo.xor,
    "Complex": stablehlo.complex,
    "NextAfter": chlo.next_after,
}
_DIRECTIONS = {
    "Equal": "EQ",
    "NotEqual": "NE",
    "Less": "LT",
    "LessEqual": "LE",
    "Greater": "GT",
    "GreaterEqual": "GE",
}


@lowering(*ops_named(_UNARY))
def unary(x: Val, /, op_name: str, result_spec: Spec) -> Val:
    return on_each(_UNARY[op_name], [x], result_spec)


TRIGONOMETRIC = in_chlo(_TRIGONOMETRIC)


@lowering(*ops_named(_BINARY))
def binary(x: Val, y: Val, /, op_name: str, result_spec: Spec) -> Val:
    return on_each(_BINARY[op_name], [x, y], result_spec)


@lowering(*ops_named(_DIRECTIONS))
def compare(x: Val, y: Val, op_name: str, result_spec: Spec) -> Val:
    return on_each(partial(compared, _DIRECTIONS[op_name]), [x, y], result_spec)


@lowering(tf.SelectV2)
def select(condition: Val, t: Val, e: Val, result_spec: Spec) -> Val:
    return on_each(stablehlo.select, [condition, t, e], result_spec)


@lowering(tf.Rint, tf.Round)
def round_half_to_even(x: Val) -> Val:
    if x.dtype in COMPLEX:
        real, imag = (tf.Rint(take(x, Tout=PARTS[x.dtype])) for take in (tf.Real, tf.Imag))
        return tf.Complex(real, imag, Tout=x.dtype)
    return x if x.dtype in INTEGERS else stablehlo.round_nearest_even(x)


@lowering(tf.Abs)
def absolute(x: Val) -> Val:
    return x if x.dtype in UNSIGNED else stablehlo.abs(x)


@lowering(tf.Sign)
def sign(x: Val) -> Val:
    return tf.Minimum(x, 1) if x.dtype in UNSIGNED else stablehlo.sign(x)


@lowering(tf.LeftShift, tf.RightShift)
def shift(x: Val, y: Val, op_name: str, result_spec: Spec) -> Val:
    """TensorFlow clamps the count, where StableHLO would shift every bit out."""
    is_unsigned = x.dtype in UNSIGNED
    right = stablehlo.shift_right_logical if is_unsigned else stablehlo.shift_right_arithmetic
    count = clamp(y, 0, codec(x.dtype).bits - 1)
    return on_each(
        stablehlo.shift_left if op_name == "LeftShift" else right, [x, count], result_spec
    )


@lowering(tf.PopulationCount)
def population_count(x: Val) -> Val:
    return cast(stablehlo.popcnt(x), "ui8")


@lowering(tf.Cast)
def convert(x: Val, result_spec: Spec) -> Val:
    dtype = result_spec.dtype
    if x.dtype == dtype:
        return x if x.shape == result_spec.shape else reshape(x, sized_shape(result_spec))
    if x.dtype in COMPLEX and dtype not in COMPLEX:
        return cast(tf.Real(x, Tout=PARTS[x.dtype]), dtype)
    if dtype == "i1":
        return tf.NotEqual(x, 0)
    if x.dtype in FLOATS and dtype in INTEGERS and dtype not in ("i32", "i64", "ui64"):
        x = cast(x, "i64")  # what does not fit wraps round in TensorFlow; XLA would clamp it
    elif dtype in HALVES:
        x = cast(x, "f32")  # TensorFlow rounds twice
    return stablehlo.convert(x, result_spec=x.spec._replace(dtype=dtype))
