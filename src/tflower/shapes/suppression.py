"""Shapes of non-maximum suppression."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, equal, minimum
from tflower.shapes.boxes import box_count
from tflower.shapes.checks import (
    expect,
    expect_at_least,
    expect_rank,
    expect_scalar,
    expect_shape,
    expect_that,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def _expect_thresholds(*thresholds: Operand) -> None:
    expect_scalar(*thresholds)
    overlap = thresholds[0].real if thresholds else None
    expect(overlap is None or 0 <= overlap <= 1, "iou_threshold must be in [0, 1]")


@shape_rule("NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3")
def suppression(boxes: Operand, scores: Operand, limit: Operand, *thresholds: Operand) -> Result:
    box_count(boxes, scores)
    expect_scalar(limit)
    expect_at_least(limit, 0)
    _expect_thresholds(*thresholds)
    return (UNKNOWN,)


@shape_rule("NonMaxSuppressionV4")
def padded_suppression(*operands: Operand, pad_to_max_output_size: bool) -> list[Result]:
    selected = suppression(*operands)
    return [(operands[2].scalar,) if pad_to_max_output_size else selected, ()]


@shape_rule("NonMaxSuppressionV5")
def soft_suppression(*operands: Operand, pad_to_max_output_size: bool) -> list[Result]:
    selected, count = padded_suppression(*operands, pad_to_max_output_size=pad_to_max_output_size)
    return [selected, selected, count]


@shape_rule("NonMaxSuppressionWithOverlaps")
def suppression_by_table(overlaps: Operand, scores: Operand, *limits: Operand) -> Result:
    expect_shape(overlaps, expect_rank(scores, 1) * 2)
    expect_scalar(*limits)
    expect_at_least(limits[0], 0)
    return (UNKNOWN,)


@shape_rule("CombinedNonMaxSuppression")
def suppression_by_class(
    boxes: Operand,
    scores: Operand,
    per_class: Operand,
    total: Operand,
    *thresholds: Operand,
    pad_per_class: bool,
) -> list[Result]:
    batch, count, classes = expect_rank(scores, 3)
    batch, _, kinds, _ = expect_shape(boxes, [batch, count, UNKNOWN, 4]) or ()
    expect_that(boxes, equal(kinds, 1) | equal(kinds, classes), "be for all classes or for each")
    for limit in (per_class, total):
        expect_scalar(limit)
        expect_at_least(limit, 1)
    _expect_thresholds(*thresholds)
    size = minimum(total.scalar, per_class.scalar * classes) if pad_per_class else total.scalar
    return [(batch, size, 4), (batch, size), (batch, size), (batch,)]
