"""Pooling of a padded batch."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, require_plain


@padded_form(tf.MaxPool, tf.AvgPool)
def pool(images: Padded, /, site: PaddedOp) -> Val:
    require_plain(images, range(1, images.rank))
    return site.again(images)
