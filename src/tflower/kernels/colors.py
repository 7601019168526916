"""Kernels that change the colors of an image."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.kernels.checks import check, check_min_rank, check_scalar
from tflower.kernels.precision import widened
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array


def _check_pixels(images: Array, rank: int) -> None:
    check_min_rank(images, rank, "the images")
    check(images.shape[-1] == 3, f"the images must have 3 channels, not {images.shape[-1]}")


@kernel("RGBToHSV")
def to_hsv(images: Array) -> Array:
    """Each step rounds to the dtype, as in TensorFlow: the last bit of a `bf16` hue is visible."""
    _check_pixels(images, 1)
    red, green, blue = np.moveaxis(images, -1, 0)
    value = images.max(-1)
    chroma = value - images.min(-1)
    zero, one, sixth, green_hue, blue_hue = np.array([0, 1, 1 / 6, 2 / 6, 4 / 6], images.dtype)
    unit = one / chroma * sixth
    hue = np.select(
        [chroma == 0, red == value, green == value],
        [zero, unit * (green - blue), unit * (blue - red) + green_hue],
        unit * (red - green) + blue_hue,
    )
    hue = np.where(hue < 0, hue + one, hue)
    return np.stack([hue, np.where(value > 0, chroma / value, zero), value], -1)


def _pure_color(hue: Array) -> Any:
    distances = np.abs(6 * hue - np.array([3, 2, 4], hue.dtype))
    return np.clip(np.where([True, False, False], distances - 1, 2 - distances), 0, 1)


@kernel("HSVToRGB")
@widened
def to_rgb(images: Array) -> Any:
    _check_pixels(images, 1)
    hue, saturation, value = np.split(images, 3, -1)
    return (1 - saturation + saturation * _pure_color(hue)) * value


@kernel("AdjustHue")
@widened
def adjust_hue(images: Array, delta: Array) -> Any:
    _check_pixels(images, 3)
    check_scalar(delta, "delta")
    low, high = images.min(-1, keepdims=True), images.max(-1, keepdims=True)
    return low + (high - low) * _pure_color((to_hsv(images)[..., :1] + delta) % 1)


@kernel("AdjustSaturation")
@widened
def adjust_saturation(images: Array, scale: Array) -> Any:
    _check_pixels(images, 3)
    check_scalar(scale, "scale")
    converted = to_hsv(images)
    converted[..., 1] = np.clip(converted[..., 1] * scale, 0, 1)
    return to_rgb(converted)
