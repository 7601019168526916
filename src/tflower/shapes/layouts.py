"""Shapes of ops that say where an axis, an element or the program itself is."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, equal
from tflower.dialect.settings import format_order
from tflower.shapes.axes import chain, dim_at
from tflower.shapes.checks import (
    expect,
    expect_at_least,
    expect_rank,
    expect_rank_in,
    expect_shape,
    expect_that,
)
from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


@shape_rule("DataFormatDimMap")
def map_axes(x: Operand, *, src_format: str, dst_format: str) -> Result:
    problem = f"'{src_format}' and '{dst_format}' are not two orders of an image's axes"
    expect(format_order(src_format, dst_format) is not None, problem)
    return x.shape


@shape_rule("DataFormatVecPermute")
def permute_sizes(x: Operand, *, src_format: str, dst_format: str) -> Result:
    expect_rank_in(x, 1, 2)
    if x.rank == 2:
        expect_shape(x, [UNKNOWN, 2])
    rows, spatial = dim_at(x.shape, 0), format_order(src_format, dst_format, spatial_only=True)
    fits = equal(rows, len(src_format)) | (spatial is not None and equal(rows, len(spatial)))
    expect_that(x, fits, "have a row for each axis, or for each spatial one")
    return map_axes(x, src_format=src_format, dst_format=dst_format)


@shape_rule("UnravelIndex")
def unravel(indices: Operand, dims: Operand) -> Result:
    expect_rank_in(indices, 0, 1)
    expect_that(indices, indices.size > 0, "have an element")
    expect_at_least(dims, 1)
    return chain(expect_rank(dims, 1), indices.shape)


shape_rule("DeviceIndex")(scalar_result)
