"""Cropping boxes out of images, and its gradients."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from tflower.dialect.dims import Dims
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import round_half_away
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    count_to,
    masked,
    part,
    reshape,
    sized_shape,
    static,
)
from tflower.rewrite.values import Val
from tflower.rules.groups import Groups
from tflower.rules.primitives.resizing import interpolate
from tflower.rules.primitives.static import in_primitives


class _Neighbour(NamedTuple):
    source: Val
    weight: Val
    slope: int


class _Samples:
    """The points of each box, in tensors that broadcast to [box, y, x, 1]."""

    def __init__(
        self,
        image: Dims,
        crop: Dims,
        boxes: Val,
        images: Val,
        method: str,
        divides_first: bool = False,
    ) -> None:
        self._shape, self._images = (*crop[:3], 1), reshape(images, [crop[0], 1, 1, 1])
        self.neighbours: list[list[_Neighbour]] = []
        self.inside = constant(True)
        for axis in (1, 2):
            last, count = image[axis] - 1, *static(crop[axis])
            start, stop = part(boxes, 1, axis - 1, 1), part(boxes, 1, axis + 1, 1)
            if count > 1:
                span, gaps = stop - start, constant(count - 1, "f32")
                step = span * (last / gaps) if divides_first else span * last / gaps
                points = start * last + count_to(count, "f32") * step
            else:
                points = (start + stop) / 2 * last
            points = reshape(points, [crop[0], *(count if i == axis else 1 for i in (1, 2, 3))])
            inside = (points >= 0) & (points <= last)
            self.inside &= inside
            self.neighbours.append(_around(tf.SelectV2(inside, points, 0), method))

    def flat_corners(self, image: Dims) -> Iterator[tuple[Val, Val]]:
        """The number of each pixel among those of all images, and its weight."""
        for row, column in product(*self.neighbours):
            images, y, x = (cast(i, "i64") for i in (self._images, row.source, column.source))
            yield (images * image[1] + y) * image[2] + x, row.weight * column.weight

    def corners(self) -> Iterator[tuple[Val, _Neighbour, _Neighbour]]:
        for row, column in product(*self.neighbours):
            parts = [broadcast(i, self._shape) for i in (self._images, row.source, column.source)]
            yield tf.ConcatV2(parts, 3), row, column


def _around(points: Val, method: str) -> list[_Neighbour]:
    if method == "nearest":
        return [_Neighbour(cast(round_half_away(points), "i32"), constant(1.0), 0)]
    below = tf.Floor(points)
    return [
        _Neighbour(cast(below, "i32"), 1 - (points - below), -1),
        _Neighbour(cast(tf.Ceil(points), "i32"), points - below, 1),
    ]


@in_primitives(tf.CropAndResize)
def crop_and_resize(
    image: Val, boxes: Val, box_ind: Val, method: str, extrapolation_value: float, result_spec: Spec
) -> Val:
    samples = _Samples(sized_shape(image), sized_shape(result_spec), boxes, box_ind, method)
    y, *others = (cast(tf.GatherNd(image, pixels), "f32") for pixels, _, _ in samples.corners())
    if others:
        down, across = (pair[1].weight for pair in samples.neighbours)
        top, bottom = interpolate(y, others[0], across), interpolate(others[1], others[2], across)
        y = interpolate(top, bottom, down)
    return tf.SelectV2(samples.inside, y, extrapolation_value)


@in_primitives(tf.CropAndResizeGradImage)
def crop_image_grad(grads: Val, boxes: Val, box_ind: Val, method: str, result_spec: Spec) -> Val:
    """A few boxes at a time, so that what is scattered is still in the cache."""
    image, crop = sized_shape(result_spec), sized_shape(grads)
    count, height, width, depth = crop
    groups = Groups(count, height * width * depth)
    samples = _Samples(image, crop, boxes, box_ind, method)
    corners = list(samples.flat_corners(image))

    def add_group(step: Val, dx: Val) -> Val:
        def taken(x: Val) -> Val:
            return groups.take(broadcast(x, (count, height, width, 1)), step)

        dy = masked(groups.is_new(step), groups.take(grads, step))
        dy = tf.SelectV2(taken(samples.inside), dy, 0)
        for pixels, weights in corners:
            dx = tf.TensorScatterAdd(dx, taken(pixels), dy * taken(weights))
        return dx

    blank = constant(0, "f32", [image[0] * image[1] * image[2], depth])
    (dx,) = for_loop(groups.count, add_group, [blank])
    return cast(reshape(dx, image), result_spec.dtype)


@in_primitives(tf.CropAndResizeGradBoxes)
def crop_boxes_grad(grads: Val, image: Val, boxes: Val, box_ind: Val, method: str) -> Val:
    """The kernel rounds the points otherwise than in the crop, and so may take other pixels."""
    samples = _Samples(
        sized_shape(image), sized_shape(grads), boxes, box_ind, method, divides_first=True
    )
    by_row, by_column = [], []
    for pixels, row, column in samples.corners():
        pull = tf.SelectV2(samples.inside, grads * cast(tf.GatherNd(image, pixels), "f32"), 0)
        by_row.append(pull * (row.slope * column.weight))
        by_column.append(pull * (row.weight * column.slope))
    starts, stops = [], []
    for axis, terms in ((1, by_row), (2, by_column)):
        (count,) = static(sized_shape(grads)[axis])
        share = count_to(count, "f32") / (count - 1) if count > 1 else constant([0.5])
        totals = tf.Sum(tf.AddN(terms), [3 - axis, 3]) * (sized_shape(image)[axis] - 1)
        starts.append(tf.Sum(totals * (1 - share), 1))
        stops.append(tf.Sum(totals * share, 1))
    return tf.Pack([*starts, *stops], axis=1)
