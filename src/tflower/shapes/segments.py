"""Shapes of ops that combine the rows that have the same id."""

from __future__ import annotations

from itertools import pairwise

from tflower.dialect.dims import UNKNOWN, Dim
from tflower.shapes.axes import chain, part, splice
from tflower.shapes.checks import (
    expect,
    expect_at_least,
    expect_min_rank,
    expect_rank,
    expect_rank_in,
    expect_same_shapes,
    expect_scalar,
)
from tflower.shapes.gathering import row_shape
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


@shape_rule("UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMax", "UnsortedSegmentMin")
@shape_rule("SegmentSumV2", "SegmentProdV2", "SegmentMaxV2", "SegmentMinV2")
def counted_segments(data: Operand, ids: Operand, count: Operand) -> Result:
    expect_scalar(count)
    return chain((count.scalar,), row_shape(data, ids))


def _count_sorted(ids: Operand) -> Dim:
    """The number of segments that sorted ids call for."""
    expect_rank(ids, 1)
    expect_at_least(ids, 0)
    if (known := ids.ints) is None:
        return UNKNOWN
    expect(all((a <= b) is not False for a, b in pairwise(known)), f"'{ids.name}' must be sorted")
    return known[-1] + 1 if known else 0


@shape_rule("SegmentSum", "SegmentProd", "SegmentMax", "SegmentMin", "SegmentMean")
def sorted_segments(data: Operand, ids: Operand) -> Result:
    count = _count_sorted(ids)
    row_shape(data, ids)
    return splice(data.shape, 0, count)


def _expect_sparse(data: Operand, indices: Operand, ids: Operand, *count: Operand) -> None:
    expect_min_rank(data, 1)
    expect_rank(indices, 1)
    expect_same_shapes(indices, ids)
    expect_scalar(*count)


@shape_rule("SparseSegmentSum", "SparseSegmentSumWithNumSegments")
@shape_rule("SparseSegmentMean", "SparseSegmentMeanWithNumSegments")
@shape_rule("SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments")
def sparse_segments(data: Operand, indices: Operand, ids: Operand, *count: Operand) -> Result:
    _expect_sparse(data, indices, ids, *count)
    needed = _count_sorted(ids)
    return splice(data.shape, 0, count[0].scalar if count else needed)


@shape_rule("SparseSegmentSumGrad", "SparseSegmentMeanGrad", "SparseSegmentSqrtNGrad")
def sparse_segments_grad(dy: Operand, indices: Operand, ids: Operand, count: Operand) -> Result:
    _expect_sparse(dy, indices, ids, count)
    return splice(dy.shape, 0, count.scalar)


@shape_rule("Bincount")
def bincount(values: Operand, size: Operand, weights: Operand) -> Result:
    expect_scalar(size)
    if (weights.size > 0) is True:
        expect_same_shapes(values, weights)
    return (size.scalar,)


@shape_rule("DenseBincount")
def dense_bincount(values: Operand, size: Operand, weights: Operand) -> Result:
    expect_rank_in(values, 0, 1, 2)
    return chain(part(values.shape, 0, -1), bincount(values, size, weights))
