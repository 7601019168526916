"""Pads of padded tensors, and those whose widths only run time knows."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import broadcast
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, placed
from tflower.shapes.slicing import Pick


@padded_form(tf.Pad, tf.PadV2)
def pad(x: Padded, paddings: Val, /, *value: Val, site: PaddedOp) -> Val:
    widths = site.elements(paddings)
    blank = broadcast(value[0] if value else constant(0, x.dtype), site.bounds())
    picks = [Pick(before, 1, dim) for before, dim in zip(widths[::2], x.dims, strict=True)]
    return placed(blank, x.data, picks)
