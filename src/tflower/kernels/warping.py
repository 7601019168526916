"""Projective transforms of images, with which Keras rotates, zooms and shifts them."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.kernels.checks import as_shape, check, check_rank, check_scalar, check_shape
from tflower.kernels.precision import round_half_away, widen
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array


def _brought_inside(place: Any, size: int, fill_mode: str) -> Any:
    if fill_mode == "CONSTANT":
        return place
    before, after = place < 0, place > size - 1
    if fill_mode == "REFLECT":
        period = 2 * size
        left = np.where(place < -period, period * np.trunc(-place / period) + place, place)
        left = np.where(left < -size, left + period, -left - 1)
        right = place - period * np.trunc(place / period)
        right = np.where(right >= size, period - right - 1, right)
        place = np.where(before, left, np.where(after, right, place))
    elif fill_mode == "WRAP" and size > 1:
        left = place + size * (np.trunc(-place / (size - 1)) + 1)
        right = place - size * np.trunc(place / (size - 1))
        place = np.where(before, left, np.where(after, right, place))
    return np.clip(place, 0, size - 1)


@kernel("ImageProjectiveTransformV3")
def projective_transform(
    images: Array, transforms: Array, output_shape: Array, fill_value: Array, *, attrs: Attrs
) -> Any:
    interpolation, fill_mode = attrs["interpolation"], attrs["fill_mode"]
    check(interpolation in ("NEAREST", "BILINEAR"), f"unknown interpolation {interpolation}")
    check(fill_mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP"), f"unknown mode {fill_mode}")
    check_rank(images, 4, "images")
    count, height, width, _ = images.shape
    check(transforms.shape in ((1, 8), (count, 8)), "transforms must have 8 numbers per image")
    check_shape(output_shape, (2,), "output_shape")
    check(output_shape.all(), "output_shape must be positive")
    check_scalar(fill_value, "fill_value")
    row, column = np.indices(as_shape(output_shape), np.float32)
    a, b, c, d, e, f, g, h = transforms.T[..., None, None]
    depth = g * column + h * row + 1
    x = _brought_inside((a * column + b * row + c) / depth, width, fill_mode)
    y = _brought_inside((d * column + e * row + f) / depth, height, fill_mode)
    fill = fill_value.astype(images.dtype)
    framed = np.full((count, height + 1, width + 1, images.shape[3]), fill)
    framed[:, :height, :width] = images

    def pixels(y: Any, x: Any) -> Any:
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        y, x = (np.where(inside, place, -1).astype(int) for place in (y, x))
        return framed[np.arange(count)[:, None, None], y, x]

    if interpolation == "NEAREST":
        found = pixels(round_half_away(y), round_half_away(x))
    else:
        top, left = np.floor(y), np.floor(x)
        upper, lower = (
            (left + 1 - x)[..., None] * widen(pixels(line, left)).astype(np.float32)
            + (x - left)[..., None] * widen(pixels(line, left + 1)).astype(np.float32)
            for line in (top, top + 1)
        )
        found = (top + 1 - y)[..., None] * upper + (y - top)[..., None] * lower
    return np.where((depth == 0)[..., None], fill, found.astype(images.dtype))


@kernel("ImageProjectiveTransformV2")
def filled_with_zeros(images: Array, transforms: Array, size: Array, *, attrs: Attrs) -> Any:
    return projective_transform(images, transforms, size, np.zeros((), np.float32), attrs=attrs)
