"""Special functions, by power series near zero and other expansions beyond."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from operator import mul

import numpy as np
from numpy.polynomial import chebyshev

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.values import Val

_EULER = 0.5772156649015329
_NODES = {"f32": (0.5, 10), "f64": (0.25, 26)}
"""The step between the nodes of a sum under a bell curve, and how many of them count."""
_ASYMPTOTIC_TERMS = 26
_STIRLING_START = 10
_STIRLING_TERMS = 1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360


def _series(x: Val, count: int, coefficient: Callable[[int], float]) -> Val:
    total = constant(coefficient(count - 1), x.dtype)
    for k in reversed(range(count - 1)):
        total = total * x + coefficient(k)
    return total


def fitted(x: Val, function: Callable[[float], float], low: float, high: float, degree: int) -> Val:
    """The polynomial that agrees with `function` at the Chebyshev points between two ends."""
    middle, radius = (high + low) / 2, (high - low) / 2
    sampled = np.vectorize(lambda point: function(middle + radius * point))
    coefficients = chebyshev.cheb2poly(chebyshev.chebinterpolate(sampled, degree))
    return _series((x - middle) * (1 / radius), degree + 1, lambda k: float(coefficients[k]))


def _gaussian_integral(x: Val, integrand: Callable[[Val, float], Val]) -> Val:
    """Of `integrand(x, u * u) * exp(-u * u)` over all u, by the trapezoid rule.

    That is exact to the last digits if no singularity is within 2 of the real axis.
    """
    step, count = _NODES[x.dtype]
    total = integrand(x, 0) * step
    for k in range(1, count):
        square = (k * step) ** 2
        total += integrand(x, square) * (2 * step * math.exp(-square))
    return total


def stirling(x: Val) -> Val:
    """The logarithm of the factorial of an f64 that is at least 9."""
    inverse = 1 / x
    rest = inverse * _series(inverse * inverse, len(_STIRLING_TERMS), lambda k: _STIRLING_TERMS[k])
    return (x + 0.5) * tf.Log(x) - x + math.log(math.tau) / 2 + rest


def log_factorial(x: Val) -> Val:
    """For an f64 `x` that is not negative. It is quicker than `tf.Lgamma`."""
    is_small = x < _STIRLING_START
    added = reduce(mul, (x + k for k in range(1, _STIRLING_START + 1)))
    larger = stirling(tf.SelectV2(is_small, x + _STIRLING_START, x))
    return larger - tf.Log(tf.SelectV2(is_small, added, 1))


def _digamma(n: int) -> float:
    return sum(1 / k for k in range(1, n)) - _EULER


def _bessel_series(x: Val, order: int, sign: int, count: int) -> tuple[Val, Val]:
    """J for the `sign` -1, or I for 1; and the part of Y or K that has no pole."""

    def plain(k: int) -> float:
        return 1 / (math.factorial(k) * math.factorial(k + order))

    def weighted(k: int) -> float:
        return plain(k) * (_digamma(k + 1) + _digamma(k + order + 1)) / 2

    square = x * x * (sign / 4)
    first, second = (_series(square, count, term) for term in (plain, weighted))
    if order:
        first, second = first * (x / 2), second * (x / 2)
    return first, tf.Log(x / 2) * first - second


def bessel_j_and_y(x: Val, order: int) -> tuple[Val, Val]:
    """For a positive `x`."""

    def hankel(k: int) -> float:
        factors = ((4 * order**2 - (2 * j - 1) ** 2) / (8 * j) for j in range(1, k + 1))
        return math.prod(factors)

    near_j, regular = _bessel_series(x, order, -1, count=30)
    near_y = (regular - 1 / x if order else regular) * (2 / math.pi)
    inverse, count = -1 / (x * x), _ASYMPTOTIC_TERMS // 2
    even = _series(inverse, count, lambda k: hankel(2 * k))
    odd = _series(inverse, count, lambda k: hankel(2 * k + 1)) / x
    is_near, size = x < 13, tf.Sqrt(2 / math.pi / x)
    # Where the sine and the cosine are not needed, they are quickest at 0.
    angle = tf.SelectV2(is_near, 0, x - (2 * order + 1) * math.pi / 4)
    far_j = size * (even * tf.Cos(angle) - odd * tf.Sin(angle))
    far_y = size * (even * tf.Sin(angle) + odd * tf.Cos(angle))
    return tf.SelectV2(is_near, near_j, far_j), tf.SelectV2(is_near, near_y, far_y)


def scaled_bessel_k(x: Val, order: int) -> Val:
    """K times `exp(x)`, for a positive `x`."""

    def integrand(x: Val, square: float) -> Val:
        root = tf.Sqrt(1 + square / (2 * x))
        return 2 * square * root if order else 1 / root

    _, regular = _bessel_series(x, order, 1, count=12)
    near = (regular + 1 / x if order else -regular) * tf.Exp(x)
    return tf.SelectV2(x < 2, near, _gaussian_integral(x, integrand) / tf.Sqrt(2 * x))


def dawson(x: Val) -> Val:
    square = x * x
    integral = x * _series(square, 110, lambda k: 1 / (math.factorial(k) * (2 * k + 1)))
    far = _series(0.5 / square, _ASYMPTOTIC_TERMS, lambda k: math.prod(range(1, 2 * k, 2)) * 0.5)
    return tf.SelectV2(square < 36, integral * tf.Exp(-square), far / x)


def exponential_integral(x: Val) -> Val:
    near = _EULER + tf.Log(x) + x * _series(x, 80, lambda k: 1 / (k + 1) / math.factorial(k + 1))
    far = tf.Exp(x) / x * _series(1 / x, _ASYMPTOTIC_TERMS, lambda k: float(math.factorial(k)))
    return tf.SelectV2(x < 28, near, far)


def fresnel(x: Val, is_sine: bool) -> Val:
    def term(k: int) -> float:
        power = 2 * k + is_sine
        return 1 / (math.factorial(power) * (2 * power + 1))

    x = tf.Minimum(tf.Maximum(x, -1e18), 1e18)  # the limit is reached, and the square is finite
    angle = x * x * (math.pi / 2)
    near = x * _series(-angle * angle, 22, term)
    turns = x * x / 4
    reduced = (turns - tf.Floor(turns)) * (2 * math.pi)  # whole turns go before pi rounds them
    sine, cosine = tf.Sin(reduced), tf.Cos(reduced)

    def integrand(inverse: Val, square: float) -> Val:
        ratio = inverse * square
        return (cosine + ratio * sine if is_sine else ratio * cosine - sine) / (1 + ratio * ratio)

    wave = _gaussian_integral(1 / angle, integrand)
    far = tf.Sign(x) / 2 - wave / (math.pi**1.5 * x)
    return tf.SelectV2(angle < 8, near * angle if is_sine else near, far)


def spence(x: Val) -> Val:
    """Two reflections bring the argument of the dilogarithm's series into [0, 1/2]."""
    y = tf.SelectV2(x > 1, 1 / x, x)
    small = tf.Minimum(y, 1 - y)
    series = small * _series(small, 45, lambda k: 1 / (k + 1) ** 2)
    value = tf.SelectV2(y < 0.5, math.pi**2 / 6 - tf.Xlogy(tf.Log1p(-y), y) - series, series)
    return tf.SelectV2(x > 1, -tf.Square(tf.Log(x)) / 2 - value, value)
