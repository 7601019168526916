"""The color wheel, for lowerings and gradients. Each channel keeps a last axis of size 1."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import clamp
from tflower.rewrite.values import Operand, Val


def channels(images: Val) -> list[Val]:
    return list(tf.Split(-1, images, num_split=3))


def extremes(images: Val) -> tuple[Val, Val]:
    return tf.Min(images, -1, keep_dims=True), tf.Max(images, -1, keep_dims=True)


def by_brightest(images: Val, if_red: Operand, if_green: Operand, if_blue: Operand) -> Val:
    red, green, blue = channels(images)
    return tf.SelectV2(
        (red >= green) & (red >= blue), if_red, tf.SelectV2(green >= blue, if_green, if_blue)
    )


def hue_of(images: Val) -> Val:
    (red, green, blue), (low, high) = channels(images), extremes(images)
    unit = 1 / (high - low) * (1 / 6)
    hue = by_brightest(
        images, unit * (green - blue), unit * (blue - red) + 2 / 6, unit * (red - green) + 4 / 6
    )
    return tf.SelectV2(tf.Equal(high, low), 0, tf.SelectV2(hue < 0, hue + 1, hue))


def ramps(hue: Val) -> tuple[Val, Val]:
    """Each channel of a pure color before it is clipped to [0, 1], and its slope in the hue."""
    offsets, signs = 6 * hue - [3, 2, 4], constant([1, -1, -1], hue.dtype)
    return signs * tf.Abs(offsets) + [-1, 2, 2], 6 * signs * tf.Sign(offsets)


def clipped(x: Val) -> Val:
    return clamp(x, 0, 1)
