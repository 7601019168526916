"""Shapes of the ops that sort, select, count or add up the entries of a sparse or ragged tensor."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, Dim, Dims, maximum, minimum
from tflower.shapes.axes import dim_at, reduced, splice, unknown
from tflower.shapes.checks import (
    expect,
    expect_at_least,
    expect_min_rank,
    expect_rank,
    expect_shape,
    stated_shape,
)
from tflower.shapes.operands import Operand
from tflower.shapes.segments import bincount, sparse_segments_grad
from tflower.shapes.table import Result, shape_rule


def _entries(indices: Operand, values: Operand, shape: Operand) -> Dims:
    """Their number, and the rank of the dense tensor."""
    expect_at_least(shape, 0)
    return expect_shape(indices, [*expect_rank(values, 1), *expect_rank(shape, 1)]) or ()


@shape_rule("SparseReorder")
def reorder(indices: Operand, values: Operand, shape: Operand) -> list[Result]:
    count, rank = _entries(indices, values, shape)
    return [(count, rank), (count,)]


@shape_rule("SparseSlice")
def block(indices: Operand, values: Operand, shape: Operand, *corners: Operand) -> list[Result]:
    _, rank = _entries(indices, values, shape)
    for corner in corners:
        expect_shape(corner, [rank])
    return [(UNKNOWN, rank), (UNKNOWN,), (rank,)]


def sliced_dense_shape(shape: Operand, start: Operand, size: Operand) -> Result:
    """The elements of the shape that `SparseSlice` gives."""
    if shape.ints is None or start.ints is None or size.ints is None:
        return None
    axes = zip(shape.ints, start.ints, size.ints, strict=True)
    return tuple(minimum(maximum(whole - first, 0), most) for whole, first, most in axes)


@shape_rule("SparseTensorDenseAdd")
def add_to_dense(indices: Operand, values: Operand, shape: Operand, dense: Operand) -> Result:
    _entries(indices, values, shape)
    return expect_shape(dense, shape.ints)


@shape_rule("SparseReduceSum")
def reduce_sum(
    indices: Operand, values: Operand, shape: Operand, axes: Operand, *, keep_dims: bool
) -> Result:
    _entries(indices, values, shape)
    sizes = stated_shape(shape)
    if sizes is None or axes.numbers is None:
        return unknown(len(sizes)) if sizes and keep_dims else None
    return reduced(sizes, axes.numbers, keep_dims)


@shape_rule("SparseFillEmptyRowsGrad")
def fill_empty_rows_grad(places: Operand, dy: Operand) -> list[Result]:
    expect_rank(dy, 1)
    return [expect_rank(places, 1), ()]


@shape_rule("SparseSegmentSumGradV2", "SparseSegmentMeanGradV2", "SparseSegmentSqrtNGradV2")
def sparse_segments_rows(*operands: Operand) -> list[Result]:
    return [splice(sparse_segments_grad(*operands), 0, UNKNOWN), (UNKNOWN,)]


def _bins(values: Operand, size: Operand, weights: Operand) -> Dim:
    expect_rank(values, 1)
    expect_at_least(size, 0)
    return dim_at(bincount(values, size, weights), 0)


@shape_rule("SparseBincount")
def sparse_bincount(
    indices: Operand, values: Operand, shape: Operand, size: Operand, weights: Operand
) -> Result:
    (_, rank), bins = _entries(indices, values, shape), _bins(values, size, weights)
    if rank == 1:
        return (bins,)
    return (dim_at(shape.ints, 0), bins) if (rank > 1) is True else None


@shape_rule("RaggedBincount")
def ragged_bincount(splits: Operand, values: Operand, size: Operand, weights: Operand) -> Result:
    return (expect_rank(splits, 1)[0] - 1, _bins(values, size, weights))


@shape_rule("RaggedTensorToSparse")
def ragged_to_sparse(nested_splits: list[Operand], values: Operand) -> list[Result]:
    expect_min_rank(values, 1)
    for splits in nested_splits:
        expect(expect_rank(splits, 1)[0] > 0, "row splits must not be empty")
    rank = UNKNOWN if values.rank is None else len(nested_splits) + values.rank
    return [(values.size, rank), (values.size,), (rank,)]


def ragged_dense_shape(nested_splits: list[Operand], values: Operand) -> Result:
    """The elements of the shape that `RaggedTensorToSparse` gives."""
    if values.shape is None:
        return None
    return (nested_splits[0].size - 1, *[UNKNOWN] * len(nested_splits), *values.shape[1:])
