"""Kernels of non-maximum suppression."""

from __future__ import annotations

import heapq
from collections.abc import Callable

import numpy as np

from tflower.kernels.checks import as_int, check, check_rank, check_scalar, check_shape
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array

_LOWEST = np.array(np.finfo(np.float32).min)
_NOT_SOFT = np.array(0, np.float32)

_Overlaps = Callable[[int, list[int]], Array]
"""How much one box overlaps each of some others."""


def _overlaps_of(boxes: Array, scores: Array, max_overlap: Array) -> _Overlaps:
    """The intersection over the union, which is 0 for a box without area."""
    check_shape(boxes, (scores.size, 4), "boxes")
    check(0 <= max_overlap.item() <= 1, "iou_threshold must be in [0, 1]")
    low, high = np.sort(boxes.astype(np.float32).reshape(-1, 2, 2), 1).swapaxes(0, 1)
    areas = (high - low).prod(1)

    def overlaps(box: int, others: list[int]) -> Array:
        sides = np.minimum(high[box], high[others]) - np.maximum(low[box], low[others])
        shared = np.maximum(sides, 0).prod(1)
        is_empty = (areas[box] <= 0) | (areas[others] <= 0)
        return np.where(is_empty, 0, shared / (areas[box] + areas[others] - shared))

    return overlaps


def _select(
    overlaps: _Overlaps,
    scores: Array,
    most: Array,
    max_overlap: Array,
    floor: Array,
    sigma: Array = _NOT_SOFT,
) -> tuple[Array, Array]:
    """The chosen boxes and their scores. A box is compared with them once it is the best left."""
    check_rank(scores, 1, "scores")
    for limit in (most, max_overlap, floor, sigma):
        check_scalar(limit, "each limit")
    check(most >= 0 and sigma >= 0, "max_output_size and soft_nms_sigma must not be negative")
    waiting = sorted((-score, box, 0) for box, score in enumerate(scores) if score > floor)
    chosen: list[int] = []
    final = []
    while waiting and len(chosen) < most:
        negated, box, compared = heapq.heappop(waiting)
        score, found = -negated, overlaps(box, chosen[compared:])
        if sigma > 0:
            score = (score * np.exp(-0.5 / sigma * found**2).prod()).astype(scores.dtype)
        elif (found > max_overlap).any():
            continue
        if score == -negated:
            chosen.append(box)
            final.append(score)
        elif score > floor:
            heapq.heappush(waiting, (-score, box, len(chosen)))
    return np.array(chosen, np.int32), np.array(final, scores.dtype)


@kernel("NonMaxSuppression")
def suppress_by_attribute(
    boxes: Array, scores: Array, most: Array, *, iou_threshold: float
) -> Array:
    return suppress(boxes, scores, most, np.array(iou_threshold, np.float32))


@kernel("NonMaxSuppressionV2", "NonMaxSuppressionV3")
def suppress(
    boxes: Array, scores: Array, most: Array, max_overlap: Array, floor: Array = _LOWEST
) -> Array:
    return _select(_overlaps_of(boxes, scores, max_overlap), scores, most, max_overlap, floor)[0]


@kernel("NonMaxSuppressionV4", "NonMaxSuppressionV5")
def suppress_and_count(
    boxes: Array, scores: Array, *limits: Array, pad_to_max_output_size: bool, op_name: str
) -> tuple[Array, ...]:
    found = _select(_overlaps_of(boxes, scores, limits[1]), scores, *limits)
    count = np.array(found[0].size, np.int32)
    padding = int(limits[0] - count) if pad_to_max_output_size else 0
    chosen, final = (np.pad(x, (0, padding)) for x in found)
    return (chosen, final, count) if op_name == "NonMaxSuppressionV5" else (chosen, count)


@kernel("NonMaxSuppressionWithOverlaps")
def suppress_by_table(overlaps: Array, scores: Array, *limits: Array) -> Array:
    check_shape(overlaps, (scores.size, scores.size), "overlaps")
    return _select(lambda box, others: overlaps[box, others], scores, *limits)[0]


@kernel("CombinedNonMaxSuppression")
def suppress_by_class(
    boxes: Array,
    scores: Array,
    per_class: Array,
    total: Array,
    *thresholds: Array,
    pad_per_class: bool,
    clip_boxes: bool,
) -> tuple[Array, ...]:
    """Of equal scores the first class and box win. TensorFlow takes them in no fixed order."""
    check_rank(scores, 3, "scores")
    check_rank(boxes, 4, "boxes")
    batch, count, classes = scores.shape
    check_shape(boxes, (batch, count, 1 if boxes.shape[2] == 1 else classes, 4), "boxes")
    each, size = as_int(per_class, "max_output_size_per_class"), as_int(total, "max_total_size")
    check(each > 0 and size > 0, "the sizes must be positive")
    if pad_per_class:
        size = min(size, each * classes)
    boxes = np.broadcast_to(boxes, (batch, count, classes, 4))
    table, counts = np.zeros((batch, size, 6), np.float32), np.zeros(batch, np.int32)
    for image in range(batch):
        found = [
            (*boxes[image, box, label], scores[image, box, label], label)
            for label in range(classes)
            for box in suppress(
                boxes[image, :, label], scores[image, :, label], per_class, *thresholds
            )
        ]
        best = sorted(found, key=lambda row: -row[4])[:size]
        table[image, : len(best)], counts[image] = np.reshape(best, (-1, 6)), len(best)
    corners = np.clip(table[..., :4], 0, 1) if clip_boxes else table[..., :4]
    return corners, table[..., 4], table[..., 5], counts
