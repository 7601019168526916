"""Special functions that CHLO lacks, by series and continued fractions, most of them in f64."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from statistics import NormalDist

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import widened
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import broadcast, cast, rank_of, sized_shape
from tflower.rewrite.values import Val
from tflower.rules import expansions
from tflower.rules.primitives.static import in_primitives

_PRECISION = 1e-15
_SLOPE_PRECISION = 1e-13
_TINY = 1e-300
_MAX_TERMS = 100_000
_NEWTON_STEPS = 4
_BESSEL_SERIES = {"f32": (9, 16), "f64": (20, 36)}
"""Where the asymptotic series takes over, and how many terms both need."""
_CENTRAL_QUANTILES, _FARTHEST_QUANTILE = 5, 104
"""Of -log(4p(1 - p)): where the tails begin, and its value at the least p of f32."""


def _any(flags: Val) -> Val:
    return tf.Any(flags, list(range(rank_of(flags))))


def _quantile_slope(depth: float) -> float:
    """The quantile of p over 2p - 1, where `depth` is -log(4p(1 - p))."""
    spread = math.sqrt(-math.expm1(-depth))
    return -NormalDist().inv_cdf(math.exp(-depth) / (2 + 2 * spread)) / spread


def _single_quantile(p: Val) -> Val:
    depth = -tf.Log(4 * p * (1 - p))
    central = expansions.fitted(depth, _quantile_slope, 0, _CENTRAL_QUANTILES, degree=9)
    ends = math.log(_CENTRAL_QUANTILES), math.log(_FARTHEST_QUANTILE)
    far = expansions.fitted(tf.Log(depth), lambda y: _quantile_slope(math.exp(y)), *ends, degree=12)
    slope = tf.SelectV2(depth < _CENTRAL_QUANTILES, central, far)
    return tf.SelectV2(tf.Equal(depth, math.inf), math.inf, slope) * (2 * p - 1)


@in_primitives(tf.Ndtri)
@widened
def normal_quantile(p: Val, /) -> Val:
    """Erfinv loses the lower tail to rounding, so there Newton's method finishes the job."""
    if p.dtype == "f32":
        return _single_quantile(p)
    tail = tf.Minimum(p, 1 - p)
    spread = -2 * tf.Log(tail)
    z = -tf.Sqrt(spread - tf.Log(2 * math.pi * spread))
    for _ in range(_NEWTON_STEPS):
        mass = tf.Erfc(z * -math.sqrt(0.5)) / 2
        z -= tf.Log(mass / tail) * mass / tf.Exp(-z * z / 2) * math.sqrt(2 * math.pi)
    is_far = (tail > 0) & (tail < 1e-3)
    middle = math.sqrt(2) * tf.Erfinv(2 * p - 1)
    value = tf.SelectV2(is_far, tf.SelectV2(p < 0.5, z, -z), middle)
    return tf.SelectV2(tail < 0, math.nan, value)


def _continued_fraction(first: Val, term: Callable[[Val], tuple[Val, Val]], wanted: Val) -> Val:
    """b0 + a1 / (b1 + a2 / ...) by Lentz's method. `term(n)` is (an, bn).

    Only the `wanted` elements keep the loop going; the others may never converge.
    """

    def nonzero(x: Val) -> Val:
        return tf.SelectV2(tf.Abs(x) < _TINY, _TINY, x)

    def goes_on(n: Val, _value: Val, _upper: Val, _lower: Val, open_: Val) -> Val:
        return _any(open_) & (n < _MAX_TERMS)

    def step(n: Val, value: Val, upper: Val, lower: Val, open_: Val) -> list[Val]:
        a, b = term(n)
        upper, lower = nonzero(b + a / upper), 1 / nonzero(b + a * lower)
        value = tf.SelectV2(open_, value * upper * lower, value)
        return [n + 1, value, upper, lower, open_ & (tf.Abs(upper * lower - 1) > _PRECISION)]

    start = nonzero(first)
    state = [constant(1, "f64"), start, start, constant(0, "f64", sized_shape(first)), wanted]
    return while_loop(goes_on, step, state)[1]


def _is_odd(n: Val) -> Val:
    return tf.Equal(n % 2, 1)


@in_primitives(tf.Igamma, tf.Igammac)
def incomplete_gamma(a: Val, x: Val, op_name: str, result_spec: Spec) -> Val:
    """Each of the two has a fraction that converges quickly where it is the smaller one."""
    a, x = (broadcast(cast(operand, "f64"), sized_shape(result_spec)) for operand in (a, x))
    is_valid, is_lower = (a > 0) & (x >= 0), x < a + 1

    def term(n: Val) -> tuple[Val, Val]:
        lower = tf.SelectV2(_is_odd(n), -(a + (n - 1) / 2), n / 2) * x
        return tf.SelectV2(is_lower, lower, n * (a - n)), tf.SelectV2(
            is_lower, a + n, x + 2 * n + 1 - a
        )

    fraction = _continued_fraction(tf.SelectV2(is_lower, a, x + 1 - a), term, is_valid)
    smaller = tf.Exp(a * tf.Log(x) - x - tf.Lgamma(a)) / fraction
    smaller = tf.SelectV2(tf.IsInf(x) | tf.IsInf(a), 0, smaller)
    value = tf.SelectV2(tf.Equal(is_lower, op_name == "Igamma"), smaller, 1 - smaller)
    value = tf.SelectV2(is_valid, value, math.nan)
    if op_name == "Igamma":
        value = tf.SelectV2(tf.Equal(x, 0), 0, value)
    return cast(value, result_spec.dtype)


def _gamma_fraction(a: Val, x: Val, is_lower: Val, wanted: Val) -> tuple[Val, Val]:
    """The fraction of `incomplete_gamma`, and the derivative of its logarithm by `a`.

    The lower one is divided by `a`, whose derivative would swamp the rest.
    """

    def goes_on(n: Val, open_: Val, *_: Val) -> Val:
        return _any(open_) & (n < _MAX_TERMS)

    def step(n: Val, open_: Val, value: Val, slope: Val, *ratios: Val) -> list[Val]:
        upper, d_upper, lower, d_lower = ratios  # each derivative is that of a logarithm
        has_a = _is_odd(n) & (n > 1)
        top = tf.SelectV2(has_a, -(a + (n - 1) / 2), tf.SelectV2(n > 1, n / 2, -1)) * x
        top = tf.SelectV2(is_lower, top, n * (a - n))
        d_top = tf.SelectV2(is_lower, tf.SelectV2(has_a, -x, 0), n)
        base, d_base = (
            tf.SelectV2(is_lower, a + n, x + 2 * n + 1 - a),
            2 * cast(is_lower, "f64") - 1,
        )
        new_upper, new_lower = base + top / upper, 1 / (base + top * lower)
        d_upper = (d_base + (d_top - top * d_upper) / upper) / new_upper
        d_lower = -(d_base + (d_top + top * d_lower) * lower) * new_lower
        factor, change = new_upper * new_lower, d_upper + d_lower
        value = tf.SelectV2(open_, value * factor, value)
        slope = tf.SelectV2(open_, slope + change, slope)
        error = tf.Maximum(tf.Abs(factor - 1), tf.Abs(change / d_upper))
        is_open = open_ & (error > _SLOPE_PRECISION)
        return [n + 1, is_open, value, slope, new_upper, d_upper, new_lower, d_lower]

    first, zeros = tf.SelectV2(is_lower, 1, x + 1 - a), constant(0, "f64", sized_shape(x))
    d_first = tf.SelectV2(is_lower, 0, -1 / first)
    state = [constant(1, "f64"), wanted, first, d_first, first, d_first, zeros, zeros]
    value, slope = while_loop(goes_on, step, state)[2:4]
    return value, slope


@in_primitives(tf.IgammaGradA, tf.RandomGammaGrad)
def by_shape_parameter(a: Val, x: Val, /, op_name: str, result_spec: Spec) -> Val:
    a, x = (broadcast(cast(operand, "f64"), sized_shape(result_spec)) for operand in (a, x))
    is_valid, is_finite, is_lower = (a > 0) & (x > 0), tf.IsFinite(a) & tf.IsFinite(x), x < a + 1
    fraction, d_fraction = _gamma_fraction(a, x, is_lower, is_valid & is_finite)
    growth = tf.Log(x) - tf.Digamma(a + cast(is_lower, "f64")) - d_fraction
    slope = growth / fraction * tf.SelectV2(is_lower, -x / a, x)
    if op_name == "IgammaGradA":
        slope *= -tf.Exp((a - 1) * tf.Log(x) - x - tf.Lgamma(a))
    slope = tf.SelectV2(is_valid, tf.SelectV2(is_finite, slope, 0), math.nan)
    return cast(tf.SelectV2(tf.Equal(x, 0), 0, slope), result_spec.dtype)


@in_primitives(tf.Betainc)
def incomplete_beta(a: Val, b: Val, x: Val, result_spec: Spec) -> Val:
    a, b, x = (broadcast(cast(operand, "f64"), sized_shape(result_spec)) for operand in (a, b, x))
    is_invalid = (a < 0) | (b < 0) | (x < 0) | (x > 1) | (tf.Equal(a, 0) & tf.Equal(b, 0))
    is_one = tf.Equal(a, 0) | (tf.Equal(x, 1) & tf.NotEqual(b, 0))
    is_zero = tf.Equal(b, 0) | tf.Equal(x, 0)
    is_low = x < (a + 1) / (a + b + 2)
    a, b, x = tf.SelectV2(is_low, a, b), tf.SelectV2(is_low, b, a), tf.SelectV2(is_low, x, 1 - x)
    ones = constant(1, "f64", sized_shape(x))

    def term(n: Val) -> tuple[Val, Val]:
        m = tf.Floor(n / 2)
        top = tf.SelectV2(_is_odd(n), -(a + m) * (a + b + m), m * (b - m))
        return top / (a + (n - 1)) * x / (a + n), ones  # `a + n - 1` would lose a tiny `a`

    log_beta = tf.Lgamma(a) + tf.Lgamma(b) - tf.Lgamma(a + b)
    fraction = _continued_fraction(ones, term, ~(is_invalid | is_one | is_zero))
    low = tf.Exp(a * tf.Log(x) + b * tf.Log1p(-x) - log_beta) / a / fraction
    value = tf.SelectV2(is_one, 1, tf.SelectV2(is_zero, 0, tf.SelectV2(is_low, low, 1 - low)))
    return cast(tf.SelectV2(is_invalid, math.nan, value), result_spec.dtype)


@in_primitives(tf.BesselI0e)
@widened
def scaled_bessel_i0(x: Val, /) -> Val:
    """The power series near 0, and the asymptotic one beyond."""
    size, (limit, terms) = tf.Abs(x), _BESSEL_SERIES[x.dtype]
    near = far = constant(1, x.dtype)
    square, inverse = size * size / 4, 1 / (8 * size)
    for k in range(terms, 0, -1):
        near = 1 + near * square * (1 / k**2)
        far = 1 + far * inverse * ((2 * k - 1) ** 2 / k)
    scaled = near * tf.Exp(-size), far * tf.Rsqrt(size) / math.sqrt(2 * math.pi)
    return tf.SelectV2(size < limit, *scaled)


@in_primitives(tf.BesselI0, tf.BesselI1)
@widened
def bessel_i(x: Val, /, op_name: str) -> Val:
    scaled = tf.BesselI0e(x) if op_name == "BesselI0" else tf.BesselI1e(x)
    root = tf.Exp(tf.Abs(x) / 2)  # its square overflows before the result does
    return scaled * root * root


@in_primitives(tf.BesselJ0, tf.BesselJ1)
def bessel_j(x: Val, op_name: str) -> Val:
    wide, order = cast(x, "f64"), int(op_name == "BesselJ1")
    value, _ = expansions.bessel_j_and_y(tf.Abs(wide), order)
    return cast(tf.SelectV2(wide < 0, -value, value) if order else value, x.dtype)


@in_primitives(tf.BesselY0, tf.BesselY1)
def bessel_y(x: Val, op_name: str) -> Val:
    _, value = expansions.bessel_j_and_y(cast(x, "f64"), int(op_name == "BesselY1"))
    is_pole = x < 0 if op_name == "BesselY1" and x.dtype != "f64" else x <= 0  # NaN in TensorFlow
    return cast(tf.SelectV2(is_pole, -math.inf, value), x.dtype)


@in_primitives(tf.BesselK0, tf.BesselK0e, tf.BesselK1, tf.BesselK1e)
@widened
def bessel_k(x: Val, /, op_name: str) -> Val:
    value = expansions.scaled_bessel_k(x, int(op_name in ("BesselK1", "BesselK1e")))
    if op_name in ("BesselK0", "BesselK1"):
        value *= tf.Exp(-x)
    return tf.SelectV2(x <= 0, math.inf, value)


_EXPANDED: dict[str, Callable[[Val], Val]] = {
    "Dawsn": expansions.dawson,
    "Expint": expansions.exponential_integral,
    "FresnelCos": partial(expansions.fresnel, is_sine=False),
    "FresnelSin": partial(expansions.fresnel, is_sine=True),
    "Spence": expansions.spence,
}


@in_primitives(*ops_named(_EXPANDED))
def by_expansion(x: Val, op_name: str) -> Val:
    return cast(_EXPANDED[op_name](cast(x, "f64")), x.dtype)
