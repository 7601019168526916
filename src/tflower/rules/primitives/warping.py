"""Projective transforms of images, as gathers."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import Dim
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.precision import round_half_away
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    clamp,
    part,
    positions,
    reshape,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives


def _reflected(place: Val, size: Dim) -> Val:
    """Whole periods go first, as in the kernel: another order rounds to other pixels."""
    period, distance = 2 * size, tf.Abs(place)
    rest = tf.SelectV2(
        (distance > period) | (place > 0), distance - tf.Floor(distance / period) * period, distance
    )
    before = tf.SelectV2(rest > size, period - rest, rest - 1)
    after = tf.SelectV2(rest >= size, period - rest - 1, rest)
    return tf.SelectV2(place < 0, before, after)


def _brought_inside(place: Val, size: Dim, fill_mode: str) -> Val:
    if fill_mode == "CONSTANT":
        return place
    if fill_mode == "REFLECT":
        place = _reflected(place, size)
    elif fill_mode == "WRAP" and size > 1:
        # TensorFlow counts the turns in steps of one less than the size.
        turns = tf.Floor(tf.Abs(place) / (size - 1))
        past = tf.SelectV2(place > size - 1, place - turns * size, place)
        place = tf.SelectV2(place < 0, place + (turns + 1) * size, past)
    return clamp(place, 0, size - 1)


@in_primitives(tf.ImageProjectiveTransformV3)
def projective_transform(
    images: Val,
    transforms: Val,
    fill_value: Val,
    interpolation: str,
    fill_mode: str,
    result_spec: Spec,
) -> Val:
    count, height, width, channels = sized_shape(images)
    require(height and width, "its images are empty")
    grid = sized_shape(result_spec)[:3]
    row, column = positions(grid, 1, "f32"), positions(grid, 2, "f32")
    a, b, c, d, e, f, g, h = (tf.ExpandDims(part(transforms, 1, i, 1), 2) for i in range(8))
    depth = g * column + h * row + 1
    x = _brought_inside((a * column + b * row + c) / depth, width, fill_mode)
    y = _brought_inside((d * column + e * row + f) / depth, height, fill_mode)
    fill, flat = cast(fill_value, images.dtype), reshape(images, [count, height * width, channels])

    def pixels(y: Val, x: Val) -> Val:
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        places = tf.SelectV2(inside, cast(y, "i32") * width + cast(x, "i32"), 0)
        found = tf.GatherV2(flat, broadcast(places, grid), 1, batch_dims=1)
        return tf.SelectV2(tf.ExpandDims(inside, 3), found, fill)

    def blend(place: Val, floor: Val, first: Val, second: Val) -> Val:
        near, far = tf.ExpandDims(floor + 1 - place, 3), tf.ExpandDims(place - floor, 3)
        return near * cast(first, "f32") + far * cast(second, "f32")

    if interpolation == "NEAREST":
        found = pixels(round_half_away(y), round_half_away(x))
    else:
        top, left = tf.Floor(y), tf.Floor(x)
        lines = [blend(x, left, pixels(at, left), pixels(at, left + 1)) for at in (top, top + 1)]
        found = cast(blend(y, top, *lines), images.dtype)
    return tf.SelectV2(tf.ExpandDims(tf.Equal(depth, 0), 3), fill, found)


@in_primitives(tf.ImageProjectiveTransformV2)
def filled_with_zeros(
    images: Val, transforms: Val, attrs: dict[str, Any], result_spec: Spec
) -> Val:
    return tf.ImageProjectiveTransformV3(
        images, transforms, sized_shape(result_spec)[1:3], 0, **attrs
    )
