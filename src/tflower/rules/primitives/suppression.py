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
    cast,
    count_to,
    known_dims,
    masked,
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
    """Each turn takes the best box of all classes, and so visits only one class of each image."""
    (batch, count, classes), size = sized_shape(scores), sized_shape(result_spec[1])[1]
    if 0 in (count, classes, size):
        return [constant(0, spec.dtype, sized_shape(spec)) for spec in result_spec]
    by_class = transpose(boxes, [0, 2, 1, 3])
    last_set = sized_shape(by_class)[1] - 1  # all classes may share one set of boxes
    most, images = max_output_size_per_class, count_to(batch)

    def take_best(turn: Val, left: Val, heads: Val, counts: Val, *taken: Val) -> list[Val]:
        """`left` has the scores of the boxes that are left, and `heads` the best of each class."""
        label = tf.ArgMax(heads, 1, output_type="i32")
        has_box = reshape(tf.Max(heads, 1) > _LAST, [batch, 1, 1])
        row = tf.SelectV2(has_box, _at(left, tf.ExpandDims(label, 1)), _LAST)
        own_boxes = _at(by_class, tf.ExpandDims(tf.Minimum(label, last_set), 1))
        best = tf.ExpandDims(tf.ArgMax(row, 2, output_type="i32"), 2)
        news = [reshape(x, [batch, 1]) for x in (_at(row, best), label, best)]
        is_due = tf.Equal(count_to(size), turn)
        taken = tuple(tf.SelectV2(is_due, *pair) for pair in zip(news, taken, strict=True))
        goes = (overlaps_of(own_boxes)(best) > iou_threshold) | tf.Equal(count_to(count), best)
        row = reshape(tf.SelectV2(goes, _LAST, row), [batch, count])
        left = tf.TensorScatterUpdate(left, tf.Pack([images, label], axis=1), row)
        is_own = tf.Equal(count_to(classes), tf.ExpandDims(label, 1))
        counts += cast(is_own, "i32")
        heads = tf.SelectV2(is_own, tf.Max(row, 1, keep_dims=True), heads)
        return [turn + 1, left, tf.SelectV2(counts < most, heads, _LAST), counts, *taken]

    def goes_on(turn: Val, _left: Val, heads: Val, *_: Val) -> Val:
        return (turn < size) & tf.Any(heads > _LAST, [0, 1])

    left = transpose(tf.SelectV2(scores > score_threshold, scores, _LAST), [0, 2, 1])
    nothing = [constant(_LAST, "f32", [batch, size]), *[constant(0, "i32", [batch, size])] * 2]
    start = [left, tf.Max(left, 2), constant(0, "i32", [batch, classes]), *nothing]
    best, labels, places = while_loop(goes_on, take_best, [0, *start])[4:]
    all_boxes = reshape(by_class, [batch, (last_set + 1) * count, 4])
    corners = _at(all_boxes, tf.Minimum(labels, last_set) * count + places)
    if clip_boxes:
        corners = tf.ClipByValue(corners, 0, 1)
    is_real = best > _LAST
    results = [masked(is_real, x) for x in (corners, best, cast(labels, "f32"))]
    return [*results, tf.Sum(cast(is_real, "i32"), 1)]
