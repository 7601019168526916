"""The shape of a projective transform of images."""

from __future__ import annotations

from tflower.dialect.dims import equal
from tflower.shapes.checks import expect, expect_rank, expect_scalar, expect_that
from tflower.shapes.operands import Operand
from tflower.shapes.resizing import height_and_width
from tflower.shapes.table import Attrs, Result, shape_rule


@shape_rule("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def warp(
    images: Operand, transforms: Operand, size: Operand, *fill: Operand, attrs: Attrs
) -> Result:
    interpolation, fill_mode = attrs["interpolation"], attrs["fill_mode"]
    expect(interpolation in ("NEAREST", "BILINEAR"), f"unknown interpolation {interpolation}")
    expect(fill_mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP"), f"unknown mode {fill_mode}")
    (batch, _, _, channels), (count, width) = expect_rank(images, 4), expect_rank(transforms, 2)
    fits = (equal(count, 1) | equal(count, batch)) & equal(width, 8)
    expect_that(transforms, fits, f"have shape [1, 8] or [{batch}, 8]")
    expect_scalar(*fill)
    return (batch, *height_and_width(size), channels)
