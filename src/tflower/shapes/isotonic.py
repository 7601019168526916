"""The shapes of isotonic regression."""

from __future__ import annotations

from tflower.shapes.checks import expect_min_rank
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


@shape_rule("IsotonicRegression")
def isotonic(x: Operand) -> list[Result]:
    expect_min_rank(x, 1)
    return [x.shape, x.shape]
