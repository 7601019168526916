"""Gradients of samples by the parameters of their distributions."""

from __future__ import annotations

import math

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient, no_gradient
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast, sum_to
from tflower.rewrite.values import Val

no_gradient(tf.RandomPoissonV2, tf.StatelessRandomPoisson, tf.StatelessRandomBinomial)
no_gradient(tf.ParameterizedTruncatedNormal)  # as in TensorFlow


@gradient(tf.RandomGamma, tf.StatelessRandomGammaV2, tf.StatelessRandomGammaV3, estimate=True)
def gamma(dy: Val, y: Val, alpha: Val) -> Val:
    """The sample keeps its quantile. With its seed kept, it would jump at each rejection."""
    slope = tf.RandomGammaGrad(widen(alpha), widen(y))  # it takes no 16-bit floats
    return sum_to(dy * cast(slope, y.dtype), alpha)


@gradient(tf.StatelessParameterizedTruncatedNormal, estimate=True)
def truncated_normal(
    dy: Val, y: Val, means: Val, stddevs: Val, minvals: Val, maxvals: Val
) -> Gradients:
    """By a bound, the sample keeps its quantile. TensorFlow lets the bounds move with the rest."""
    z, low, high = (cast((x - means) / stddevs, "f64") for x in (y, minvals, maxvals))
    side = tf.SelectV2(low > 0, constant(1, "f64"), -1) * math.sqrt(0.5)
    at_z, at_low, at_high = (tf.Erfc(x * side) for x in (z, low, high))  # of the nearer tail
    quantile = (at_z - at_low) / (at_high - at_low)
    by_low = (1 - quantile) * tf.Exp((z * z - low * low) / 2)
    by_high = quantile * tf.Exp((z * z - high * high) / 2)
    slopes = constant(1, "f64"), z, by_low, by_high
    pairs = zip(slopes, (means, stddevs, minvals, maxvals), strict=True)
    return tuple(sum_to(dy * cast(slope, y.dtype), x) for slope, x in pairs)
