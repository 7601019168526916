"""The gradient of a projective transform of images."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient, refuse
from tflower.rewrite.tensors import dims_of
from tflower.rewrite.values import Val


def _only_by_image() -> Val:
    refuse("it has a gradient only for its images; put tf.StopGradient before its other operands")


@gradient(tf.ImageProjectiveTransformV2, tf.ImageProjectiveTransformV3, estimate=True)
def warp(dy: Val, images: Val, transforms: Val, op_name: str, attrs: dict[str, Any]) -> Gradients:
    """As in TensorFlow, the gradient is warped back by the inverse transform."""
    matrices = tf.Reshape(tf.PadV2(transforms, [[0, 0], [0, 1]], 1), [-1, 3, 3])
    inverse, corner = tf.SplitV(
        tf.Reshape(tf.MatrixInverse(matrices), [-1, 9]), [8, 1], 1, num_split=2
    )
    dx = tf.ImageProjectiveTransformV3(dy, inverse / corner, dims_of(images)[1:3], 0, **attrs)
    if op_name == "ImageProjectiveTransformV2":
        return dx, _only_by_image
    return dx, _only_by_image, _only_by_image
