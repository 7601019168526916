"""Shapes of ops that resize images."""

from __future__ import annotations

from tflower.dialect.dims import Dims
from tflower.shapes.checks import expect, expect_at_least, expect_rank, expect_shape, stated_dims
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def expect_pixels(name: str, shape: Dims) -> None:
    problem = f"'{name}' must have a height and a width, but has shape {list(shape)}"
    expect(0 not in shape[1:3], problem)


def height_and_width(size: Operand) -> Dims:
    expect_at_least(size, 1)
    return stated_dims(size, 2)


@shape_rule("ResizeBilinear", "ResizeBicubic", "ResizeArea", "ResizeNearestNeighbor")
@shape_rule("ResizeNearestNeighborGrad", "ScaleAndTranslate")
def resize(images: Operand, size: Operand, *placement: Operand) -> Dims:
    shape = expect_rank(images, 4)
    expect_pixels(images.name, shape)
    for pair in placement:
        expect_shape(pair, [2])
    return (shape[0], *height_and_width(size), shape[3])


@shape_rule("ResizeBilinearGrad", "ResizeBicubicGrad", "ScaleAndTranslateGrad")
def resize_grad(dy: Operand, image: Operand, *placement: Operand) -> Result:
    resized, shape = expect_rank(dy, 4), expect_rank(image, 4)
    expect_pixels(dy.name, resized)
    expect_pixels(image.name, shape)
    expect_shape(dy, [shape[0], *resized[1:3], shape[3]])
    for pair in placement:
        expect_shape(pair, [2])
    return shape
