"""Crops to boxes whose number depends on data."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded


@padded_form(tf.CropAndResize)
def crop(image: Val, boxes: Padded, box_ind: Padded, crop_size: Val, site: PaddedOp) -> Val:
    return site.again(image, boxes.filled(0), box_ind.filled(0), crop_size)
