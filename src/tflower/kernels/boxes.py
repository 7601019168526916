"""Kernels on boxes in images: cropping, and its gradients."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tflower.kernels.checks import as_shape, check, check_in_range, check_rank, check_shape
from tflower.kernels.precision import round_half_away
from tflower.kernels.resizing import interpolate
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, numpy_dtype


class _Tap(NamedTuple):
    """One neighbour along one axis of each point of each box."""

    source: Array
    weight: Array
    slope: int
    """The derivative of the weight by the point's position."""


class _Crops:
    """The points that are sampled from each box, as arrays that broadcast to [box, y, x]."""

    def __init__(
        self,
        shape: tuple[int, ...],
        boxes: Array,
        images: Array,
        size: tuple[int, ...],
        method: str,
        divides_first: bool = False,
    ) -> None:
        check(len(shape) == 4 and all(shape[1:3]), "the image must have rank 4 and some pixels")
        check(len(size) == 2 and all(size), "the crop must have a positive height and width")
        check_rank(images, 1, "box_ind")
        check_shape(boxes, (len(images), 4), "boxes")
        check_in_range(images, shape[0], "box_ind")
        self.shape = (len(boxes), *size, shape[3])
        self.images = images[:, None, None]
        self.inside: Any = True
        self.taps: list[list[_Tap]] = []
        for axis, count in enumerate(size):
            last = shape[axis + 1] - 1
            start, stop = boxes[:, axis, None], boxes[:, axis + 2, None]
            points = (start + stop) / 2 * last
            if count > 1:
                span, gaps = stop - start, np.float32(count - 1)
                step = span * (last / gaps) if divides_first else span * last / gaps
                points = start * last + np.arange(count, dtype=np.float32) * step
            points = np.expand_dims(points, 2 - axis)
            inside = (points >= 0) & (points <= last)
            self.inside = self.inside & inside
            self.taps.append(_neighbours(np.where(inside, points, 0), method))

    def corners(self) -> Iterator[tuple[tuple[Array, ...], _Tap, _Tap]]:
        for row, column in product(*self.taps):
            yield (self.images, row.source, column.source), row, column


def _neighbours(points: Array, method: str) -> list[_Tap]:
    if method == "nearest":
        return [_Tap(round_half_away(points).astype(int), np.ones_like(points), 0)]
    fraction = points % 1
    return [
        _Tap(points.astype(int), 1 - fraction, -1),
        _Tap(np.ceil(points).astype(int), fraction, 1),
    ]


@kernel("CropAndResize")
def crop_and_resize(
    x: Array, boxes: Array, images: Array, size: Array, *, method: str, extrapolation_value: float
) -> Array:
    crops = _Crops(x.shape, boxes, images, as_shape(size, "crop_size"), method)
    check(np.isfinite(boxes).all(), "the boxes must be finite")
    y, *others = (x[pixel].astype(np.float32) for pixel, _, _ in crops.corners())
    if others:
        down, across = (taps[1].weight[..., None] for taps in crops.taps)
        upper = interpolate(y, others[0], across)
        y = interpolate(upper, interpolate(others[1], others[2], across), down)
    return np.where(crops.inside[..., None], y, np.float32(extrapolation_value))


@kernel("CropAndResizeGradImage")
def image_gradient(
    dy: Array, boxes: Array, images: Array, image_size: Array, *, T: str, method: str
) -> Array:
    dx = np.zeros(as_shape(image_size, "image_size"), np.float32)
    crops = _Crops(dx.shape, boxes, images, dy.shape[1:3], method)
    check_shape(dy, crops.shape, "grads")
    dy = np.where(crops.inside[..., None], dy, 0)
    for pixel, row, column in crops.corners():
        np.add.at(dx, pixel, dy * (row.weight * column.weight)[..., None])
    return dx.astype(numpy_dtype(T))


@kernel("CropAndResizeGradBoxes")
def box_gradient(dy: Array, x: Array, boxes: Array, images: Array, *, method: str) -> Array:
    """TensorFlow rounds the points otherwise than in the crop, and so may take other pixels."""
    crops = _Crops(x.shape, boxes, images, dy.shape[1:3], method, divides_first=True)
    check_shape(dy, crops.shape, "grads")
    by_position = np.zeros((2, *crops.shape[:3]))
    for pixel, row, column in crops.corners():
        pull = np.where(crops.inside, (dy * x[pixel].astype(np.float32)).sum(3), 0)
        by_position += [pull * row.slope * column.weight, pull * row.weight * column.slope]
    by_box = np.empty(boxes.shape, np.float32)
    for axis, count in enumerate(dy.shape[1:3]):
        along = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
        totals = by_position[axis].sum(2 - axis) * (x.shape[axis + 1] - 1)
        by_box[:, axis], by_box[:, axis + 2] = totals @ (1 - along), totals @ along
    return by_box
