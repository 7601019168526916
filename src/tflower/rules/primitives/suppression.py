"""Non-maximum suppression, as a loop that takes the best box that is left in each row."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tflower.dialect.dims import Dim, maximum, minimum
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    count_to,
    known_dims,
    masked,
    pad_axis,
    rank_of,
    reshape,
    sized_shape,
    transpose,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives

_LAST = float("-inf")


class Selection(NamedTuple):
    """Past the `size` of a row, its `boxes` and `scores` are 0."""

    boxes: Val
    scores: Val
    size: Val


def _at(x: Val, places: Val) -> Val:
    """Some elements of each row."""
    axis = rank_of(places) - 1
    return tf.GatherV2(x, places, axis, batch_dims=axis)


def overlaps_of(boxes: Val) -> Callable[[Val], Val]:
    """From one box of each row to its intersection over union with all boxes of the row."""
    y1, x1, y2, x2 = tf.Unpack(widen(boxes), num=4, axis=-1)
    top, bottom = tf.Minimum(y1, y2), tf.Maximum(y1, y2)
    left, right = tf.Minimum(x1, x2), tf.Maximum(x1, x2)
    areas = (bottom - top) * (right - left)

    def overlaps(best: Val) -> Val:
        height, width = (
            tf.Maximum(tf.Minimum(_at(high, best), high) - tf.Maximum(_at(low, best), low), 0)
            for low, high in ((top, bottom), (left, right))
        )
        shared, own = height * width, _at(areas, best)
        return masked(~(own <= 0) & ~(areas <= 0), shared / (own + areas - shared))

    return overlaps


def select(
    overlaps: Callable[[Val], Val],
    scores: Val,
    most: Dim,
    max_overlap: Val,
    floor: Val,
    sigma: Val | None = None,
) -> Selection:
    """The last axis has the boxes. With a positive `sigma`, overlaps lower scores instead."""
    *rows, count = sized_shape(scores)
    dtype, scores, floor = scores.dtype, widen(scores), widen(floor)
    start = [constant(0, each, [*rows, most]) for each in ("i32", scores.dtype)]
    start.append(constant(0, "i32", [*rows, 1]))

    def take_best(turn: Val, chosen: Val, final: Val, found: Val, left: Val, now: Val) -> list[Val]:
        # A negative score rises as it decays, yet its box waits for its turn by the first score.
        ranks = scores if sigma is None else tf.Minimum(now, scores)
        best = tf.ExpandDims(tf.ArgMax(tf.SelectV2(left, ranks, _LAST), -1, output_type="i32"), -1)
        is_real = _at(left, best)  # a box that is left ranks above all others
        is_due = is_real & tf.Equal(count_to(most), turn)
        chosen, final = (
            tf.SelectV2(is_due, best, chosen),
            tf.SelectV2(is_due, _at(now, best), final),
        )
        shared = overlaps(best)
        goes = shared > widen(max_overlap)
        if sigma is not None:
            is_soft = sigma > 0
            now = tf.SelectV2(is_soft, now * tf.Exp(-0.5 / widen(sigma) * shared * shared), now)
            goes = tf.SelectV2(is_soft, ~(now > floor), goes)
        left &= ~goes & tf.NotEqual(count_to(count), best)
        return [turn + 1, chosen, final, found + cast(is_real, "i32"), left, now]

    def goes_on(turn: Val, _chosen: Val, _final: Val, found: Val, *_: Val) -> Val:
        """Until a turn finds no box in any row."""
        some_found = tf.Any(tf.Equal(found, turn), list(range(rank_of(found))))
        return some_found & (turn < minimum(count, most))

    if count != 0 and most != 0:
        start = while_loop(goes_on, take_best, [0, *start, scores > floor, scores])[1:]
    return Selection(start[0], cast(start[1], dtype), reshape(start[2], rows))


@in_primitives(tf.NonMaxSuppressionV4, tf.NonMaxSuppressionV5)
def suppress(
    boxes: Val, scores: Val, limit: Val, /, *others: Val, pad_to_max_output_size: bool, op_name: str
) -> list[Val]:
    require(pad_to_max_output_size, "its size depends on data; run -tf-pad-to-bounds first")
    (most,) = known_dims(limit, "max_output_size")
    found = select(overlaps_of(boxes), scores, maximum(most, 0), *others)
    return list(found) if op_name == "NonMaxSuppressionV5" else [found.boxes, found.size]


@in_primitives(tf.CombinedNonMaxSuppression)
def suppress_by_class(
    boxes: Val,
    scores: Val,
    max_output_size_per_class: Val,
    iou_threshold: Val,
    score_threshold: Val,
    clip_boxes: bool,
    result_spec: list[Spec],
) -> list[Val]:
    (batch, count, classes), size = sized_shape(scores), sized_shape(result_spec[1])[1]
    if 0 in (count, classes):
        return [constant(0, spec.dtype, sized_shape(spec)) for spec in result_spec]
    most = minimum(count, size) if isinstance(count, int) else size
    if max_output_size_per_class.ints not in (None, (None,)):
        most = minimum(most, *known_dims(max_output_size_per_class, "size"))
    by_class = broadcast(transpose(boxes, [0, 2, 1, 3]), [batch, classes, count, 4])
    limits = most, iou_threshold, score_threshold
    found = select(overlaps_of(by_class), transpose(scores, [0, 2, 1]), *limits)
    counts = tf.Minimum(found.size, max_output_size_per_class)

    def flat(x: Val, spare: float) -> Val:
        """The classes one after the other, and enough to fill the result."""
        joined = reshape(x, [batch, classes * most])
        return pad_axis(joined, 1, 0, maximum(size - classes * most, 0), spare)

    ranks = tf.SelectV2(count_to(most) < tf.ExpandDims(counts, -1), found.scores, _LAST)
    best, places = tf.TopKV2(flat(ranks, _LAST), size)
    labels = tf.Minimum(places // most, classes - 1)
    all_boxes = reshape(by_class, [batch, classes * count, 4])
    corners = _at(all_boxes, labels * count + _at(flat(found.boxes, 0), places))
    if clip_boxes:
        corners = tf.ClipByValue(corners, 0, 1)
    is_real = best > _LAST
    results = [masked(is_real, x) for x in (corners, best, cast(labels, "f32"))]
    return [*results, tf.Sum(cast(is_real, "i32"), 1)]
