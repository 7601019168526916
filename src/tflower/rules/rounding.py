"""A rounding that TensorFlow's kernels use, but that is no op."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Val


def round_half_away(x: Val) -> Val:
    """Ties go away from zero. `floor(x + 0.5)` would round the float just below a half up."""
    below = tf.Floor(x)
    rest = x - below
    return below + cast(tf.SelectV2(x < 0, rest > 0.5, rest >= 0.5), x.dtype)
