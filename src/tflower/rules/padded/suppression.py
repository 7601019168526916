"""The boxes that non-maximum suppression keeps."""

from __future__ import annotations

from collections.abc import Callable

from tflower.dialect.dims import highest, is_sized, maximum, minimum
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import reshape
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import NO_BOUND, PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, require_plain
from tflower.rules.primitives.suppression import overlaps_of, select

_NEVER_CHOSEN = float("-inf")


def _selected(
    site: PaddedOp, overlaps: Callable[[Val], Val], scores: Padded, limit: Val, *thresholds: Val
) -> tuple[Val | Padded, Val | Padded, Val]:
    """The boxes, their scores, and how many they are."""
    most = maximum(site.operand(limit).scalar, 0)
    is_filled = site.attrs.get("pad_to_max_output_size")
    require(is_sized(most) or not is_filled, NO_BOUND)
    bound = most
    if not is_sized(most):
        top = highest(most)
        bound = scores.bounds[0] if top is None else minimum(top, scores.bounds[0])
    elif not is_filled and isinstance(scores.bounds[0], int):
        bound = minimum(most, scores.bounds[0])
    found = select(overlaps, scores.filled(_NEVER_CHOSEN), bound, *thresholds)
    if is_filled:
        return found
    # Those that are chosen first do not depend on the limit.
    count = tf.Minimum(found.size, reshape(limit, ()))
    boxes = site.rows(found.boxes, count)
    return boxes, boxes.like(found.scores), count


@padded_form(tf.NonMaxSuppression, tf.NonMaxSuppressionV2, tf.NonMaxSuppressionV3)
def suppress(boxes: Padded, scores: Padded, /, *limits: Val, site: PaddedOp) -> Val | Padded:
    limit, *thresholds = limits
    if not thresholds:
        thresholds.append(constant(site.attrs["iou_threshold"], "f32"))
    if len(thresholds) == 1:
        thresholds.append(constant(value_range(scores.dtype, finite=True)[0], scores.dtype))
    return _selected(site, overlaps_of(boxes.data), scores, limit, *thresholds)[0]


@padded_form(tf.NonMaxSuppressionV4, tf.NonMaxSuppressionV5)
def suppress_and_count(
    boxes: Padded, scores: Padded, /, *limits: Val, site: PaddedOp
) -> list[Val | Padded]:
    chosen, final, count = _selected(site, overlaps_of(boxes.data), scores, *limits)
    return [chosen, final, count] if site.name == "NonMaxSuppressionV5" else [chosen, count]


@padded_form(tf.NonMaxSuppressionWithOverlaps)
def suppress_by_table(
    table: Padded, scores: Padded, /, *limits: Val, site: PaddedOp
) -> Val | Padded:
    def overlaps(best: Val) -> Val:
        return reshape(tf.GatherV2(table.data, best, 1), scores.bounds)

    return _selected(site, overlaps, scores, *limits)[0]


@padded_form(tf.CombinedNonMaxSuppression)
def suppress_by_class(boxes: Padded, scores: Padded, /, *limits: Val, site: PaddedOp) -> list[Val]:
    require_plain(boxes, [2])
    require_plain(scores, [2])
    require(is_sized(site.dims()[1]), "its sizes are known only at run time; make them constants")
    return site.results(boxes.filled(0), scores.filled(_NEVER_CHOSEN), *limits)
