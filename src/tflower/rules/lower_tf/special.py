"""Special functions."""

from __future__ import annotations

import math

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast
from tflower.rewrite.values import Val

# The usual nine terms of Lanczos's approximation, for g = 7.
_LANCZOS_G = 7
_LANCZOS_FIRST = 0.99999999999980993
_LANCZOS_REST = (
    676.5203681218851,
    -1259.1392167224028,
    771.32342877765313,
    -176.61502916214059,
    12.507343278686905,
    -0.13857109526572012,
    9.9843695780195716e-6,
    1.5056327351493116e-7,
)


def _log_factorial(z: Val) -> Val:
    """For z of at least -1/2."""
    first, *rest = (c / (z + k) for k, c in enumerate(_LANCZOS_REST, start=1))
    series = sum(rest, start=first + _LANCZOS_FIRST)
    t = z + (_LANCZOS_G + 0.5)
    # Not (z + 1/2) log t - t, whose first term overflows before the result does.
    leading = (z + 0.5) * (tf.Log(t) - 1) - _LANCZOS_G
    return leading + tf.Log(series) + math.log(2 * math.pi) / 2


@decomposition(tf.Lgamma, exact=False, keeps_gradient=False)
def lower_lgamma(x: Val) -> Val:
    """Below 1/2 by reflection: gamma(x) gamma(1 - x) = pi / sin(pi x)."""
    wide = widen(x)
    is_reflected, size = wide < 0.5, tf.Abs(wide)
    direct = _log_factorial(tf.SelectV2(is_reflected, -wide, wide - 1))
    fraction = size - tf.Floor(size)
    sine = tf.Sin(tf.Minimum(fraction, 1 - fraction) * math.pi)
    reflected = math.log(math.pi) - tf.Log(sine) - direct
    result = tf.SelectV2(is_reflected, reflected, direct)
    is_pole = is_reflected & tf.Equal(fraction, 0)
    return cast(tf.SelectV2(is_pole | tf.IsInf(wide), math.inf, result), x.dtype)
