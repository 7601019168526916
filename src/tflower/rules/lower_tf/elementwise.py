"""Elementwise ops."""

from __future__ import annotations

import math

from tflower.dialect.types import INTEGERS, NUMBERS
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.guards import is_complex, is_float, require
from tflower.rewrite.precision import without_f16_overflow
from tflower.rewrite.tensors import conj
from tflower.rewrite.values import Val
from tflower.rules.lower_tf.operands import broadcast_number


@decomposition(tf.AddN, exact=False)
def lower_add_n(inputs: list[Val]) -> Val:
    """A balanced tree, so that the sums of one level can run at once."""
    require(inputs[0].dtype in NUMBERS, "AddV2 adds only numbers")
    while len(inputs) > 1:
        sums = [x + y for x, y in zip(inputs[::2], inputs[1::2], strict=False)]
        inputs = sums + inputs[2 * len(sums) :]
    return inputs[0]


@decomposition(tf.Square)
def lower_square(x: Val) -> Val:
    return x * x


@decomposition(tf.SquaredDifference)
def lower_squared_difference(x: Val, y: Val) -> Val:
    require(~is_complex(x))
    return tf.Square(x - y)


@decomposition(tf.Reciprocal, tf.Inv)
def lower_reciprocal(x: Val) -> Val:
    return 1 / x


@decomposition(tf.Expm1, exact=False)
def lower_expm1(x: Val) -> Val:
    """Not `Exp(x) - 1`, which is 0 for a small `x`."""
    require(is_float(x))
    return tf.Tanh(x * 0.5) * (tf.Exp(x) + 1)


@decomposition(tf.TruncateDiv)
def lower_truncate_div(x: Val, y: Val) -> Val:
    require(~is_complex(x))
    quotient = x / y
    if x.dtype in INTEGERS:
        return quotient
    return tf.SelectV2(quotient < 0, tf.Ceil(quotient), tf.Floor(quotient))


@decomposition(tf.Round, tf.Rint, exact=False)
def lower_round(x: Val) -> Val:
    """Ties go to the even neighbour. A zero comes out positive."""
    if x.dtype in INTEGERS:
        return x
    require(is_float(x))
    below = tf.Floor(x)
    fraction = x - below
    is_above_half, is_tie = fraction > 0.5, tf.Equal(fraction, 0.5)
    is_odd = tf.Equal(below - tf.Floor(x * 0.5) * 2, 1)
    rounded = tf.SelectV2(is_above_half | (is_tie & is_odd), below + 1, below)
    return tf.SelectV2(tf.Equal(rounded, 0), 0, rounded)


@decomposition(tf.DivNoNan, keeps_gradient=False)
def lower_div_no_nan(x: Val, y: Val) -> Val:
    return tf.SelectV2(tf.Equal(y, 0), 0, x / y)


@decomposition(tf.MulNoNan, keeps_gradient=False)
def lower_mul_no_nan(x: Val, y: Val) -> Val:
    return tf.SelectV2(tf.Equal(y, 0), 0, x * y)


@decomposition(tf.Xdivy, exact=False, keeps_gradient=False)
def lower_xdivy(x: Val, y: Val) -> Val:
    return tf.SelectV2(tf.Equal(x, 0), x, x / y)


@decomposition(tf.Xlogy, exact=False, keeps_gradient=False)
def lower_xlogy(x: Val, y: Val) -> Val:
    return tf.SelectV2(tf.Equal(x, 0), x, x * tf.Log(y))


@decomposition(tf.Xlog1py, exact=False, keeps_gradient=False)
def lower_xlog1py(x: Val, y: Val) -> Val:
    return tf.SelectV2(tf.Equal(x, 0), x, x * tf.Log1p(y))


@decomposition(tf.IsNan)
def lower_is_nan(x: Val) -> Val:
    return tf.NotEqual(x, x)


@decomposition(tf.IsInf)
def lower_is_inf(x: Val) -> Val:
    return tf.Equal(tf.Abs(x), math.inf)


@decomposition(tf.IsFinite)
def lower_is_finite(x: Val) -> Val:
    return tf.Equal(x - x, 0)


@decomposition(tf.SqrtGrad, exact=False)
def lower_sqrt_grad(y: Val, dy: Val) -> Val:
    """A gradient of zero stays zero, even at the root of zero."""
    return tf.Xdivy(dy * 0.5, conj(y))


@decomposition(tf.RsqrtGrad, exact=False)
@without_f16_overflow
def lower_rsqrt_grad(y: Val, dy: Val) -> Val:
    """A gradient of zero stays zero, even where the slope is infinite."""
    y = conj(y)
    return tf.MulNoNan(-0.5 * y * y * y, dy)


@decomposition(tf.TanhGrad, exact=False)
@without_f16_overflow
def lower_tanh_grad(y: Val, dy: Val) -> Val:
    return dy * (1 - tf.Square(y))


@decomposition(tf.ZerosLike)
def lower_zeros_like(x: Val) -> Val:
    return broadcast_number(x, 0)


@decomposition(tf.OnesLike)
def lower_ones_like(x: Val) -> Val:
    return broadcast_number(x, 1)
