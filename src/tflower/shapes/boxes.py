"""Shapes of ops that crop images to boxes."""

from __future__ import annotations

from tflower.dialect.dims import Dim, Dims
from tflower.shapes.axes import dim_at
from tflower.shapes.checks import expect_rank, expect_shape, stated_dims
from tflower.shapes.operands import Operand
from tflower.shapes.resizing import expect_pixels, resize
from tflower.shapes.table import Result, shape_rule


def box_count(boxes: Operand, for_each_box: Operand) -> Dim:
    return dim_at(expect_shape(boxes, [*expect_rank(for_each_box, 1), 4]), 0)


@shape_rule("CropAndResize")
def crop_and_resize(image: Operand, boxes: Operand, box_ind: Operand, size: Operand) -> Result:
    return (box_count(boxes, box_ind), *resize(image, size)[1:])


def _expect_crops(dy: Operand, count: Dim, image_shape: Dims) -> None:
    crops = expect_rank(dy, 4)
    expect_pixels(dy.name, crops)
    expect_pixels("image", image_shape)
    expect_shape(dy, [count, *crops[1:3], image_shape[3]])


@shape_rule("CropAndResizeGradBoxes")
def crop_boxes_grad(dy: Operand, image: Operand, boxes: Operand, box_ind: Operand) -> Result:
    count = box_count(boxes, box_ind)
    _expect_crops(dy, count, expect_rank(image, 4))
    return (count, 4)


@shape_rule("CropAndResizeGradImage")
def crop_image_grad(
    dy: Operand, boxes: Operand, box_ind: Operand, sizes: Operand, *, declared: Result
) -> Result:
    shape = stated_dims(sizes, 4, declared)
    _expect_crops(dy, box_count(boxes, box_ind), shape)
    return shape
