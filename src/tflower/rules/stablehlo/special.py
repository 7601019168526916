"""Special functions, which CHLO has."""

from __future__ import annotations

import math

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.precision import widened
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import chlo, in_chlo, lowering, on_each

UNARY = in_chlo(
    {
        "Erf": chlo.erf,
        "Erfc": chlo.erfc,
        "Erfinv": chlo.erf_inv,
        "Lgamma": chlo.lgamma,
        "BesselI1e": chlo.bessel_i1e,
    }
)


@lowering(tf.Digamma)
@widened
def digamma(x: Val, /) -> Val:
    return tf.SelectV2(tf.Equal(x, 0), -math.inf, chlo.digamma(x))


@lowering(tf.Zeta)
def zeta(x: Val, q: Val, result_spec: Spec) -> Val:
    value = on_each(chlo.zeta, [x, q], result_spec)
    return tf.SelectV2(x < 1, math.nan, tf.SelectV2((x > 1) & tf.Equal(q, math.inf), 0, value))


@lowering(tf.Polygamma)
def polygamma(a: Val, x: Val, result_spec: Spec) -> Val:
    vanishes = (a > 0) & tf.Equal(a, tf.Floor(a)) & tf.Equal(x, math.inf)
    return tf.SelectV2(vanishes, 0, on_each(chlo.polygamma, [a, x], result_spec))
