"""Requirements of ops that pick, place, group and search elements by index."""

from __future__ import annotations

from tflower.shapes.old.dims import axis_in
from tflower.shapes.requirements.table import (
    Given,
    Sizes,
    require,
    require_at_least,
    require_axes,
    require_min_rank,
    require_rank,
    require_same_shapes,
    require_scalars,
    require_shape,
    require_that,
    requirement,
    stated_shape,
)


@requirement("GatherV2")
def gather(params: Given, indices: Given, axis: Given, *, batch_dims: int) -> None:
    require_scalars(axis)
    require(abs(batch_dims) <= indices.rank, f"batch_dims {batch_dims} exceeds the indices' rank")
    batch = batch_dims + indices.rank * (batch_dims < 0)
    for along in axis.known or ():
        fits = batch <= axis_in(along, params.rank)
        require(fits, f"batch_dims {batch_dims} must not exceed the axis {along}")


@requirement("GatherNd", "ResourceGatherNd")
def gather_nd(params: Given, indices: Given) -> None:
    require_min_rank(params, 1)
    require_min_rank(indices, 1)
    require_that(indices, indices.shape[-1] <= params.rank, f"end in at most {params.rank}")


@requirement("TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub")
@requirement("TensorScatterMin", "TensorScatterMax", "ScatterNdNonAliasingAdd")
def scatter(target: Given, indices: Given, updates: Given) -> None:
    require_min_rank(indices, 2)
    *batch, depth = indices.shape
    require_that(indices, 0 < depth <= target.rank, f"end in a size from 1 to {target.rank}")
    require_shape(updates, [*batch, *target.shape[depth:]])


@requirement("ScatterNd")
def scatter_nd(indices: Given, updates: Given, shape: Given, *, result: Sizes | None) -> None:
    if (wanted := stated_shape(shape, result)) is not None:
        scatter(Given("result", wanted), indices, updates)


@requirement("SparseToDense")
def sparse_to_dense(indices: Given, shape: Given, values: Given, default: Given) -> None:
    require_rank(shape, 1)
    require_scalars(default)
    count, depth = (*indices.shape, 1, 1)[:2]
    require_that(indices, indices.rank <= 2 and depth == shape.size, f"be rows of {shape.size}")
    if values.rank:
        require_shape(values, [count])


@requirement("DynamicPartition")
def rows_by_id(data: Given, ids: Given) -> None:
    require_that(data, data.shape[: ids.rank] == ids.shape, f"start with {list(ids.shape)}")


@requirement("DynamicStitch", "ParallelDynamicStitch")
def dynamic_stitch(indices: list[Given], data: list[Given]) -> None:
    for rows, ids in zip(data, indices, strict=True):
        rows_by_id(rows, ids)
        require_at_least(ids, 0)


@requirement("UnsortedSegmentSum", "UnsortedSegmentProd")
@requirement("UnsortedSegmentMax", "UnsortedSegmentMin")
def unsorted_segments(data: Given, ids: Given, count: Given) -> None:
    rows_by_id(data, ids)
    require_scalars(count)


def _require_sorted(ids: Given) -> None:
    require_rank(ids, 1)
    require_at_least(ids, 0)
    require(list(ids.known or ()) == sorted(ids.known or ()), f"'{ids.name}' must be sorted")


@requirement("SegmentSum", "SegmentProd", "SegmentMax", "SegmentMin", "SegmentMean")
def sorted_segments(data: Given, ids: Given) -> None:
    _require_sorted(ids)
    rows_by_id(data, ids)


@requirement("SparseSegmentSumGrad", "SparseSegmentMeanGrad", "SparseSegmentSqrtNGrad")
def sparse_segments_grad(data: Given, indices: Given, ids: Given, *count: Given) -> None:
    require_min_rank(data, 1)
    require_rank(indices, 1)
    require_same_shapes(indices, ids)
    require_scalars(*count)


@requirement("SparseSegmentSum", "SparseSegmentSumWithNumSegments")
@requirement("SparseSegmentMean", "SparseSegmentMeanWithNumSegments")
@requirement("SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments")
def sparse_segments(data: Given, indices: Given, ids: Given, *count: Given) -> None:
    sparse_segments_grad(data, indices, ids, *count)
    _require_sorted(ids)


@requirement("Bincount")
def bincount(values: Given, size: Given, weights: Given) -> None:
    require_scalars(size)
    if weights.size:
        require_same_shapes(values, weights)


@requirement("DenseBincount")
def dense_bincount(values: Given, size: Given, weights: Given) -> None:
    require_rank(values, 0, 1, 2)
    bincount(values, size, weights)


@requirement("Where")
def where(condition: Given) -> None:
    require_min_rank(condition, 1)


@requirement("Unique", "UniqueWithCounts", "ListDiff")
def of_vectors(*operands: Given) -> None:
    for x in operands:
        require_rank(x, 1)


@requirement("UniqueV2", "UniqueWithCountsV2")
def unique_slices(x: Given, axis: Given) -> None:
    if x.rank != 1 or axis.shape != (0,):
        require_shape(axis, [1])
        require_axes(axis, x.rank)


@requirement("LowerBound", "UpperBound")
def search_sorted(rows: Given, values: Given) -> None:
    require_rank(rows, 2)
    require_rank(values, 2)
    require_shape(values, [rows.shape[0], values.shape[1]])
