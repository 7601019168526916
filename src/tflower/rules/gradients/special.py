"""Gradients of special functions."""

from __future__ import annotations

import math

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradient, Gradients, gradient, refuse
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast, sum_to
from tflower.rewrite.values import Val


@gradient(tf.Erf)
def erf(dy: Val, x: Val) -> Val:
    return dy * (2 / math.sqrt(math.pi)) * tf.Exp(-tf.Square(x))


@gradient(tf.Erfc)
def erfc(dy: Val, x: Val) -> Val:
    return -erf(dy, x)


@gradient(tf.Erfinv)
def erfinv(dy: Val, y: Val) -> Val:
    return dy * (math.sqrt(math.pi) / 2) * tf.Exp(tf.Square(y))


@gradient(tf.Ndtri)
def ndtri(dy: Val, y: Val) -> Val:
    return dy * math.sqrt(2 * math.pi) * tf.Exp(tf.Square(y) / 2)


@gradient(tf.Lgamma)
def lgamma(dy: Val, x: Val) -> Val:
    return dy * tf.Digamma(x)


@gradient(tf.Digamma)
def digamma(dy: Val, x: Val) -> Val:
    return dy * cast(tf.Polygamma(1, widen(x)), x.dtype)  # it takes no 16-bit floats


def _not_by(operand: str) -> Gradient:
    return lambda: refuse(f"it has no gradient for '{operand}'; put tf.StopGradient before that")


@gradient(tf.Polygamma)
def polygamma(dy: Val, a: Val, x: Val) -> Gradients:
    return _not_by("a"), sum_to(dy * tf.Polygamma(a + 1, x), x, a)


@gradient(tf.Zeta)
def zeta(dy: Val, x: Val, q: Val) -> Gradients:
    return _not_by("x"), sum_to(-dy * x * tf.Zeta(x + 1, q), q, x)


@gradient(tf.Igamma, tf.Igammac)
def igamma(dy: Val, a: Val, x: Val, op_name: str) -> Gradients:
    dy = dy if op_name == "Igamma" else -dy
    dx = dy * tf.Exp(tf.Xlogy(a - 1, x) - x - tf.Lgamma(a))
    da = dy * cast(tf.IgammaGradA(widen(a), widen(x)), x.dtype)  # it takes no 16-bit floats
    return sum_to(da, a, x), sum_to(dx, x, a)


@gradient(tf.Betainc)
def betainc(dy: Val, a: Val, b: Val, x: Val) -> Gradients:
    log_beta = tf.Lgamma(a) + tf.Lgamma(b) - tf.Lgamma(a + b)
    density = tf.Exp(tf.Xlogy(a - 1, x) + tf.Xlog1py(b - 1, -x) - log_beta)
    return _not_by("a"), _not_by("b"), sum_to(dy * density, x, a, b)


@gradient(tf.Dawsn)
def dawsn(dy: Val, y: Val, x: Val) -> Val:
    return dy * (1 - 2 * x * y)


@gradient(tf.Expint)
def expint(dy: Val, x: Val) -> Val:
    return dy * tf.Exp(x) / x


@gradient(tf.FresnelCos, tf.FresnelSin)
def fresnel(dy: Val, x: Val, op_name: str) -> Val:
    return dy * (tf.Cos if op_name == "FresnelCos" else tf.Sin)(math.pi / 2 * tf.Square(x))


def _over(y: Val, x: Val) -> Val:
    """`y / x` for a Bessel function of order 1, which is `x / 2` near 0."""
    at_zero = tf.Equal(x, 0)
    return tf.SelectV2(at_zero, 0.5, y / tf.SelectV2(at_zero, 1, x))


@gradient(tf.BesselI0)
def bessel_i0(dy: Val, x: Val) -> Val:
    return dy * tf.BesselI1(x)


@gradient(tf.BesselI1)
def bessel_i1(dy: Val, y: Val, x: Val) -> Val:
    return dy * (tf.BesselI0(x) - _over(y, x))


@gradient(tf.BesselI0e)
def bessel_i0e(dy: Val, y: Val, x: Val) -> Val:
    return dy * (tf.BesselI1e(x) - tf.Sign(x) * y)


@gradient(tf.BesselI1e)
def bessel_i1e(dy: Val, y: Val, x: Val) -> Val:
    return dy * (tf.BesselI0e(x) - tf.Sign(x) * y - _over(y, x))


@gradient(tf.BesselJ0)
def bessel_j0(dy: Val, x: Val) -> Val:
    return -dy * tf.BesselJ1(x)


@gradient(tf.BesselJ1)
def bessel_j1(dy: Val, y: Val, x: Val) -> Val:
    return dy * (tf.BesselJ0(x) - _over(y, x))


@gradient(tf.BesselY0)
def bessel_y0(dy: Val, x: Val) -> Val:
    return -dy * tf.BesselY1(x)


@gradient(tf.BesselY1)
def bessel_y1(dy: Val, y: Val, x: Val) -> Val:
    return dy * (tf.BesselY0(x) - y / x)


@gradient(tf.BesselK0)
def bessel_k0(dy: Val, x: Val) -> Val:
    return -dy * tf.BesselK1(x)


@gradient(tf.BesselK1)
def bessel_k1(dy: Val, y: Val, x: Val) -> Val:
    return -dy * (tf.BesselK0(x) + y / x)


@gradient(tf.BesselK0e)
def bessel_k0e(dy: Val, y: Val, x: Val) -> Val:
    return dy * (y - tf.BesselK1e(x))


@gradient(tf.BesselK1e)
def bessel_k1e(dy: Val, y: Val, x: Val) -> Val:
    return dy * (y - tf.BesselK0e(x) - y / x)


@gradient(tf.Spence)
def spence(dy: Val, x: Val) -> Val:
    at_one = tf.Equal(x, 1)
    return dy * tf.SelectV2(at_one, x / 2 - 1.5, tf.Log(x) / tf.SelectV2(at_one, 1, 1 - x))
