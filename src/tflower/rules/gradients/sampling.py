"""As in TensorFlow, no gradient flows through a shuffle."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.gradients import no_gradient

no_gradient(tf.RandomShuffle)
