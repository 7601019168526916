"""Shapes of ops that pick or place elements by index."""

from __future__ import annotations

from tflower.dialect.types import Shape
from tflower.shapes.old.dims import (
    axis_in,
    chain,
    dim_at,
    exact_ints,
    insert,
    ints_of,
    merge,
    part,
    scalar,
    splice,
    total,
    unknown,
)
from tflower.shapes.old.table import Operand, shape_rule
from tflower.shapes.old.variables import content


def _gathered(params: Shape, indices: Shape, axis: int | None, batch_dims: int) -> Shape:
    if params is None or indices is None:
        return None
    batch = batch_dims + len(indices) if batch_dims < 0 else batch_dims
    if axis is None:
        return unknown(len(params) + len(indices) - 1 - batch)
    axis = axis_in(axis, len(params))
    leading = merge(params[:batch], indices[:batch])
    return chain(leading, params[batch:axis], indices[batch:], params[axis + 1 :])


@shape_rule("Gather")
def gather(params: Operand, indices: Operand) -> Shape:
    return _gathered(params.shape, indices.shape, 0, 0)


@shape_rule("GatherV2")
def gather_v2(params: Operand, indices: Operand, axis: Operand, *, batch_dims: int) -> Shape:
    return _gathered(params.shape, indices.shape, scalar(axis), batch_dims)


@shape_rule("ResourceGather")
def resource_gather(resource: Operand, indices: Operand, *, batch_dims: int) -> Shape:
    axis = batch_dims + (indices.rank or 0) if batch_dims < 0 else batch_dims
    return _gathered(content(resource).shape, indices.shape, axis, batch_dims)


def _gathered_nd(params: Shape, indices: Shape) -> Shape:
    depth = dim_at(indices, -1)
    return None if depth is None else chain(part(indices, 0, -1), part(params, depth))


@shape_rule("GatherNd")
def gather_nd(params: Operand, indices: Operand) -> Shape:
    return _gathered_nd(params.shape, indices.shape)


@shape_rule("ResourceGatherNd")
def resource_gather_nd(resource: Operand, indices: Operand) -> Shape:
    return _gathered_nd(content(resource).shape, indices.shape)


@shape_rule("ScatterNd")
def scatter_nd(_indices: Operand, _updates: Operand, shape: Operand) -> Shape:
    return ints_of(shape)


@shape_rule("SparseToDense")
def sparse_to_dense(_indices: Operand, shape: Operand, *_values: Operand) -> Shape:
    return ints_of(shape)


@shape_rule("TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub")
@shape_rule("TensorScatterMin", "TensorScatterMax", "ScatterNdNonAliasingAdd")
def tensor_scatter(tensor: Operand, *_others: Operand) -> Shape:
    return tensor.shape


@shape_rule("OneHot")
def one_hot(indices: Operand, depth: Operand, *_values: Operand, axis: int) -> Shape:
    return insert(indices.shape, axis, scalar(depth))


def _row_shape(data: Operand, indices: Operand) -> Shape:
    return None if indices.rank is None else part(data.shape, indices.rank)


@shape_rule("UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMax")
@shape_rule("UnsortedSegmentMin", "SegmentSumV2", "SegmentProdV2", "SegmentMaxV2", "SegmentMinV2")
def counted_segments(data: Operand, segment_ids: Operand, num_segments: Operand) -> Shape:
    return chain((scalar(num_segments),), _row_shape(data, segment_ids))


@shape_rule("SegmentSum", "SegmentProd", "SegmentMax", "SegmentMin", "SegmentMean")
@shape_rule("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN")
def sorted_segments(data: Operand, *indices: Operand) -> Shape:
    ids = exact_ints(indices[-1])
    return splice(data.shape, 0, None if ids is None else max(ids, default=-1) + 1)


@shape_rule("SparseSegmentSumWithNumSegments", "SparseSegmentMeanWithNumSegments")
@shape_rule("SparseSegmentSqrtNWithNumSegments")
@shape_rule("SparseSegmentSumGrad", "SparseSegmentMeanGrad", "SparseSegmentSqrtNGrad")
def sparse_segments(data: Operand, _indices: Operand, _ids: Operand, rows: Operand) -> Shape:
    return splice(data.shape, 0, scalar(rows))


@shape_rule("DynamicPartition")
def dynamic_partition(data: Operand, partitions: Operand, *, num_partitions: int) -> list[Shape]:
    row, chosen = _row_shape(data, partitions), exact_ints(partitions)
    return [
        chain((None if chosen is None else chosen.count(i),), row) for i in range(num_partitions)
    ]


@shape_rule("DynamicStitch", "ParallelDynamicStitch")
def dynamic_stitch(indices: list[Operand], data: list[Operand]) -> Shape:
    places = chain(*map(exact_ints, indices))
    rows = None if places is None else max((place or 0 for place in places), default=-1) + 1
    return chain((rows,), merge(*map(_row_shape, data, indices)))


@shape_rule("Where")
def where(condition: Operand) -> Shape:
    flags = exact_ints(condition)
    return (None if flags is None else len(flags) - flags.count(0), condition.rank)


@shape_rule("Unique")
def unique(x: Operand) -> list[Shape]:
    values = exact_ints(x)
    return [(None if values is None else len(set(values)),), merge(x.shape, (None,))]


@shape_rule("UniqueWithCounts")
def unique_with_counts(x: Operand) -> list[Shape]:
    values, positions = unique(x)
    return [values, positions, values]


@shape_rule("UniqueV2")
def unique_v2(x: Operand, axis: Operand) -> list[Shape]:
    along = scalar(axis)
    if along is None:
        return [unknown(x.rank), (None,)]
    return [splice(x.shape, along, None), (dim_at(x.shape, along),)]


@shape_rule("UniqueWithCountsV2")
def unique_with_counts_v2(x: Operand, axis: Operand) -> list[Shape]:
    return [*unique_v2(x, axis), (None,)]


@shape_rule("ListDiff")
def list_diff(x: Operand, y: Operand) -> list[Shape]:
    kept, dropped = exact_ints(x), exact_ints(y)
    if kept is None or dropped is None:
        return [(None,)] * 2
    return [(total(*(value not in dropped for value in kept)),)] * 2


@shape_rule("LowerBound", "UpperBound")
def search_sorted(_sorted_inputs: Operand, values: Operand) -> Shape:
    return values.shape


@shape_rule("Bincount")
def bincount(_values: Operand, size: Operand, _weights: Operand) -> Shape:
    return (scalar(size),)


@shape_rule("DenseBincount")
def dense_bincount(values: Operand, size: Operand, _weights: Operand) -> Shape:
    return chain(part(values.shape, 0, -1), (scalar(size),))
