"""Image resizing."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import has_rank, require
from tflower.rewrite.tensors import cast, shape_of
from tflower.rewrite.values import Val


def _sources(old: Val, new: Val) -> Val:
    """For each new position along an axis, the old one that it copies."""
    old, new = cast(old, "f32"), cast(new, "f32")
    scale = old / new
    return cast(scale * tf.Range(0, new, 1), "i32")


@decomposition(tf.ResizeNearestNeighbor)
def lower_resize_nearest(
    images: Val, size: Val, align_corners: bool, half_pixel_centers: bool
) -> Val:
    """One gather from the pixels in a row."""
    require(
        not align_corners and not half_pixel_centers, "its pixels are not counted from a corner"
    )
    require(has_rank(images, 4))
    batch, height, width, channels = tf.Unpack(cast(shape_of(images, "i64"), "i32"), num=4)
    new_height, new_width = tf.Unpack(size, num=2)
    new_area, area = new_height * new_width, height * width
    shape = tf.Pack([batch, new_height, new_width, channels])
    rows = tf.Reshape(_sources(height, new_height), [new_height, 1]) * width
    columns = tf.Reshape(_sources(width, new_width), [1, new_width])
    picks = tf.Reshape(rows + columns, [new_area])
    pixels = tf.Reshape(images, [batch, area, channels])
    return tf.Reshape(tf.GatherV2(pixels, picks, constant(1)), shape)
