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
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import (
    dims,
    in_primitives,
    move_axis,
    reshape,
    tabulated,
    widen,
)

_Weights = dict[int, float]
"""What one output pixel takes of each input pixel."""
_Method = Callable[[int, int, int], list[_Weights]]
"""From the axis, its input size and its output size."""


def _keys_cubic(distance: float, a: float) -> float:
    if distance < 1:
        return ((a + 2) * distance - (a + 3)) * distance**2 + 1
    return a * (((distance - 5) * distance + 8) * distance - 4) if distance < 2 else 0.0


def _normalized(weights: _Weights) -> _Weights:
    total = sum(weights.values())
    return {source: weight / total for source, weight in weights.items() if weight and total}


def _interpolation(
    op_name: str, attrs: dict[str, Any], _axis: int, old: int, new: int
) -> list[_Weights]:
    corners, centred = attrs["align_corners"], attrs["half_pixel_centers"]
    require(not (corners and centred), "align_corners and half_pixel_centers exclude each other")
    require(old and new, "an image must have a height and a width")
    half, ends = np.float32(centred / 2), int(corners and new > 1)
    scale = np.float32(old - ends) / np.float32(new - ends)  # f32 rounding picks the pixels

    def weights_at(point: np.float32) -> _Weights:
        if "Nearest" in op_name:
            return {min(int(point + np.float32(corners / 2)), old - 1): 1.0}
        whole = math.floor(point - half)
        fraction = float(point - half) - whole
        taps = {0: 1 - fraction, 1: fraction}
        if "Bicubic" in op_name:  # TensorFlow looks these up in a table of 1024 steps
            a, fraction = -0.5 if centred else -0.75, round(fraction * 1024) / 1024
            near = [i for i in range(-1, 3) if not centred or 0 <= whole + i < old]
            taps = {i: _keys_cubic(abs(i - fraction), a) for i in near}
        weights: _Weights = {}
        for offset, weight in taps.items():
            source = min(max(whole + offset, 0), old - 1)
            weights[source] = weights.get(source, 0) + weight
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
        rows = []
        for pixel in range(new):
            centre, reach = np.float32(pixel + 0.5) * step - step * shift, radius * stretch + 1
            near = range(max(int(centre - reach), 0), min(int(centre + reach) + 1, old))
            distances = {i: float(abs(np.float32(i + 0.5) - centre) / stretch) for i in near}
            weights = {i: weigh(x) for i, x in distances.items() if x < radius}
            rows.append(_normalized(weights) if 0 <= centre <= old else {})
        return rows

    return method


def _table(rows: list[_Weights]) -> tuple[list[list[int]], list[list[float]]]:
    """Sources and weights, with weights of 0 to fill each row."""
    width = max(1, *map(len, rows))
    sources = [[*row, *[0] * (width - len(row))] for row in rows]
    return sources, [[*row.values(), *[0.0] * (width - len(row))] for row in rows]


def _weighted(x: Val, weights: list[list[float]], axis: int) -> Val:
    """`x` has the two axes of the table from `axis` on. What has no weight does not count."""
    shape = [len(weights), len(weights[0]), *[1] * (len(dims(x)) - axis - 2)]
    factors = reshape(constant(weights, x.dtype), shape)
    return tf.SelectV2(tf.Equal(factors, 0), 0, x * factors)


def _resampled(image: Val, result: Spec, method: _Method) -> Val:
    for axis in (1, 2):
        old, new = tabulated(dims(image)[axis]), tabulated(dims(result)[axis])
        sources, weights = _table(method(axis, old, new))
        if all(row == [1] for row in weights):
            image = tf.GatherV2(image, [row[0] for row in sources], axis)
        else:
            image = tf.Sum(_weighted(tf.GatherV2(image, sources, axis), weights, axis), axis + 1)
    return image


def _scattered_back(dy: Val, result: Spec, method: _Method) -> Val:
    dy = cast(dy, "f64") if result.dtype == "f64" else widen(dy)
    for axis in (1, 2):
        old, new = tabulated(dims(result)[axis]), tabulated(dims(dy)[axis])
        sources, weights = _table(method(axis, old, new))
        shares = _weighted(tf.ExpandDims(move_axis(dy, axis, 0), 1), weights, 0)
        dy = move_axis(tf.UnsortedSegmentSum(shares, sources, dims(result)[axis]), 0, axis)
    return cast(dy, result.dtype)


@in_primitives(tf.ResizeBilinear, tf.ResizeBicubic, tf.ResizeNearestNeighbor)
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
    apply = _scattered_back if op_name.endswith("Grad") else _resampled
    return apply(cast(x, "f32"), result_spec, _filtered(scale, translation, **attrs))
