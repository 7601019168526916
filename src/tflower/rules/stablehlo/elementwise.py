"""Ops on each element. StableHLO does not broadcast by itself."""

from __future__ import annotations

from tflower.dialect.scalars import codec
from tflower.dialect.types import COMPLEX, FLOATS, HALVES, INTEGERS, PARTS, UNSIGNED, Spec
from tflower.rewrite import tf
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import broadcast, cast, static_shape
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import compared, hlo, in_chlo, lowering, on_each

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
_TRIGONOMETRIC = {
    name: name.lower()
    for name in ("Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh")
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


@lowering(*ops_named(_UNARY))
def unary(x: Val, /, op_name: str, result_spec: Spec) -> Val:
    return on_each(_UNARY[op_name], [x], result_spec)


TRIGONOMETRIC = in_chlo(_TRIGONOMETRIC)


@lowering(*ops_named(_BINARY))
def binary(x: Val, y: Val, /, op_name: str, result_spec: Spec) -> Val:
    return on_each(_BINARY[op_name], [x, y], result_spec)


@lowering(*ops_named(_DIRECTIONS))
def compare(x: Val, y: Val, op_name: str, result_spec: Spec) -> Val:
    shape = static_shape(result_spec)
    return compared(_DIRECTIONS[op_name], broadcast(x, shape), broadcast(y, shape))


@lowering(tf.SelectV2)
def select(condition: Val, t: Val, e: Val, result_spec: Spec) -> Val:
    return on_each("select", [condition, t, e], result_spec)


@lowering(tf.Rint, tf.Round)
def round_half_to_even(x: Val) -> Val:
    if x.dtype in COMPLEX:
        real, imag = (tf.Rint(take(x, Tout=PARTS[x.dtype])) for take in (tf.Real, tf.Imag))
        return tf.Complex(real, imag, Tout=x.dtype)
    return x if x.dtype in INTEGERS else on_each("round_nearest_even", [x], x.spec)


@lowering(tf.Abs)
def absolute(x: Val) -> Val:
    return x if x.dtype in UNSIGNED else on_each("abs", [x], x.spec)


@lowering(tf.Sign)
def sign(x: Val) -> Val:
    return tf.Minimum(x, 1) if x.dtype in UNSIGNED else on_each("sign", [x], x.spec)


@lowering(tf.LeftShift, tf.RightShift)
def shift(x: Val, y: Val, op_name: str, result_spec: Spec) -> Val:
    """TensorFlow clamps the count, where StableHLO would shift every bit out."""
    right = "shift_right_logical" if x.dtype in UNSIGNED else "shift_right_arithmetic"
    count = tf.Minimum(tf.Maximum(y, 0), codec(x.dtype).bits - 1)
    return on_each("shift_left" if op_name == "LeftShift" else right, [x, count], result_spec)


@lowering(tf.PopulationCount)
def population_count(x: Val) -> Val:
    return cast(on_each("popcnt", [x], x.spec), "ui8")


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
