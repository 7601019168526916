"""Resizing of images, as weighted gathers along one axis at a time. Gradients scatter instead."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from tflower.dialect.dims import Dim, ceil_div, maximum, minimum
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import round_half_away, widen
from tflower.rewrite.tensors import (
    along,
    cast,
    clamp,
    count_to,
    move_axis,
    part,
    rank_of,
    reshape,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives, tabulated
from tflower.shapes.checks import same_shape

_MAX_UNROLLED_TAPS = 12


class _Taps(NamedTuple):
    """For each output pixel along an axis, a row of the input pixels that it reads."""

    sources: Val
    weights: Val | None = None
    """None if it reads one pixel, and `sources` is a vector."""
    used: Val | None = None
    """Flags, if some rows are shorter than others."""


_Method = Callable[[int, Dim, Dim], _Taps]
"""From the axis, its input size and its output size."""

_Weights = Callable[[int, Dim, Dim], list[dict[int, float]]]
"""Likewise. Each output pixel has the weight of each of its sources."""


def _near_cubic(distance: Any, a: float) -> Any:
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1


def _far_cubic(distance: Any, a: float) -> Any:
    return a * (((distance - 5) * distance + 8) * distance - 4)


def _points(attrs: dict[str, Any], old: Dim, new: Dim) -> Val:
    """Where each output pixel lies in the input. The rounding of f32 picks the pixels."""
    corners, centred = attrs["align_corners"], attrs["half_pixel_centers"]
    require(not (corners and centred), "align_corners and half_pixel_centers exclude each other")
    require(0 not in (old, new), "an image must have a height and a width")
    ends = minimum(new - 1, 1) if corners else 0
    steps = count_to(new, "f32")
    return (steps + 0.5 if centred else steps) * (cast(old - ends, "f32") / cast(new - ends, "f32"))


def _inside(pixels: Val, old: Dim) -> Val:
    return clamp(cast(pixels, "i32"), 0, old - 1)


def _neighbours(attrs: dict[str, Any], old: Dim, new: Dim) -> tuple[Val, Val, Val]:
    """The pixels on both sides of each point, and how far it is past the first."""
    points = _points(attrs, old, new)
    points = points - 0.5 if attrs["half_pixel_centers"] else points
    return tf.Floor(points), tf.Ceil(points), points - tf.Floor(points)


def _interpolation(
    op_name: str, attrs: dict[str, Any], dtype: str, _axis: int, old: Dim, new: Dim
) -> _Taps:
    if op_name in ("ResizeNearestNeighbor", "ResizeNearestNeighborGrad"):
        points = _points(attrs, old, new)
        return _Taps(_inside(round_half_away(points) if attrs["align_corners"] else points, old))
    below, above, past = _neighbours(attrs, old, new)
    past = cast(past, "f64") if dtype == "f64" else past
    if op_name in ("ResizeBilinear", "ResizeBilinearGrad"):
        sources = _inside(tf.Pack([below, above], axis=1), old)
        return _Taps(sources, tf.Pack([1 - past, past], axis=1))
    # TensorFlow looks these up in a table of 1024 steps.
    centred = attrs["half_pixel_centers"]
    a, past = -0.5 if centred else -0.75, tf.Rint(past * 1024) / 1024
    near = _near_cubic(past, a), _near_cubic(1 - past, a)
    weights = tf.Pack([_far_cubic(past + 1, a), *near, _far_cubic(2 - past, a)], axis=1)
    wanted = tf.Pack([cast(below, "i32") + offset for offset in range(-1, 3)], axis=1)
    sources = _inside(wanted, old)
    if centred:
        weights = tf.SelectV2(tf.Equal(sources, wanted), weights, 0)
        weights /= tf.Sum(weights, 1, keep_dims=True)
    return _Taps(sources, weights)


def _areas(align_corners: bool, _axis: int, old: Dim, new: Dim) -> _Taps:
    """Each input pixel counts by how much of it lies under the output pixel."""
    ends = minimum(minimum(old, new) - 1, 1) if align_corners else 0
    scale = cast(old - ends, "f32") / cast(new - ends, "f32")
    steps = tf.ExpandDims(count_to(new, "f32"), 1)
    start, stop = steps * scale, (steps + 1) * scale
    pixels = tf.Floor(start) + count_to(ceil_div(old - ends, maximum(new - ends, 1)) + 1, "f32")
    overlaps = tf.Minimum(pixels + 1, stop) - tf.Maximum(pixels, start)
    return _Taps(_inside(pixels, old), overlaps / scale, overlaps > 0)


def _mitchell(x: float) -> float:
    return (((21 * x - 36) * x * x + 16) if x < 1 else ((-7 * x + 36) * x - 60) * x + 32) / 18


def _lanczos(radius: int, x: float) -> float:
    return float(np.sinc(x) * np.sinc(x / radius))


_FILTERS: dict[str, tuple[float, Callable[[float], float]]] = {
    **{f"lanczos{radius}": (radius, partial(_lanczos, radius)) for radius in (1, 3, 5)},
    "gaussian": (1.5, lambda x: math.exp(-2 * x * x)),
    "box": (1, lambda x: 0.5 if x == 0.5 else float(x < 0.5)),
    "triangle": (1, lambda x: 1 - x),
    "keyscubic": (2, lambda x: _near_cubic(x, -0.5) if x < 1 else _far_cubic(x, -0.5)),
    "mitchellcubic": (2, _mitchell),
}
"""The radius of each, and its weight at a smaller distance."""


def _filtered(scale: Val, translation: Val, kernel_type: str, antialias: bool) -> _Weights:
    are_known = scale.constant is not None and translation.constant is not None
    require(are_known, "its scale or translation is known only at run time; make both constants")
    require(kernel_type.lower() in _FILTERS, f"'{kernel_type}' is not a known kernel_type")
    require((scale.array > 0).all(), "its scale is not positive")
    radius, weigh = _FILTERS[kernel_type.lower()]

    def weights_of(axis: int, old: Dim, new: Dim) -> list[dict[int, float]]:
        step, shift = 1 / scale.array[axis - 1], translation.array[axis - 1]
        stretch, old = max(step, 1) if antialias else 1, tabulated(old)
        rows, shrink = [], np.float32(1 / stretch)
        for pixel in range(tabulated(new)):
            centre, reach = np.float32(pixel + 0.5) * step - step * shift, radius * stretch + 1
            near = range(max(int(centre - reach), 0), min(int(centre + reach) + 1, old))
            distances = {i: float(abs(np.float32(i + 0.5) - centre) * shrink) for i in near}
            weights = {i: weigh(x) for i, x in distances.items() if x < radius and weigh(x)}
            total = sum(weights.values()) if 0 <= centre <= old else 0
            rows.append({i: weight / total for i, weight in weights.items()} if total else {})
        return rows

    return weights_of


def _table(rows: list[dict[int, float]]) -> _Taps:
    if all(list(row.values()) == [1] for row in rows):
        return _Taps(constant([source for row in rows for source in row]))
    width = max(1, *map(len, rows))
    sources = [[*row, *[0] * (width - len(row))] for row in rows]
    weights = [[*row.values(), *[0.0] * (width - len(row))] for row in rows]
    used = [[tap < len(row) for tap in range(width)] for row in rows]
    flags = None if all(map(all, used)) else constant(used)
    return _Taps(constant(sources), constant(weights, "f32"), flags)


def _weighted(x: Val, weights: Val, used: Val | None, axis: int) -> Val:
    """`x` has the two axes of the table from `axis` on."""
    shape = [*sized_shape(weights), *[1] * (rank_of(x) - axis - 2)]
    products = x * reshape(cast(weights, x.dtype), shape)
    return products if used is None else tf.SelectV2(reshape(used, shape), products, 0)


def _in_pieces(sources: Val, weights: Val, used: Val | None) -> list[tuple[Val, Val, Val | None]]:
    """A narrow table column by column. XLA fuses those, where it would store all of the taps."""
    width = sized_shape(sources)[1]
    if not isinstance(width, int) or width > _MAX_UNROLLED_TAPS:
        return [(sources, weights, used)]
    return [
        (
            part(sources, 1, i, 1),
            part(weights, 1, i, 1),
            None if used is None else part(used, 1, i, 1),
        )
        for i in range(width)
    ]


def _resampled(image: Val, result: Spec, method: _Method, axes: tuple[int, int] = (1, 2)) -> Val:
    for axis in axes:
        sources, weights, used = method(axis, sized_shape(image)[axis], sized_shape(result)[axis])
        if weights is None:
            image = tf.GatherV2(image, sources, axis)
            continue
        shares = [
            tf.Sum(_weighted(tf.GatherV2(image, pixels, axis), factors, flags, axis), axis + 1)
            for pixels, factors, flags in _in_pieces(sources, weights, used)
        ]
        image = reduce(tf.AddV2, shares)
    return image


def _scattered_back(dy: Val, result: Spec, method: _Method) -> Val:
    dy = cast(dy, "f64") if result.dtype == "f64" else widen(dy)
    for axis in (1, 2):
        old = sized_shape(result)[axis]
        sources, weights, used = method(axis, old, sized_shape(dy)[axis])
        rows = move_axis(dy, axis, 0)
        if weights is None:
            totals = tf.UnsortedSegmentSum(rows, sources, old)
        else:
            totals = constant(0, dy.dtype, [old, *sized_shape(rows)[1:]])
            for pixels, factors, flags in _in_pieces(sources, weights, used):
                shares = _weighted(tf.ExpandDims(rows, 1), factors, flags, 0)
                totals = tf.TensorScatterAdd(totals, tf.ExpandDims(pixels, 2), shares)
        dy = move_axis(totals, 0, axis)
    return cast(dy, result.dtype)


def interpolate(low: Val, high: Val, share: Val) -> Val:
    """In the kernels' order, which keeps a flat region flat: a cast may truncate it later."""
    return low + (high - low) * share


@in_primitives(tf.ResizeBilinear)
def resize_bilinear(images: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    """An image that keeps its size is copied, so an infinity in it does not turn into NaN."""
    x, old, new = cast(images, "f32"), sized_shape(images), sized_shape(result_spec)
    if old == new:
        return x
    for axis in (2, 1):
        *sides, past = _neighbours(attrs, old[axis], new[axis])
        low, high = (tf.GatherV2(x, _inside(side, old[axis]), axis) for side in sides)
        x = interpolate(low, high, along(past, axis, 4))
        if same_shape(old, new) is not False:
            x = tf.SelectV2(tf.All(tf.Equal(constant(old), constant(new)), 0), low, x)
    return x


@in_primitives(tf.ResizeBicubic, tf.ResizeNearestNeighbor)
def resize(images: Val, op_name: str, attrs: dict[str, Any], result_spec: Spec) -> Val:
    method = partial(_interpolation, op_name, attrs, result_spec.dtype)
    # The columns are slow to gather, so they go first, while there are few rows.
    return _resampled(cast(images, result_spec.dtype), result_spec, method, axes=(2, 1))


@in_primitives(tf.ResizeArea)
def resize_area(images: Val, align_corners: bool, result_spec: Spec) -> Val:
    return _resampled(cast(images, "f32"), result_spec, partial(_areas, align_corners))


@in_primitives(tf.ResizeBilinearGrad, tf.ResizeBicubicGrad, tf.ResizeNearestNeighborGrad)
def resize_grad(grads: Val, op_name: str, attrs: dict[str, Any], result_spec: Spec) -> Val:
    return _scattered_back(
        grads, result_spec, partial(_interpolation, op_name, attrs, result_spec.dtype)
    )


@in_primitives(tf.ScaleAndTranslate, tf.ScaleAndTranslateGrad)
def scale_and_translate(
    x: Val, /, scale: Val, translation: Val, op_name: str, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    weights_of = _filtered(scale, translation, **attrs)

    def forwards(axis: int, old: Dim, new: Dim) -> _Taps:
        return _table(weights_of(axis, old, new))

    def backwards(axis: int, new: Dim, old: Dim) -> _Taps:
        """The transposed table, since a gather is quicker than a scatter."""
        readers: list[dict[int, float]] = [{} for _ in range(tabulated(old))]
        for pixel, row in enumerate(weights_of(axis, old, new)):
            for source, weight in row.items():
                readers[source][pixel] = weight
        return _table(readers)

    if op_name == "ScaleAndTranslate":
        return _resampled(cast(x, "f32"), result_spec, forwards)
    if 0 in sized_shape(x):
        return constant(0, "f32", sized_shape(result_spec))
    return _resampled(x, result_spec, backwards)
