"""Kernels that sort, select, count or add up the entries of a sparse or ragged tensor."""

from __future__ import annotations

import numpy as np

from tflower.dialect.types import NUMBERS
from tflower.kernels.checks import (
    as_axis,
    as_count,
    as_shape,
    check,
    check_in_range,
    check_min_rank,
    check_rank,
    check_shape,
)
from tflower.kernels.precision import widen
from tflower.kernels.segments import bin_weights, bincount
from tflower.kernels.sparse import row_ids
from tflower.kernels.table import kernel, run_kernel
from tflower.kernels.tensors import Array, dtype_name


def _check_sparse(indices: Array, values: Array, shape: Array) -> tuple[int, ...]:
    check_rank(values, 1, "values")
    sizes = as_shape(shape, "the dense shape")
    check(sizes, "the dense shape must have an axis")
    check_shape(indices, (len(values), len(sizes)), "indices")
    check_in_range(indices, shape, "an index")
    return sizes


@kernel("SparseReorder")
def reorder(indices: Array, values: Array, shape: Array) -> tuple[Array, Array]:
    _check_sparse(indices, values, shape)
    order = np.lexsort(indices.T[::-1])
    return indices[order], values[order]


@kernel("SparseSlice")
def block(
    indices: Array, values: Array, shape: Array, start: Array, size: Array
) -> tuple[Array, ...]:
    _check_sparse(indices, values, shape)
    for corner in (start, size):
        check(len(as_shape(corner)) == len(shape), "start and size need a number for each axis")
    sizes = np.clip(shape - start, 0, size)
    kept = ((indices >= start) & (indices - start < sizes)).all(1)
    return indices[kept] - start, values[kept], sizes


@kernel("SparseTensorDenseAdd")
def add_to_dense(indices: Array, values: Array, shape: Array, dense: Array) -> Array:
    check_shape(dense, _check_sparse(indices, values, shape), "b")
    total = dense.copy()
    np.add.at(total, tuple(indices.T), values)
    return total


@kernel("SparseReduceSum")
def reduce_sum(
    indices: Array, values: Array, shape: Array, axes: Array, *, keep_dims: bool
) -> Array:
    sizes = _check_sparse(indices, values, shape)
    reduced = {as_axis(axis, len(sizes)) for axis in axes.ravel().tolist()}
    is_kept = np.array([axis not in reduced for axis in range(len(sizes))])
    totals = np.zeros(np.where(is_kept, sizes, 1), widen(values).dtype)
    np.add.at(totals, tuple((indices * is_kept).T), widen(values))
    return (totals if keep_dims else totals.squeeze(tuple(reduced))).astype(values.dtype)


@kernel("SparseFillEmptyRowsGrad")
def fill_empty_rows_grad(places: Array, dy: Array) -> tuple[Array, Array]:
    check(places.ndim == dy.ndim == 1, "both operands must be vectors")
    check(dtype_name(dy.dtype) in NUMBERS, "grad_values must be numbers")
    check_in_range(places, len(dy))
    return dy[places], widen(np.delete(dy, places)).sum().astype(dy.dtype)


@kernel("SparseSegmentSumGradV2", "SparseSegmentMeanGradV2", "SparseSegmentSqrtNGradV2")
def sparse_segments_grad(*operands: Array, op_name: str) -> tuple[Array, Array]:
    """Only the rows that the indices name."""
    (dense,) = run_kernel(op_name.removesuffix("V2"), operands, {})
    rows = np.unique(operands[1])
    return dense[rows], rows


def _count_by_row(
    rows: Array, count: int, values: Array, size: Array, weights: Array, binary: bool
) -> Array:
    check_rank(values, 1, "values")
    check((values >= 0).all(), "a value is negative")
    weights = bin_weights(values, weights, binary)
    counts = np.zeros((count, as_count(size, "size")), weights.dtype)
    for row in range(count):
        counts[row] = bincount(values[rows == row], size, weights[rows == row])
    return np.minimum(counts, 1) if binary else counts


@kernel("SparseBincount")
def sparse_bincount(
    indices: Array, values: Array, shape: Array, size: Array, weights: Array, *, binary_output: bool
) -> Array:
    count, *others = _check_sparse(indices, values, shape)
    if not others:
        return _count_by_row(0 * values, 1, values, size, weights, binary_output)[0, ...]
    return _count_by_row(indices[:, 0], count, values, size, weights, binary_output)


@kernel("RaggedBincount")
def ragged_bincount(
    splits: Array, values: Array, size: Array, weights: Array, *, binary_output: bool
) -> Array:
    rows = row_ids("ROW_SPLITS", splits)
    check(len(rows) == values.size, "the splits do not cover the values")
    return _count_by_row(rows, len(splits) - 1, values, size, weights, binary_output)


@kernel("RaggedTensorToSparse")
def ragged_to_sparse(nested_splits: list[Array], values: Array) -> tuple[Array, ...]:
    check_min_rank(values, 1, "values")
    places, sizes = [np.arange(nested_splits[0].size - 1)], [nested_splits[0].size - 1]
    for splits in nested_splits:
        ids = row_ids("ROW_SPLITS", splits)
        check(len(splits) == len(places[0]) + 1, "the splits do not cover the next ones")
        places = [*(place[ids] for place in places), np.arange(len(ids)) - splits[ids]]
        sizes.append(np.diff(splits).max(initial=0))
    check(len(places[0]) == len(values), "the splits do not cover the values")
    item, *inner = np.indices(values.shape).reshape(values.ndim, values.size)
    indices = np.stack([*(place[item] for place in places), *inner], 1).astype(np.int64)
    return indices, values.ravel(), np.array([*sizes, *values.shape[1:]], np.int64)
