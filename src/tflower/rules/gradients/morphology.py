"""The gradient of the dilation of an image."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.values import Val


@gradient(tf.Dilation2D)
def dilation(dy: Val, input: Val, filter: Val, attrs: dict[str, Any]) -> Gradients:
    d_input = tf.Dilation2DBackpropInput(input, filter, dy, **attrs)
    return d_input, tf.Dilation2DBackpropFilter(input, filter, dy, **attrs)
