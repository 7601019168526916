"""Gradients of cropping by boxes."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import cast, dims_of, shape_of
from tflower.rewrite.values import Val


@gradient(tf.CropAndResize)
def crop_and_resize(dy: Val, image: Val, boxes: Val, box_ind: Val, method: str) -> Gradients:
    def d_image() -> Val:
        found = tf.CropAndResizeGradImage(
            dy, boxes, box_ind, shape_of(image), T="f32", method=method
        )
        return cast(found, image.dtype)

    # The nearest pixel does not change as a box moves a little.
    d_boxes = tf.CropAndResizeGradBoxes(dy, image, boxes, box_ind) if method == "bilinear" else None
    return d_image, d_boxes, None, None


@gradient(tf.CropAndResizeGradImage)
def crop_and_resize_grad_image(
    dy: Val, grads: Val, boxes: Val, box_ind: Val, method: str
) -> Gradients:
    d_grads = tf.CropAndResize(dy, boxes, box_ind, dims_of(grads)[1:3], method=method)
    return d_grads, crop_and_resize(grads, dy, boxes, box_ind, method)[1]
