"""Shapes of the dilation of an image, and of its gradients."""

from __future__ import annotations

from tflower.shapes.axes import splice
from tflower.shapes.checks import expect, expect_rank, expect_shape, merge_dims
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule
from tflower.shapes.windows import window_counts


@shape_rule("Dilation2D")
def dilation(x: Operand, filters: Operand, *, attrs: Attrs) -> Result:
    shape, (height, width, depth) = expect_rank(x, 4), expect_rank(filters, 3)
    strides, rates = attrs["strides"], attrs["rates"]
    is_spatial = all(len(steps) == 4 and steps[0] == steps[3] == 1 for steps in (strides, rates))
    expect(is_spatial, "strides and rates must be [1, height, width, 1]")
    counts = window_counts(shape, (1, height, width, 1), strides, attrs, rates)
    return splice(counts, 3, merge_dims(shape[3], depth))


@shape_rule("Dilation2DBackpropInput", "Dilation2DBackpropFilter")
def dilation_grad(
    x: Operand, filters: Operand, dy: Operand, *, op_name: str, attrs: Attrs
) -> Result:
    expect_shape(dy, dilation(x, filters, attrs=attrs))
    return x.shape if op_name == "Dilation2DBackpropInput" else filters.shape
