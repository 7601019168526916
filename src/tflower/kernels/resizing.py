"""Resizing of images. Each method is a weighted choice of pixels along one axis at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tflower.kernels.checks import as_shape, check, check_rank, check_shape
from tflower.kernels.precision import round_half_away
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array


class _Taps(NamedTuple):
    """For each output position, the input positions that it reads and the weight of each."""

    sources: Array
    weights: Array
    skips_zeros: bool = False
    """Whether a tap without weight is left out, so that it spreads no NaN."""

    def weigh(self, values: Array) -> Array:
        products = values * self.weights
        return np.where(self.skips_zeros & (self.weights == 0), 0, products)


_Method: TypeAlias = Callable[[int, int, int], _Taps]
"""The taps for a spatial axis (0 or 1), its input size and its output size."""


def _image_size(image: Array) -> tuple[int, ...]:
    check_rank(image, 4, "the image")
    check(all(image.shape[1:3]), "the image must have a height and a width")
    return image.shape[1:3]


def _wanted_size(size: Array) -> tuple[int, ...]:
    check(size.shape == (2,) and size.all(), "size must be a positive height and width")
    return as_shape(size, "size")


def _resample(image: Array, size: Array, method: _Method) -> Array:
    for axis, sizes in enumerate(zip(_image_size(image), _wanted_size(size), strict=True)):
        taps = method(axis, *sizes)
        picked = np.moveaxis(image, axis + 1, -1)[..., taps.sources]
        image = np.moveaxis(taps.weigh(picked).sum(-1), -1, axis + 1)
    return image


def _original_size(dy: Array, image: Array) -> tuple[int, ...]:
    fits = dy.shape[::3] == image.shape[::3]
    check(fits, "the gradient and the original image differ in their batch or channels")
    return _image_size(image)


def _resample_transposed(dy: Array, size: tuple[int, ...], method: _Method) -> Array:
    for axis, sizes in enumerate(zip(size, _image_size(dy), strict=True)):
        taps = method(axis, *sizes)
        shares = taps.weigh(np.moveaxis(dy, axis + 1, -1)[..., None])
        dx = np.zeros((*shares.shape[:3], sizes[0]), shares.dtype)
        np.add.at(dx.T, taps.sources.T, shares.T)
        dy = np.moveaxis(dx, -1, axis + 1)
    return dy


def _positions(attrs: Attrs, old: int, new: int) -> Array:
    """Where output pixels lie among input pixels. In f32, since rounding picks the pixels."""
    corners, centred = attrs["align_corners"], attrs["half_pixel_centers"]
    check(not (corners and centred), "align_corners and half_pixel_centers exclude each other")
    ends = int(corners and new > 1)
    scale = np.float32(old - ends) / np.float32(new - ends)
    return np.asarray((np.arange(new, dtype=np.float32)[:, None] + centred / 2) * scale)


def _split_positions(attrs: Attrs, old: int, new: int) -> tuple[Array, Array]:
    whole, fraction = np.divmod(_positions(attrs, old, new) - attrs["half_pixel_centers"] / 2, 1)
    return whole.astype(int), fraction


def _nearest(attrs: Attrs, _axis: int, old: int, new: int) -> _Taps:
    positions = _positions(attrs, old, new)
    sources = round_half_away(positions) if attrs["align_corners"] else positions
    return _Taps(np.minimum(sources.astype(int), old - 1), np.ones((new, 1), np.int8))


def _bilinear(attrs: Attrs, _axis: int, old: int, new: int) -> _Taps:
    whole, fraction = _split_positions(attrs, old, new)
    sources = np.clip(np.hstack([whole, whole + (fraction > 0)]), 0, old - 1)
    return _Taps(sources, np.hstack([1 - fraction, fraction]))


def _bicubic(attrs: Attrs, _axis: int, old: int, new: int) -> _Taps:
    whole, fraction = _split_positions(attrs, old, new)
    offsets = np.arange(-1, 3)
    # TensorFlow looks the weights up in a table of 1024 steps.
    distances = np.abs(offsets - np.rint(fraction * 1024) / 1024)
    weights = _cubic(distances, -0.5 if attrs["half_pixel_centers"] else -0.75)
    sources = np.clip(whole + offsets, 0, old - 1)
    if attrs["half_pixel_centers"]:
        weights = weights * (sources == whole + offsets)
    return _Taps(sources, weights / weights.sum(1, keepdims=True))


def _cubic(x: Array, a: float) -> Array:
    near, far = np.polyval([a + 2, -a - 3, 0, 1], x), a * np.polyval([1, -5, 8, -4], x)
    return np.select([x < 1, x < 2], [near, far])


def interpolate(first: Array, second: Array, fraction: Array) -> Any:
    """Unlike a weighted sum, this gives a flat region its own value to the last bit."""
    return first + (second - first) * fraction


@kernel("ResizeBilinear")
def bilinear(x: Array, size: Array, *, attrs: Attrs) -> Array:
    old, new = _image_size(x), _wanted_size(size)
    down, across = (_bilinear(attrs, axis, old[axis], new[axis]) for axis in (0, 1))
    x = x.astype(np.float32)
    if old == new:
        return x
    left, right = (x[:, :, columns] for columns in across.sources.T)
    x = interpolate(left, right, across.weights[:, 1, None])
    top, bottom = (x[:, rows] for rows in down.sources.T)
    return np.asarray(interpolate(top, bottom, down.weights[:, 1, None, None]))


@kernel("ResizeBicubic")
def bicubic(x: Array, size: Array, *, attrs: Attrs) -> Array:
    return _resample(x.astype(np.float32), size, partial(_bicubic, attrs)).astype(np.float32)


def _areas(align_corners: bool, _axis: int, old: int, new: int) -> _Taps:
    ends = int(align_corners and old > 1 and new > 1)
    scale = np.float32(old - ends) / np.float32(new - ends)
    edges = np.arange(new + 1, dtype=np.float32)[:, None] * scale
    pixels = np.floor(edges[:-1]) + np.arange(np.ceil(scale) + 1)
    overlaps = np.maximum(np.minimum(pixels + 1, edges[1:]) - np.maximum(pixels, edges[:-1]), 0)
    return _Taps(np.minimum(pixels.astype(int), old - 1), overlaps / scale, skips_zeros=True)


@kernel("ResizeArea")
def area(x: Array, size: Array, *, align_corners: bool) -> Array:
    return _resample(x.astype(np.float32), size, partial(_areas, align_corners)).astype(np.float32)


@kernel("ResizeBilinearGrad", "ResizeBicubicGrad")
def interpolation_grad(dy: Array, x: Array, *, op_name: str, attrs: Attrs) -> Array:
    method = partial(_bilinear if op_name == "ResizeBilinearGrad" else _bicubic, attrs)
    return _resample_transposed(dy, _original_size(dy, x), method).astype(x.dtype)


@kernel("ResizeNearestNeighbor")
def nearest(x: Array, size: Array, *, attrs: Attrs) -> Array:
    for axis, sizes in enumerate(zip(_image_size(x), _wanted_size(size), strict=True)):
        x = x.take(_nearest(attrs, axis, *sizes).sources[:, 0], axis + 1)
    return x


@kernel("ResizeNearestNeighborGrad")
def nearest_grad(dy: Array, size: Array, *, attrs: Attrs) -> Array:
    return _resample_transposed(dy, _wanted_size(size), partial(_nearest, attrs)).astype(dy.dtype)


def _lanczos(radius: int) -> tuple[float, Callable[[Array], Any]]:
    return radius, lambda x: (x < radius) * np.sinc(x) * np.sinc(x / radius)


def _mitchell(x: Array) -> Array:
    near, far = np.polyval([21, -36, 0, 16], x), np.polyval([-7, 36, -60, 32], x)
    return np.select([x < 1, x < 2], [near / 18, far / 18])


_FILTERS: dict[str, tuple[float, Callable[[Array], Any]]] = {
    **{f"lanczos{radius}": _lanczos(radius) for radius in (1, 3, 5)},
    "gaussian": (1.5, lambda x: (x < 1.5) * np.exp(-2 * x * x)),
    "box": (1, lambda x: np.heaviside(0.5 - x, 0.5)),
    "triangle": (1, lambda x: np.maximum(1 - x, 0)),
    "keyscubic": (2, lambda x: _cubic(x, -0.5)),
    "mitchellcubic": (2, _mitchell),
}
"""The radius of each, and its weight at a distance."""


def _filtered(scale: Array, translation: Array, kernel_type: str, antialias: bool) -> _Method:
    check(kernel_type.lower() in _FILTERS, f"kernel_type must be one of {list(_FILTERS)}")
    check_shape(scale, (2,), "scale")
    check_shape(translation, (2,), "translation")
    check((scale > 0).all(), "scale must be positive")
    radius, weight = _FILTERS[kernel_type.lower()]

    def taps(axis: int, old: int, new: int) -> _Taps:
        step = 1 / scale[axis]
        stretch = max(step, 1) if antialias else 1
        middles = np.arange(new, dtype=np.float32)[:, None] + 0.5
        centres = middles * step - step * translation[axis]
        first = np.clip(np.ceil(centres - radius * stretch - 0.5), 0, old - 1).astype(int)
        sources = first + np.arange(min(int(2 * radius * stretch) + 2, old))
        distances = np.abs(sources.astype(np.float32) + 0.5 - centres) * np.float32(1 / stretch)
        weights = weight(distances) * ((sources < old) & (centres >= 0) & (centres <= old))
        totals = weights.sum(1, keepdims=True)
        weights = np.where(totals == 0, 0, weights / totals)
        return _Taps(np.minimum(sources, old - 1), weights, skips_zeros=True)

    return taps


@kernel("ScaleAndTranslate")
def scale_and_translate(
    x: Array, size: Array, scale: Array, translation: Array, *, kernel_type: str, antialias: bool
) -> Array:
    method = _filtered(scale, translation, kernel_type, antialias)
    return _resample(x.astype(np.float32), size, method).astype(np.float32)


@kernel("ScaleAndTranslateGrad")
def scale_and_translate_grad(
    dy: Array, x: Array, scale: Array, translation: Array, *, kernel_type: str, antialias: bool
) -> Array:
    method = _filtered(scale, translation, kernel_type, antialias)
    return _resample_transposed(dy, _original_size(dy, x), method).astype(np.float32)
