"""Ops that state a shape, which the sizes of padded values have taken in."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rules.padded.forms import padded_form
from tflower.rules.padded.tensors import Padded


@padded_form(tf.EnsureShape, tf.PlaceholderWithDefault)
def ensure_shape(x: Padded, /) -> Padded:
    return x
