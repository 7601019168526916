"""The boxes that suppression keeps, and crops to them."""

from __future__ import annotations

from tflower.dialect.dims import (
    maximum,
    minimum,
)
from tflower.dialect.types import Spec, tensor_of
from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import NO_BOUND, PaddedOp, padded_form
from tflower.rules.padded.tensors import (
    Padded,
)


@padded_form(tf.NonMaxSuppressionV3, tf.NonMaxSuppressionV4)
def suppress(
    boxes: Padded, scores: Padded, limit: Val, /, *thresholds: Val, site: PaddedOp
) -> list[Val | Padded]:
    """A box is chosen only if its score is above the threshold, which -inf never is."""
    most = maximum(site.operand(limit).scalar, 0)
    bound = most if isinstance(most, int) else site.bounds((minimum(most, scores.bounds[0]),))[0]
    require(isinstance(bound, int), "its max_output_size is known only at run time")
    inputs = boxes.filled(0), scores.filled(-float("inf")), bound, *thresholds
    specs = [tensor_of("i32", (bound,)), Spec("i32")]
    chosen, count = tf.NonMaxSuppressionV4(*inputs, pad_to_max_output_size=True, result_spec=specs)
    if not isinstance(most, int):  # those that are chosen first do not depend on the limit
        require(not site.attrs.get("pad_to_max_output_size"), NO_BOUND)
        count = tf.Minimum(count, most)
    first = chosen if site.attrs.get("pad_to_max_output_size") else site.rows(chosen, count)
    return [first, count] if site.name == "NonMaxSuppressionV4" else [first]


@padded_form(tf.CropAndResize)
def crop(image: Val, boxes: Padded, box_ind: Padded, crop_size: Val, site: PaddedOp) -> Val:
    return site.again(image, boxes.filled(0), box_ind.filled(0), crop_size)
