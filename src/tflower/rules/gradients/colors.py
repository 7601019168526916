"""Gradients of ops that change the colors of an image."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast, sum_all
from tflower.rewrite.values import Val
from tflower.rules.colors import by_brightest, channels, clipped, extremes, hue_of, ramps


def _over_channels(x: Val) -> Val:
    return tf.Sum(x, -1, keep_dims=True)


def _through_clipping(dy: Val, x: Val) -> Val:
    return tf.SelectV2((x > 0) & (x < 1), dy, 0)


def _through_wheel(images: Val, d_hue: Val, d_chroma: Val, d_value: Val) -> Val:
    """The chroma is the largest channel less the smallest. Of equal channels, the first counts."""
    low, high = extremes(images)
    red, green, blue = (constant(row, images.dtype) for row in ([1, 0, 0], [0, 1, 0], [0, 0, 1]))
    highest, lowest = (by_brightest(x, red, green, blue) for x in (images, -images))
    across = by_brightest(images, green - blue, blue - red, red - green)
    d_across = tf.DivNoNan(d_hue / 6, high - low)
    d_chroma -= d_across * tf.DivNoNan(_over_channels(images * across), high - low)
    return d_across * across + d_chroma * (highest - lowest) + d_value * highest


@gradient(tf.RGBToHSV)
def to_hsv(dy: Val, y: Val, images: Val) -> Val:
    (d_hue, d_saturation, d_value), (_, saturation, value) = channels(dy), channels(y)
    d_chroma = tf.DivNoNan(d_saturation, tf.Relu(value))
    return _through_wheel(images, d_hue, d_chroma, d_value - d_chroma * saturation)


@gradient(tf.HSVToRGB)
def to_rgb(dy: Val, images: Val) -> Val:
    hue, saturation, value = channels(images)
    ramp, slope = ramps(hue)
    d_hue = _through_clipping(dy * slope, ramp) * saturation * value
    lack = clipped(ramp) - 1
    parts = [d_hue, dy * lack * value, dy * (1 + saturation * lack)]
    return tf.ConcatV2(list(map(_over_channels, parts)), -1)


@gradient(tf.AdjustHue)
def adjust_hue(dy: Val, images: Val, delta: Val) -> Gradients:
    x, dy = widen(images), widen(dy)
    (low, high), (ramp, slope) = extremes(x), ramps((hue_of(x) + delta) % 1)
    d_hue = _over_channels(_through_clipping(dy * slope, ramp)) * (high - low)
    dx = _through_wheel(x, d_hue, _over_channels(dy * (clipped(ramp) - 1)), _over_channels(dy))
    return cast(dx, images.dtype), sum_all(d_hue)


@gradient(tf.AdjustSaturation)
def adjust_saturation(dy: Val, images: Val, scale: Val) -> Gradients:
    x = widen(images)
    converted = tf.RGBToHSV(x)
    hue, saturation, value = channels(converted)
    changed = tf.ConcatV2([hue, clipped(saturation * scale), value], -1)
    d_hue, d_scaled, d_value = channels(to_rgb(widen(dy), changed))
    d_scaled = _through_clipping(d_scaled, saturation * scale)
    dx = to_hsv(tf.ConcatV2([d_hue, d_scaled * scale, d_value], -1), converted, x)
    return cast(dx, images.dtype), sum_all(d_scaled * saturation)
