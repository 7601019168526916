"""As in TensorFlow, no gradient flows through a lookup table."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.gradients import no_gradient

no_gradient(tf.LookupTableFind, tf.LookupTableFindV2)
