"""Shapes of ops that crop images to boxes, or select among boxes."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, Dim, Dims
from tflower.shapes.axes import dim_at
from tflower.shapes.checks import (
    expect,
    expect_at_least,
    expect_rank,
    expect_scalar,
    expect_shape,
    stated_dims,
)
from tflower.shapes.operands import Operand
from tflower.shapes.resizing import expect_pixels, resize
from tflower.shapes.table import Result, shape_rule


def _box_count(boxes: Operand, for_each_box: Operand) -> Dim:
    return dim_at(expect_shape(boxes, [*expect_rank(for_each_box, 1), 4]), 0)


@shape_rule("CropAndResize")
def crop_and_resize(image: Operand, boxes: Operand, box_ind: Operand, size: Operand) -> Result:
    return (_box_count(boxes, box_ind), *resize(image, size)[1:])


def _expect_crops(dy: Operand, count: Dim, image_shape: Dims) -> None:
    crops = expect_rank(dy, 4)
    expect_pixels(dy.name, crops)
    expect_pixels("image", image_shape)
    expect_shape(dy, [count, *crops[1:3], image_shape[3]])


@shape_rule("CropAndResizeGradBoxes")
def crop_boxes_grad(dy: Operand, image: Operand, boxes: Operand, box_ind: Operand) -> Result:
    count = _box_count(boxes, box_ind)
    _expect_crops(dy, count, expect_rank(image, 4))
    return (count, 4)


@shape_rule("CropAndResizeGradImage")
def crop_image_grad(
    dy: Operand, boxes: Operand, box_ind: Operand, sizes: Operand, *, declared: Result
) -> Result:
    shape = stated_dims(sizes, 4, declared)
    _expect_crops(dy, _box_count(boxes, box_ind), shape)
    return shape


@shape_rule("NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3")
def suppression(boxes: Operand, scores: Operand, limit: Operand, *thresholds: Operand) -> Result:
    _box_count(boxes, scores)
    expect_scalar(limit, *thresholds)
    expect_at_least(limit, 0)
    overlap = thresholds[0].real if thresholds else None
    expect(overlap is None or 0 <= overlap <= 1, "iou_threshold must be in [0, 1]")
    return (UNKNOWN,)


@shape_rule("NonMaxSuppressionV4")
def padded_suppression(*operands: Operand, pad_to_max_output_size: bool) -> list[Result]:
    selected = suppression(*operands)
    return [(operands[2].scalar,) if pad_to_max_output_size else selected, ()]


@shape_rule("NonMaxSuppressionV5")
def soft_suppression(*operands: Operand, pad_to_max_output_size: bool) -> list[Result]:
    selected, count = padded_suppression(*operands, pad_to_max_output_size=pad_to_max_output_size)
    return [selected, selected, count]
