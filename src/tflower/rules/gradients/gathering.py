"""Gradients of gathers and scatters. Repeated reads add up; of repeated writes the last counts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from tflower.dialect.dims import Dim, product
from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradient, Gradients, gradient, refuse
from tflower.rewrite.tensors import (
    cast,
    dims_of,
    known,
    masked,
    rank_of,
    refined,
    reshape_like,
    shape_of,
    sum_all,
    sum_to,
    typed_like,
    zeros_like,
)
from tflower.rewrite.values import Val


def wide(indices: Val) -> Val:
    """In a type that can also hold sizes, and offsets into a whole tensor."""
    return indices if indices.dtype in ("i32", "i64") else cast(indices, "i32")


def _numbered(dims: Sequence[Dim], start: Dim = 0) -> Val:
    """A different i32 for each position of a shape, rising from `start`."""
    return tf.Reshape(tf.Range(start, start + product(dims), 1), dims)


@gradient(tf.Gather)
def gather(dy: Val, params: Val, indices: Val) -> Val:
    rows = tf.GatherV2(tf.Shape(params), 0, 0) if params.rank is None else dims_of(params)[0]
    return tf.UnsortedSegmentSum(dy, indices, rows)


@gradient(tf.GatherV2)
def gather_v2(dy: Val, params: Val, indices: Val, axis: Val, batch_dims: int) -> Val:
    (place,) = known(axis, "axis")
    if place == batch_dims == 0:
        return gather(dy, params, indices)
    dims, index_rank = dims_of(params), rank_of(indices)
    place %= len(dims)
    batch = batch_dims + index_rank if batch_dims < 0 else batch_dims
    # Bring the gathered axes next to the batch axes, and number the rows across all batches.
    end = place + index_rank - batch
    outer, inner = range(batch, place), range(end, rank_of(dy))
    rows = tf.Transpose(dy, [*range(batch), *range(place, end), *outer, *inner]) if outer else dy
    if batch:
        starts = _numbered([*dims[:batch], *[1] * (index_rank - batch)]) * dims[place]
        indices = wide(indices)
        indices += cast(starts, indices.dtype)
    summed = tf.UnsortedSegmentSum(rows, indices, product([*dims[:batch], dims[place]]))
    if batch:
        moved = [*dims[:batch], dims[place], *dims[batch:place], *dims[place + 1 :]]
        summed = tf.Reshape(summed, moved)
    back = [*range(batch), *range(batch + 1, place + 1), batch, *range(place + 1, len(dims))]
    return tf.Transpose(summed, back) if outer else summed


@gradient(tf.GatherNd)
def gather_nd(dy: Val, params: Val, indices: Val, attrs: dict[str, Any]) -> Val:
    if indices.shape is not None and indices.shape[-1] == 0:  # each index reads all of `params`
        return tf.Sum(dy, [*range(len(indices.shape) - 1)])
    indices = wide(indices)
    if indices.rank in (1, None):  # the scatters do not take a lone index
        indices, dy = tf.ExpandDims(indices, 0), tf.ExpandDims(dy, 0)
    return tf.ScatterNd(indices, dy, shape_of(params, indices.dtype), **attrs)


def _rows_at(table: Val, indices: Val, updates: Val, attrs: dict[str, Any]) -> Val:
    """What a scatter's `updates` land on. The scatters take a vector of indices as row numbers."""
    rows = tf.GatherNd(table, tf.ExpandDims(indices, -1) if indices.rank == 1 else indices, **attrs)
    return refined(rows, typed_like(rows, updates))


@gradient(tf.ScatterNd)
def scatter_nd(dy: Val, indices: Val, updates: Val, attrs: dict[str, Any]) -> Val:
    return _rows_at(dy, indices, updates, attrs)


@gradient(tf.TensorScatterAdd, tf.ScatterNdNonAliasingAdd)
def scatter_add(dy: Val, indices: Val, updates: Val, attrs: dict[str, Any]) -> Gradients:
    return dy, _rows_at(dy, indices, updates, attrs)


@gradient(tf.TensorScatterSub)
def scatter_sub(dy: Val, indices: Val, updates: Val, attrs: dict[str, Any]) -> Gradients:
    return dy, -_rows_at(dy, indices, updates, attrs)


@gradient(tf.TensorScatterUpdate)
def scatter_update(dy: Val, indices: Val, updates: Val, attrs: dict[str, Any]) -> Gradients:
    def d_updates() -> Val:
        rows = _rows_at(dy, indices, updates, attrs)
        table = tf.ExpandDims(indices, -1) if rank_of(indices) == 1 else indices
        *count, depth = dims_of(table)
        if all(dim == 1 for dim in count):
            return rows
        if not isinstance(depth, int):
            refuse("the last dimension of its indices is not known")
        writers = _numbered(count)
        nobody = tf.Fill(dims_of(dy)[:depth], -1)
        last = tf.TensorScatterUpdate(nobody, table, writers, **attrs)
        return masked(tf.Equal(tf.GatherNd(last, table, **attrs), writers), rows)

    return tf.TensorScatterUpdate(dy, indices, zeros_like(updates), **attrs), d_updates


@gradient(tf.TensorScatterMax, tf.TensorScatterMin)
def scatter_extreme(
    dy: Val, y: Val, tensor: Val, indices: Val, updates: Val, attrs: dict[str, Any]
) -> Gradients:
    """Equal winners share the gradient."""
    stays = cast(tf.Equal(tensor, y), dy.dtype)
    wins = cast(tf.Equal(updates, _rows_at(y, indices, updates, attrs)), dy.dtype)
    share = dy / tf.TensorScatterAdd(stays, indices, wins, **attrs)
    return stays * share, wins * _rows_at(share, indices, updates, attrs)


@gradient(tf.DynamicStitch, tf.ParallelDynamicStitch)
def dynamic_stitch(dy: Val, indices: list[Val]) -> Gradient:
    shapes = list(map(dims_of, indices))
    starts = itertools.accumulate(map(product, shapes), initial=0)
    writers = [_numbered(dims, start) for dims, start in zip(shapes, starts, strict=False)]
    last = tf.DynamicStitch(indices, writers)
    return [
        masked(tf.Equal(tf.GatherV2(last, rows, 0), writer), tf.GatherV2(dy, rows, 0))
        for rows, writer in zip(indices, writers, strict=True)
    ]


@gradient(tf.DynamicPartition)
def dynamic_partition(dy: list[Val], data: Val, partitions: Val) -> Val:
    places = tf.DynamicPartition(_numbered(dims_of(partitions)), partitions, num_partitions=len(dy))
    return reshape_like(tf.DynamicStitch(places, dy), data)


@gradient(tf.SparseToDense)
def sparse_to_dense(dy: Val, sparse_indices: Val, sparse_values: Val) -> Gradients:
    indices = (
        sparse_indices if rank_of(sparse_indices) == 2 else tf.Reshape(sparse_indices, [-1, 1])
    )
    picked = tf.GatherNd(dy, indices)
    rest = sum_all(dy) - tf.Sum(picked, 0)
    return sum_to(picked, sparse_values), rest
