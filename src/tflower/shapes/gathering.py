"""Shapes of ops that read or write at indices held in a tensor."""

from __future__ import annotations

from functools import reduce

from tflower.dialect.dims import UNKNOWN, equal, maximum, number
from tflower.shapes.axes import chain, dim_at, part, unknown
from tflower.shapes.checks import (
    axis_in,
    expect,
    expect_at_least,
    expect_min_rank,
    expect_rank_in,
    expect_scalar,
    expect_shape,
    expect_that,
    merge,
    same_shape,
    stated_shape,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


@shape_rule("Gather")
def gather(params: Operand, indices: Operand, axis: int | None = 0, batch_dims: int = 0) -> Result:
    expect_min_rank(params, 1)
    if indices.shape is not None:
        fits = abs(batch_dims) <= len(indices.shape)
        expect(fits, f"batch_dims {batch_dims} exceeds the indices' rank")
    along = axis if axis is None or params.rank is None else axis_in(axis, params.rank)
    if params.shape is None or indices.shape is None:
        return None
    batch = batch_dims + len(indices.shape) if batch_dims < 0 else batch_dims
    leading = merge(params.shape[:batch], indices.shape[:batch])
    if along is None:
        return unknown(len(params.shape) + len(indices.shape) - 1 - batch)
    expect(batch <= along, f"batch_dims {batch_dims} must not exceed the axis {axis}")
    before, after = params.shape[batch:along], params.shape[along + 1 :]
    return chain(leading, before, indices.shape[batch:], after)


@shape_rule("GatherV2")
def gather_v2(params: Operand, indices: Operand, axis: Operand, *, batch_dims: int) -> Result:
    expect_scalar(axis)
    return gather(params, indices, axis.number, batch_dims)


def _addressed(shape: Result, indices: Operand) -> Result:
    """The shape of all that the index tuples on the last axis of `indices` address."""
    depth = dim_at(indices.shape, -1)
    if shape is not None:
        expect_that(indices, depth <= len(shape), f"end in at most {len(shape)}")
    if (count := number(depth)) is None:
        return None
    return chain(part(indices.shape, 0, -1), part(shape, count))


@shape_rule("GatherNd")
def gather_nd(params: Operand, indices: Operand) -> Result:
    expect_min_rank(params, 1)
    expect_min_rank(indices, 1)
    return _addressed(params.shape, indices)


def _expect_scatter(shape: Result, indices: Operand, updates: Operand) -> None:
    expect_min_rank(indices, 2)
    expect_that(indices, dim_at(indices.shape, -1) > 0, "end in a size of 1 or more")
    expect_shape(updates, _addressed(shape, indices))


@shape_rule("TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub")
@shape_rule("TensorScatterMin", "TensorScatterMax", "ScatterNdNonAliasingAdd")
def tensor_scatter(target: Operand, indices: Operand, updates: Operand) -> Result:
    _expect_scatter(target.shape, indices, updates)
    return target.shape


@shape_rule("ScatterNd")
def scatter_nd(indices: Operand, updates: Operand, shape: Operand, *, declared: Result) -> Result:
    result = stated_shape(shape, declared)
    _expect_scatter(result, indices, updates)
    return result


def row_shape(data: Operand, ids: Operand) -> Result:
    """The shape of the part of `data` that belongs to one element of `ids`."""
    if ids.shape is None:
        return None
    fits = same_shape(part(data.shape, 0, ids.rank), ids.shape)
    expect_that(data, fits, f"start with {list(ids.shape)}")
    merge(part(data.shape, 0, ids.rank), ids.shape)
    return part(data.shape, ids.rank)


@shape_rule("DynamicPartition")
def dynamic_partition(data: Operand, partitions: Operand, *, num_partitions: int) -> list[Result]:
    row, chosen = row_shape(data, partitions), partitions.numbers
    counts = [UNKNOWN if chosen is None else chosen.count(i) for i in range(num_partitions)]
    return [chain((count,), row) for count in counts]


@shape_rule("DynamicStitch", "ParallelDynamicStitch")
def dynamic_stitch(indices: list[Operand], data: list[Operand]) -> Result:
    for ids in indices:
        expect_at_least(ids, 0)
    places = chain(*(ids.ints for ids in indices))
    last = UNKNOWN if places is None else reduce(maximum, (-1, *places))
    return chain((last + 1,), merge(*map(row_shape, data, indices)))


@shape_rule("SparseToDense")
def sparse_to_dense(indices: Operand, shape: Operand, values: Operand, default: Operand) -> Result:
    result = stated_shape(shape)
    expect_scalar(default)
    expect_rank_in(indices, 0, 1, 2)
    count, depth = (UNKNOWN, UNKNOWN) if indices.shape is None else (*indices.shape, 1, 1)[:2]
    expect_that(indices, equal(depth, shape.size), f"be rows of {shape.size}")
    if values.rank:
        expect_shape(values, [count])
    return result
