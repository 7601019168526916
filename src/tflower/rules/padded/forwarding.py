"""Ops that state a shape, which the types of padded values have taken in."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rules.padded.forms import padded_form
from tflower.rules.padded.rows import Rows, Tensor, require_padded


@padded_form(tf.EnsureShape, tf.PlaceholderWithDefault)
def ensure_shape(x: Tensor, /) -> Rows:
    return require_padded(x)
