"""Ops on each element that StableHLO lacks, or defines differently."""

from __future__ import annotations

import math

from tflower.dialect.dims import Dims
from tflower.dialect.scalars import codec
from tflower.dialect.types import COMPLEX, FLOATS, INTEGERS, PARTS, UNSIGNED, Spec
from tflower.rewrite import tensors, tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import NOTHING_TO_DO, require
from tflower.rewrite.precision import widened
from tflower.rewrite.tensors import (
    along,
    broadcast,
    cast,
    magnitude,
    rank_of,
    sized_shape,
    static,
)
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import elementwise as lower_tf
from tflower.rules.primitives.static import in_primitives, reusing

_MAX_XLA_EXPONENT = 63


@in_primitives(tf.AccumulateNV2)
def accumulate(inputs: list[Val]) -> Val:
    return tf.AddN(inputs)


def _rounded_up(rest: Val, y: Val) -> Val:
    """Where rounding a quotient towards zero was not rounding it down."""
    return tf.NotEqual(rest, 0) & tf.NotEqual(rest < 0, y < 0)


@in_primitives(tf.FloorDiv)
def floor_div(x: Val, y: Val) -> Val:
    if x.dtype not in INTEGERS:
        return tf.Floor(x / y)
    if x.dtype in UNSIGNED:
        return x / y
    quotient = x / y
    return quotient - cast(_rounded_up(x - quotient * y, y), x.dtype)


@in_primitives(tf.FloorMod)
@widened
def floor_mod(x: Val, y: Val, /) -> Val:
    rest = x - x / y * y if x.dtype in INTEGERS else tf.Mod(x, y)
    return rest if x.dtype in UNSIGNED else tf.SelectV2(_rounded_up(rest, y), rest + y, rest)


@in_primitives(tf.SigmoidGrad)
@widened
def sigmoid_grad(y: Val, dy: Val, /) -> Val:
    return dy * y * (1 - y)


@in_primitives(tf.ReciprocalGrad, tf.InvGrad)
@widened
def reciprocal_grad(y: Val, dy: Val, /) -> Val:
    return tf.MulNoNan(tensors.conj(-y * y), dy)


@in_primitives(tf.ApproximateEqual)
def approximate_equal(x: Val, y: Val, tolerance: float) -> Val:
    if x.dtype in COMPLEX:
        return magnitude(x - y) <= tolerance
    distance = x - y if x.dtype in UNSIGNED else tf.Abs(x - y)
    return cast(distance, "f64" if x.dtype in INTEGERS else x.dtype) <= tolerance


@in_primitives(tf.Equal, tf.NotEqual)
def compare_unlike_shapes(x: Val, y: Val, op_name: str, incompatible_shape_error: bool) -> Val:
    require(not incompatible_shape_error, NOTHING_TO_DO)
    sizes = zip(reversed(sized_shape(x)), reversed(sized_shape(y)), strict=False)
    unlike = [static(a, b) for a, b in sizes if a != b and 1 not in (a, b)]
    require(unlike, NOTHING_TO_DO)
    return constant(op_name == "NotEqual")


@in_primitives(tf.Select)
def select(condition: Val, t: Val, e: Val) -> Val:
    rows = along(condition, 0, rank_of(t)) if condition.rank == 1 else condition
    return tf.SelectV2(rows, t, e)


def _parts(z: Val) -> tuple[Val, Val]:
    return tf.Real(z, Tout=PARTS[z.dtype]), tf.Imag(z, Tout=PARTS[z.dtype])


@in_primitives(tf.Conj)
def conj(input: Val) -> Val:
    require(input.dtype in COMPLEX, "it is not given complex numbers")
    real, imag = _parts(input)
    return tf.Complex(real, -imag, Tout=input.dtype)


@in_primitives(tf.Angle)
def angle(input: Val) -> Val:
    real, imag = _parts(input)
    return tf.Atan2(imag, real)


def _truncated(x: Val, dtype: str) -> Val:
    """`x` without the low bits that `dtype` has no room for."""
    if x.dtype in COMPLEX:
        real, imag = _parts(x)
        return tf.Complex(_truncated(real, dtype), _truncated(imag, dtype), Tout=x.dtype)
    kept = PARTS.get(dtype, dtype)
    dropped = codec(x.dtype).precision - codec(kept).precision if {x.dtype, kept} <= FLOATS else 0
    if dropped <= 0:
        return x
    bits = tf.Bitcast(x, type="i" + x.dtype[-2:])
    return tf.SelectV2(tf.IsNan(x), x, tf.Bitcast(tf.BitwiseAnd(bits, -1 << dropped), type=x.dtype))


@in_primitives(tf.Cast)
def truncating_cast(x: Val, Truncate: bool, result_spec: Spec) -> Val:
    require(Truncate, NOTHING_TO_DO)
    return cast(_truncated(x, result_spec.dtype), result_spec.dtype)


@in_primitives(tf.ClipByValue)
def clip_by_value(x: Val, low: Val, high: Val, /) -> Val:
    """A bound that is NaN is no bound. The parts of a complex number are clipped apart."""
    if x.dtype in COMPLEX:
        real, imag = map(tf.ClipByValue, _parts(x), _parts(low), _parts(high))
        return tf.Complex(real, imag, Tout=x.dtype)
    if x.dtype in FLOATS:
        low = tf.SelectV2(tf.IsNan(low), -math.inf, low)
        high = tf.SelectV2(tf.IsNan(high), math.inf, high)
    return tf.Maximum(tf.Minimum(x, high), low)


def _complex_power(x: Val, y: Val) -> Val:
    at_zero = tf.SelectV2(_parts(y)[0] > 0, 0, constant(complex(math.nan, math.nan), x.dtype))
    return tf.SelectV2(tf.Equal(x, 0), at_zero, tf.Exp(y * tf.Log(x)))


def _integer_power(x: Val, y: Val, shape: Dims) -> Val:
    def step(_index: Val, product: Val, square: Val, rest: Val) -> list[Val]:
        is_odd = tf.Equal(tf.BitwiseAnd(rest, 1), 1)
        product = tf.SelectV2(is_odd, product * square, product)
        return [product, square * square, tf.RightShift(rest, 1)]

    start = [broadcast(constant(1, x.dtype), shape), x, y]
    return for_loop(codec(x.dtype).bits, step, start)[0]


@in_primitives(tf.Pow)
def power(x: Val, y: Val, result_spec: Spec) -> Val:
    """XLA has other values at a complex zero, and reads only six bits of an integer exponent."""
    if x.dtype in COMPLEX:
        return _complex_power(x, y)
    require(x.dtype in INTEGERS, NOTHING_TO_DO)
    exponents = y.constant
    is_small = exponents is not None and max(exponents.stored_elements()) <= _MAX_XLA_EXPONENT
    require(not is_small, NOTHING_TO_DO)
    return _integer_power(x, y, sized_shape(result_spec))


@in_primitives(tf.SquaredDifference)
def complex_squared_difference(x: Val, y: Val) -> Val:
    require(x.dtype in COMPLEX, NOTHING_TO_DO)
    difference = x - y
    return difference * tf.Conj(difference)


AS_IN_LOWER_TF = reusing(
    lower_tf.lower_zeros_like,
    lower_tf.lower_ones_like,
    lower_tf.lower_add_n,
    lower_tf.lower_square,
    lower_tf.lower_squared_difference,
    lower_tf.lower_reciprocal,
    lower_tf.lower_truncate_div,
    lower_tf.lower_div_no_nan,
    lower_tf.lower_mul_no_nan,
    lower_tf.lower_is_nan,
    lower_tf.lower_is_inf,
)
ROUNDED_ONCE = reusing(
    lower_tf.lower_xdivy,
    lower_tf.lower_xlogy,
    lower_tf.lower_xlog1py,
    lower_tf.lower_tanh_grad,
    lower_tf.lower_sqrt_grad,
    lower_tf.lower_rsqrt_grad,
    change=widened,
)
