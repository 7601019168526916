"""Shapes of ops that change the colors of an image."""

from __future__ import annotations

from tflower.dialect.dims import equal
from tflower.shapes.axes import dim_at, splice
from tflower.shapes.checks import expect_min_rank, expect_scalar, expect_that
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


@shape_rule("RGBToHSV", "HSVToRGB")
def convert(images: Operand) -> Result:
    expect_min_rank(images, 1)
    expect_that(images, equal(dim_at(images.shape, -1), 3), "have 3 channels")
    return splice(images.shape, -1, 3)


@shape_rule("AdjustHue", "AdjustSaturation")
def adjust(images: Operand, amount: Operand) -> Result:
    expect_min_rank(images, 3)
    expect_scalar(amount)
    return convert(images)
