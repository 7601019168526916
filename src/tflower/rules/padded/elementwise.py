"""Ops on each element whose operands do not broadcast."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded


@padded_form(tf.Select, tf.AddN)
def same_shapes(*operands: Padded | list[Padded], site: PaddedOp) -> Val:
    return site.again(*operands)
