"""Shapes of ops that resize, crop and filter images and boxes."""

from __future__ import annotations

from tflower.dialect.types import Shape
from tflower.shapes.old.dims import dim_at, ints_of, scalar, with_rank
from tflower.shapes.old.table import Operand, shape_rule


@shape_rule("ResizeBilinear", "ResizeBicubic", "ResizeArea", "ResizeNearestNeighbor")
@shape_rule("ResizeNearestNeighborGrad", "ScaleAndTranslate")
def resize(images: Operand, size: Operand, *_others: Operand) -> Shape:
    batch, _, _, channels = with_rank(images.shape, 4)
    return (batch, *with_rank(size.ints, 2), channels)


@shape_rule("ResizeBilinearGrad", "ResizeBicubicGrad", "ScaleAndTranslateGrad")
def resize_grad(_grads: Operand, original_image: Operand, *_others: Operand) -> Shape:
    return with_rank(original_image.shape, 4)


@shape_rule("CropAndResize")
def crop_and_resize(image: Operand, boxes: Operand, _box_ind: Operand, size: Operand) -> Shape:
    return (dim_at(boxes.shape, 0), *with_rank(size.ints, 2), dim_at(image.shape, 3))


@shape_rule("CropAndResizeGradImage")
def crop_image_grad(_grads: Operand, _boxes: Operand, _box_ind: Operand, size: Operand) -> Shape:
    return with_rank(ints_of(size), 4)


@shape_rule("CropAndResizeGradBoxes")
def crop_boxes_grad(_grads: Operand, _image: Operand, boxes: Operand, _box_ind: Operand) -> Shape:
    return (dim_at(boxes.shape, 0), 4)


@shape_rule("AdjustContrastv2", "AdjustHue", "AdjustSaturation", "RGBToHSV", "HSVToRGB")
def recolored(images: Operand, *_others: Operand) -> Shape:
    return images.shape


@shape_rule("NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3")
def suppression(*_operands: Operand) -> Shape:
    return (None,)


@shape_rule("NonMaxSuppressionV4")
def padded_suppression(*operands: Operand, pad_to_max_output_size: bool) -> list[Shape]:
    return [(scalar(operands[2]) if pad_to_max_output_size else None,), ()]


@shape_rule("NonMaxSuppressionV5")
def soft_suppression(*operands: Operand, pad_to_max_output_size: bool) -> list[Shape]:
    selected, count = padded_suppression(*operands, pad_to_max_output_size=pad_to_max_output_size)
    return [selected, selected, count]


@shape_rule("ImageProjectiveTransformV3")
def warp(images: Operand, _transforms: Operand, size: Operand, _fill: Operand) -> Shape:
    return resize(images, size)
