"""Resizing of images, as weighted gathers along one axis at a time. Gradients scatter instead."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import along, cast, move_axis, rank_of, reshape, static_shape
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives, tabulated

_Weights = list[tuple[int, float]]
"""The input pixels that one output pixel reads, with the weight of each."""
_Method = Callable[[int, int, int], list[_Weights]]
"""From the axis, its input size and its output size."""


def _keys_cubic(distance: float, a: float) -> float:
    if distance < 1:
        return ((a + 2) * distance - (a + 3)) * distance**2 + 1
    return a * (((distance - 5) * distance + 8) * distance - 4) if distance < 2 else 0.0


def _normalized(weights: _Weights) -> _Weights:
    total = sum(weight for _, weight in weights)
    return [(source, weight / total) for source, weight in weights] if total else []


def _interpolation(
    op_name: str, attrs: dict[str, Any], _axis: int, old: int, new: int
) -> list[_Weights]:
    corners, centred = attrs["align_corners"], attrs["half_pixel_centers"]
    require(not (corners and centred), "align_corners and half_pixel_centers exclude each other")
    require(old and new, "an image must have a height and a width")
    half, ends = np.float32(centred / 2), int(corners and new > 1)
    scale = np.float32(old - ends) / np.float32(new - ends)  # f32 rounding picks the pixels

    def inside(source: int) -> int:
        return min(max(source, 0), old - 1)

    def weights_at(point: np.float32) -> _Weights:
        if op_name in ("ResizeNearestNeighbor", "ResizeNearestNeighborGrad"):
            return [(inside(int(float(point) + corners / 2)), 1.0)]
        whole = math.floor(point - half)
        fraction = float(point - half) - whole
        if op_name in ("ResizeBilinear", "ResizeBilinearGrad"):
            return [(inside(whole), 1 - fraction), (inside(math.ceil(point - half)), fraction)]
        # TensorFlow looks these up in a table of 1024 steps.
        a, fraction = -0.5 if centred else -0.75, round(fraction * 1024) / 1024
        weights = []
        for offset in range(-1, 3):
            source, weight = inside(whole + offset), _keys_cubic(abs(offset - fraction), a)
            weights.append((source, 0.0 if centred and source != whole + offset else weight))
        return _normalized(weights)

    return [weights_at((np.float32(pixel) + half) * scale) for pixel in range(new)]


def _mitchell(x: float) -> float:
    return (((21 * x - 36) * x * x + 16) if x < 1 else ((-7 * x + 36) * x - 60) * x + 32) / 18


def _lanczos(radius: int, x: float) -> float:
    return float(np.sinc(x) * np.sinc(x / radius))


_FILTERS: dict[str, tuple[float, Callable[[float], float]]] = {
    **{f"lanczos{radius}": (radius, partial(_lanczos, radius)) for radius in (1, 3, 5)},
    "gaussian": (1.5, lambda x: math.exp(-2 * x * x)),
    "box": (1, lambda x: 0.5 if x == 0.5 else float(x < 0.5)),
    "triangle": (1, lambda x: 1 - x),
    "keyscubic": (2, lambda x: _keys_cubic(x, -0.5)),
    "mitchellcubic": (2, _mitchell),
}
"""The radius of each, and its weight at a smaller distance."""


def _filtered(scale: Val, translation: Val, kernel_type: str, antialias: bool) -> _Method:
    are_known = scale.constant is not None and translation.constant is not None
    require(are_known, "its scale or translation is known only at run time; make both constants")
    require(kernel_type.lower() in _FILTERS, f"'{kernel_type}' is not a known kernel_type")
    require((scale.array > 0).all(), "its scale is not positive")
    radius, weigh = _FILTERS[kernel_type.lower()]

    def method(axis: int, old: int, new: int) -> list[_Weights]:
        step, shift = 1 / scale.array[axis - 1], translation.array[axis - 1]
        stretch = max(step, 1) if antialias else 1
        rows, shrink = [], np.float32(1 / stretch)
        for pixel in range(new):
            centre, reach = np.float32(pixel + 0.5) * step - step * shift, radius * stretch + 1
            near = range(max(int(centre - reach), 0), min(int(centre + reach) + 1, old))
            distances = {i: float(abs(np.float32(i + 0.5) - centre) * shrink) for i in near}
            weights = [(i, weigh(x)) for i, x in distances.items() if x < radius and weigh(x)]
            rows.append(_normalized(weights) if 0 <= centre <= old else [])
        return rows

    return method


def _padded(rows: list[_Weights]) -> list[_Weights]:
    width = max(1, *map(len, rows))
    return [row + [(0, 0.0)] * (width - len(row)) for row in rows]


def _sources(rows: list[_Weights]) -> list[list[int]]:
    return [[source for source, _ in row] for row in _padded(rows)]


def _weighted(x: Val, rows: list[_Weights], axis: int) -> Val:
    """`x` has the two axes of the table from `axis` on. The table's padding does not count."""
    weights = [[weight for _, weight in row] for row in _padded(rows)]
    width = len(weights[0])
    shape = [len(rows), width, *[1] * (rank_of(x) - axis - 2)]
    products = x * reshape(constant(weights, x.dtype), shape)
    used = [[tap < len(row) for tap in range(width)] for row in rows]
    if all(map(all, used)):
        return products
    return tf.SelectV2(reshape(constant(used), shape), products, 0)


def _resampled(image: Val, result: Spec, method: _Method) -> Val:
    for axis in (1, 2):
        old, new = tabulated(static_shape(image)[axis]), tabulated(static_shape(result)[axis])
        rows = method(axis, old, new)
        if all(len(row) == 1 for row in rows):
            image = tf.GatherV2(image, [row[0][0] for row in rows], axis)
        else:
            picked = tf.GatherV2(image, _sources(rows), axis)
            image = tf.Sum(_weighted(picked, rows, axis), axis + 1)
    return image


def _scattered_back(dy: Val, result: Spec, method: _Method) -> Val:
    dy = cast(dy, "f64") if result.dtype == "f64" else widen(dy)
    for axis in (1, 2):
        old = tabulated(static_shape(result)[axis])
        rows = method(axis, old, tabulated(static_shape(dy)[axis]))
        shares = _weighted(tf.ExpandDims(move_axis(dy, axis, 0), 1), rows, 0)
        dy = move_axis(tf.UnsortedSegmentSum(shares, _sources(rows), old), 0, axis)
    return cast(dy, result.dtype)


def interpolate(low: Val, high: Val, share: Val) -> Val:
    """In the kernels' order, which keeps a flat region flat: a cast may truncate it later."""
    return low + (high - low) * share


@in_primitives(tf.ResizeBilinear)
def resize_bilinear(images: Val, op_name: str, attrs: dict[str, Any], result_spec: Spec) -> Val:
    x = cast(images, "f32")
    if static_shape(x) == static_shape(result_spec):
        return x
    for axis in (2, 1):
        old, new = tabulated(static_shape(x)[axis]), tabulated(static_shape(result_spec)[axis])
        rows = _interpolation(op_name, attrs, axis, old, new)
        low, high = (tf.GatherV2(x, [row[tap][0] for row in rows], axis) for tap in (0, 1))
        x = interpolate(low, high, along(constant([row[1][1] for row in rows]), axis, 4))
    return x


@in_primitives(tf.ResizeBicubic, tf.ResizeNearestNeighbor)
def resize(images: Val, op_name: str, attrs: dict[str, Any], result_spec: Spec) -> Val:
    method = partial(_interpolation, op_name, attrs)
    return _resampled(cast(images, result_spec.dtype), result_spec, method)


@in_primitives(tf.ResizeBilinearGrad, tf.ResizeBicubicGrad, tf.ResizeNearestNeighborGrad)
def resize_grad(grads: Val, op_name: str, attrs: dict[str, Any], result_spec: Spec) -> Val:
    return _scattered_back(grads, result_spec, partial(_interpolation, op_name, attrs))


@in_primitives(tf.ScaleAndTranslate, tf.ScaleAndTranslateGrad)
def scale_and_translate(
    x: Val, /, scale: Val, translation: Val, op_name: str, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    apply = _scattered_back if op_name == "ScaleAndTranslateGrad" else _resampled
    return apply(cast(x, "f32"), result_spec, _filtered(scale, translation, **attrs))
