"""Kernels that combine the rows that have the same id."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from tflower.kernels.checks import as_count, check, check_rank, check_shape
from tflower.kernels.elementwise import divide
from tflower.kernels.gathering import gather, rows_by_id, scatter_rows
from tflower.kernels.precision import finite_range, widen
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array

_Reducer: TypeAlias = Callable[[Array, Array, int], Array]
"""From rows, the id of each and the number of segments, to one row for each segment."""


def _combined(combine: np.ufunc, rows: Array, ids: Array, count: int) -> Array:
    """The maximum of an empty segment is the lowest finite number."""
    start = combine.identity
    if start is None:
        start = finite_range(rows.dtype)[combine is np.minimum]
    target = np.full((count, *rows.shape[1:]), start, rows.dtype)
    return scatter_rows(widen(target), ids, widen(rows), combine, keeps_nan=True).astype(rows.dtype)


def _sizes(rows: Array, ids: Array, count: int) -> Array:
    """How many rows each segment has, shaped to broadcast against rows."""
    return np.bincount(ids, minlength=count).reshape(count, *[1] * (rows.ndim - 1))


def _extreme(combine: np.ufunc, rows: Array, ids: Array, count: int) -> Array:
    """A maximum or minimum that is 0 for an empty segment."""
    some_row = scatter_rows(np.zeros((count, *rows.shape[1:]), rows.dtype), ids, rows, None)
    return scatter_rows(some_row, ids, rows, combine, keeps_nan=True)


def _averaged(exponent: float, rows: Array, ids: Array, count: int) -> Array:
    totals = _combined(np.add, widen(rows), ids, count)
    divisors = np.maximum(_sizes(rows, ids, count), 1) ** exponent
    return np.asarray(divide(totals, divisors.astype(totals.dtype)), rows.dtype)


def _unsorted(combine: np.ufunc, data: Array, ids: Array, num_segments: Array) -> Array:
    rows, kept = rows_by_id(data, ids), ids.ravel() >= 0
    return _combined(
        combine, rows[kept], ids.ravel()[kept], as_count(num_segments, "the number of segments")
    )


def _sorted(reduce: _Reducer, data: Array, ids: Array, num_segments: Array | None = None) -> Array:
    check_rank(ids, 1, "segment_ids")
    check((np.diff(ids, prepend=0) >= 0).all(), "segment ids must be sorted and not negative")
    count = (
        int(ids.max(initial=-1)) + 1
        if num_segments is None
        else as_count(num_segments, "the number of segments")
    )
    return reduce(rows_by_id(data, ids), ids, count)


def _sparse(exponent: float, data: Array, indices: Array, *segments: Any) -> Array:
    check_rank(indices, 1, "indices")
    return _sorted(partial(_averaged, exponent), gather(data, indices), *segments)


def _sparse_grad(exponent: float, dy: Array, indices: Array, ids: Array, count: Array) -> Array:
    check_rank(indices, 1, "indices")
    check_shape(ids, indices.shape, "segment_ids")
    shares = gather(widen(dy), ids) / _sizes(dy, ids, len(dy))[ids] ** exponent
    return _combined(np.add, shares, indices, as_count(count, "the number of segments")).astype(
        dy.dtype
    )


kernel("UnsortedSegmentSum", "SegmentSumV2")(partial(_unsorted, np.add))
kernel("UnsortedSegmentProd", "SegmentProdV2")(partial(_unsorted, np.multiply))
kernel("UnsortedSegmentMax", "SegmentMaxV2")(partial(_unsorted, np.maximum))
kernel("UnsortedSegmentMin", "SegmentMinV2")(partial(_unsorted, np.minimum))
kernel("SegmentSum")(partial(_sorted, partial(_combined, np.add)))
kernel("SegmentProd")(partial(_sorted, partial(_combined, np.multiply)))
kernel("SegmentMax")(partial(_sorted, partial(_extreme, np.maximum)))
kernel("SegmentMin")(partial(_sorted, partial(_extreme, np.minimum)))
kernel("SegmentMean")(partial(_sorted, partial(_averaged, 1)))
kernel("SparseSegmentSum", "SparseSegmentSumWithNumSegments")(partial(_sparse, 0))
kernel("SparseSegmentMean", "SparseSegmentMeanWithNumSegments")(partial(_sparse, 1))
kernel("SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments")(partial(_sparse, 0.5))
kernel("SparseSegmentSumGrad")(partial(_sparse_grad, 0))
kernel("SparseSegmentMeanGrad")(partial(_sparse_grad, 1))
kernel("SparseSegmentSqrtNGrad")(partial(_sparse_grad, 0.5))


def bin_weights(values: Array, weights: Array, binary: bool = False) -> Array:
    """Empty weights stand for ones, and a binary count ignores them."""
    if weights.size:
        check_shape(weights, values.shape, "weights")
    return np.ones(values.shape, weights.dtype) if binary or not weights.size else weights


@kernel("Bincount")
def bincount(values: Array, size: Array, weights: Array) -> Array:
    count, weights = as_count(size, "size"), bin_weights(values, weights)
    kept = values < count
    return _combined(np.add, weights[kept], values[kept], count)


@kernel("DenseBincount")
def dense_bincount(values: Array, size: Array, weights: Array, *, binary_output: bool) -> Array:
    """A matrix is counted row by row."""
    check(values.ndim <= 2, "the input must have rank 2 or less")
    weights = bin_weights(values, weights, binary_output)
    counts = np.empty((*values.shape[:-1], as_count(size, "size")), weights.dtype)
    for row in np.ndindex(values.shape[:-1]):
        counts[row] = bincount(values[*row, ...], size, weights[*row, ...])
    return np.minimum(counts, 1) if binary_output else counts
