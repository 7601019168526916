"""Shapes of ops that reduce or scan along axes."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN
from tflower.shapes.axes import dim_at, reduced, splice, unknown
from tflower.shapes.checks import expect_axes, expect_scalar, expect_that
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


@shape_rule("Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "EuclideanNorm")
def reduction(x: Operand, axes: Operand, *, keep_dims: bool) -> Result:
    expect_axes(axes, of=x)
    if not x.shape:
        return x.shape
    if (listed := axes.numbers) is None:
        if keep_dims:
            return tuple(1 if dim == 1 else UNKNOWN for dim in x.shape)
        return unknown(len(x.shape) - axes.size)
    return reduced(x.shape, listed, keep_dims)


@shape_rule("Cumsum", "Cumprod", "CumulativeLogsumexp")
def scan(x: Operand, axis: Operand) -> Result:
    expect_scalar(axis)
    expect_axes(axis, of=x)
    return x.shape


@shape_rule("ArgMax", "ArgMin")
def arg_extreme(x: Operand, axis: Operand) -> Result:
    scan(x, axis)
    if (along := axis.number) is None:
        return None if x.rank is None else unknown(x.rank - 1)
    expect_that(x, dim_at(x.shape, along) > 0, "not be empty on the axis")
    return splice(x.shape, along)
