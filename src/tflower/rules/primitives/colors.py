"""Ops that change the colors of an image."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.precision import widened
from tflower.rewrite.values import Val
from tflower.rules.colors import channels, clipped, extremes, hue_of, ramps
from tflower.rules.primitives.static import in_primitives


@in_primitives(tf.RGBToHSV)
def to_hsv(images: Val, /) -> Val:
    low, high = extremes(images)
    return tf.ConcatV2([hue_of(images), tf.SelectV2(high > 0, (high - low) / high, 0), high], -1)


@in_primitives(tf.HSVToRGB)
@widened
def to_rgb(images: Val, /) -> Val:
    hue, saturation, value = channels(images)
    return (1 - saturation + saturation * clipped(ramps(hue)[0])) * value


@in_primitives(tf.AdjustHue)
@widened
def adjust_hue(images: Val, delta: Val, /) -> Val:
    low, high = extremes(images)
    return low + (high - low) * clipped(ramps((hue_of(images) + delta) % 1)[0])


@in_primitives(tf.AdjustSaturation)
@widened
def adjust_saturation(images: Val, scale: Val, /) -> Val:
    hue, saturation, value = channels(tf.RGBToHSV(images))
    return tf.HSVToRGB(tf.ConcatV2([hue, clipped(saturation * scale), value], -1))
