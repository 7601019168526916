"""Kernels that find, sort or tell apart elements."""

from __future__ import annotations

import math

import numpy as np

from tflower.dialect.settings import candidate_count
from tflower.kernels.checks import (
    as_axis,
    as_count,
    as_ints,
    check,
    check_min_rank,
    check_rank,
    check_scalar,
    check_shape,
)
from tflower.kernels.precision import is_integer, widen
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array, numpy_dtype


@kernel("Where")
def where(x: Array) -> Array:
    check_min_rank(x, 1, "the condition")
    return np.argwhere(x != 0).astype(np.int64)


@kernel("UniqueWithCounts", "UniqueWithCountsV2")
def unique_with_counts(x: Array, axes: Array | None = None, *, out_idx: str) -> tuple[Array, ...]:
    """The distinct slices in order of first appearance. No NaN equals another."""
    if axes is None:
        check_rank(x, 1, "the input")
    listed = () if axes is None else as_ints(axes, "axis")
    check(len(listed) == 1 or (not listed and x.ndim == 1), "expected a vector, or one axis")
    axis = as_axis(listed[0] if listed else 0, x.ndim)
    rows = np.moveaxis(widen(x), axis, 0)
    numbers: dict[tuple[object, ...], int] = {}
    keys = rows.reshape(len(rows), math.prod(rows.shape[1:])).tolist()
    ids = np.array([numbers.setdefault(tuple(key), len(numbers)) for key in keys], np.int64)
    _, firsts, counts = np.unique(ids, return_index=True, return_counts=True)
    dtype = numpy_dtype(out_idx)
    return x.take(firsts, axis), ids.astype(dtype), counts.astype(dtype)


@kernel("Unique", "UniqueV2")
def unique(x: Array, axes: Array | None = None, *, out_idx: str) -> tuple[Array, ...]:
    return unique_with_counts(x, axes, out_idx=out_idx)[:2]


@kernel("ListDiff")
def list_diff(x: Array, y: Array, *, out_idx: str) -> tuple[Array, Array]:
    check_rank(x, 1, "x")
    check_rank(y, 1, "y")
    kept = np.flatnonzero(np.isin(widen(x), widen(y), invert=True))
    return x[kept], kept.astype(numpy_dtype(out_idx))


@kernel("TopKV2")
def top_k(x: Array, k: Array, *, index_type: str) -> tuple[Array, Array]:
    check_min_rank(x, 1, "the input")
    check_scalar(k, "k")
    size = x.shape[-1]
    check(0 <= int(k) <= size, f"k is {k}, but must be in [0, {size}]")
    # Sorting the reversed row and reversing the answer puts the first of equals first.
    order = size - 1 - np.argsort(widen(x)[..., ::-1], kind="stable")[..., ::-1][..., : int(k)]
    return np.take_along_axis(x, order, -1), order.astype(numpy_dtype(index_type))


@kernel("ApproxTopK")
def approximate_top_k(x: Array, *, k: int, attrs: Attrs) -> tuple[Array, Array]:
    """Exact, as on a CPU."""
    axis = as_axis(attrs["reduction_dimension"], x.ndim)
    check(0 < attrs["recall_target"] <= 1, "recall_target must be in (0, 1]")
    check(0 < k <= x.shape[axis], f"k is {k}, but must be in [1, {x.shape[axis]}]")
    if not attrs["aggregate_to_topk"]:
        k = candidate_count(x.shape[axis], x.ndim, attrs)
    rows = np.moveaxis(x, axis, -1)
    _, order = top_k(rows if attrs["is_max_k"] else -rows, np.array(k), index_type="i32")
    order = np.moveaxis(order, -1, axis)
    return np.take_along_axis(x, order, axis), order


@kernel("NthElement")
def nth_element(x: Array, n: Array, *, reverse: bool) -> Array:
    check_min_rank(x, 1, "the input")
    check_scalar(n, "n")
    check(0 <= n < x.shape[-1], f"n is {n}, but must be in [0, {x.shape[-1]})")
    return np.asarray(np.sort(widen(x))[..., -1 - n if reverse else n], x.dtype)


@kernel("HistogramFixedWidth")
def histogram(x: Array, ends: Array, bins: Array, *, dtype: str) -> Array:
    check_shape(ends, (2,), "value_range")
    count, (low, high) = as_count(bins, "nbins", 1), ends.astype(np.float64)
    check(low < high, "value_range must be increasing")
    check(count == 1 or not np.isnan(x).any(), "the values must not be NaN")
    distances = np.maximum(x.ravel().astype(np.float64), low) - low
    places = np.fmin(distances / (high / count - low / count), count - 1)
    return np.bincount(places.astype(int), minlength=count).astype(numpy_dtype(dtype))


@kernel("InTopKV2")
def in_top_k(predictions: Array, targets: Array, k: Array) -> Array:
    check_rank(predictions, 2, "predictions")
    check_shape(targets, predictions.shape[:1], "targets")
    check_scalar(k, "k")
    valid = (targets >= 0) & (targets < predictions.shape[1]) & np.isfinite(predictions).all(1)
    if not predictions.size:
        return np.asarray(valid)
    scores = np.take_along_axis(predictions, np.where(valid, targets, 0)[:, None], 1)
    return np.asarray(valid & ((predictions > scores).sum(1) < k))


@kernel("LowerBound", "UpperBound")
def bound(rows: Array, values: Array, *, op_name: str, out_type: str) -> Array:
    """A binary search. Counting would give other places in a row that has a NaN or is unsorted."""
    check_rank(rows, 2, "sorted_inputs")
    check_rank(values, 2, "values")
    check(len(rows) == len(values), "sorted_inputs and values differ in their first size")
    size = rows.shape[1]
    low, high = np.zeros(values.shape, np.int64), np.full(values.shape, size)
    for _ in range(size.bit_length()):
        middle = (low + high) // 2
        probed = np.take_along_axis(rows, np.minimum(middle, size - 1), 1)
        precedes = probed < values if op_name == "LowerBound" else ~(values < probed)
        is_beyond = (low < high) & precedes
        low, high = np.where(is_beyond, middle + 1, low), np.where(is_beyond, high, middle)
    return low.astype(numpy_dtype(out_type))


@kernel("Bucketize")
def bucketize(x: Array, *, boundaries: tuple[float, ...]) -> Array:
    check(list(boundaries) == sorted(boundaries), "the boundaries must be sorted")
    values = x.astype(np.float32) if is_integer(x) else x  # so a large integer is rounded
    edges = np.array(boundaries, np.float32)
    return np.asarray(np.searchsorted(edges, values, "right"), np.int32)
