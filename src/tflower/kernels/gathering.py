"""Kernels that read or write at indices held in a tensor."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tflower.kernels.checks import (
    as_axis,
    as_int,
    as_shape,
    check,
    check_in_range,
    check_min_rank,
    check_scalar,
    check_shape,
)
from tflower.kernels.table import KernelError, kernel
from tflower.kernels.tensors import Array, writable, zeros


@kernel("Gather")
def gather(params: Array, indices: Array, axis: int = 0, batch_dims: int = 0) -> Array:
    """The slices of `params` at `indices` along an axis. Both share their first `batch_dims`."""
    check_min_rank(params, 1, "params")
    axis = as_axis(axis, params.ndim)
    check(abs(batch_dims) <= indices.ndim, f"batch_dims {batch_dims} exceeds the indices' rank")
    if batch_dims < 0:
        batch_dims += indices.ndim
    check(batch_dims <= axis, f"batch_dims {batch_dims} must not exceed axis {axis}")
    batch, picks = indices.shape[:batch_dims], indices.shape[batch_dims:]
    check(params.shape[:batch_dims] == batch, "params and indices differ in their batch sizes")
    before, (size, *after) = params.shape[batch_dims:axis], params.shape[axis:]
    shape = (*batch, *before, *picks, *after)
    if 0 in shape:
        return np.empty(shape, params.dtype)
    check_in_range(indices, size)
    count = math.prod(batch)
    table = params.reshape(count, math.prod(before), size, math.prod(after))
    picked = table[np.arange(count)[:, None], :, indices.reshape(count, -1)]
    return picked.swapaxes(1, 2).reshape(shape)


def row_major_steps(shape: Sequence[int]) -> Array:
    """How far a step along each axis moves in the flat tensor."""
    return np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)


def _addressed_rows(x: Array, indices: Array, policy: str) -> tuple[Array, Array, Array]:
    """`x` as rows of what one index tuple addresses; the row of each tuple; and which are valid."""
    check_min_rank(indices, 1, "indices")
    depth = indices.shape[-1]
    check(depth <= x.ndim, f"an index of length {depth} does not fit the shape {list(x.shape)}")
    sizes = x.shape[:depth]
    tuples = indices.reshape(math.prod(indices.shape[:-1]), depth).astype(np.int64)
    valid = np.asarray(((tuples >= 0) & (tuples < sizes)).all(axis=1))
    if policy != "IGNORE" and not valid.all():
        raise KernelError(
            f"index {tuples[~valid][0].tolist()} is outside the shape {list(x.shape)}"
        )
    return x.reshape(math.prod(sizes), *x.shape[depth:]), tuples @ row_major_steps(sizes), valid


@kernel("GatherNd")
def gather_nd(params: Array, indices: Array, *, bad_indices_policy: str = "") -> Array:
    check_min_rank(params, 1, "params")
    table, rows, valid = _addressed_rows(params, indices, bad_indices_policy)
    picked = zeros(rows.shape + table.shape[1:], params.dtype)
    picked[valid] = table[rows[valid]]
    return picked.reshape(indices.shape[:-1] + table.shape[1:])


def scatter_rows(
    target: Array, rows: Array, updates: Array, combine: np.ufunc | None, keeps_nan: bool = False
) -> Array:
    """A copy of `target` with `updates` combined into its rows in order; None overwrites.

    Unless it `keeps_nan`, a maximum or minimum ignores an update that is NaN.
    """
    check_min_rank(target, 1, "the target")
    check_in_range(rows, len(target))
    if updates.ndim:
        check_shape(updates, rows.shape + target.shape[1:], "updates")
    updates = np.broadcast_to(updates, rows.shape + target.shape[1:])
    updates, rows = updates.reshape(rows.size, *target.shape[1:]), rows.ravel()
    result = writable(target)
    if combine is None:
        written, from_end = np.unique(rows[::-1], return_index=True)
        result[written] = updates[::-1][from_end]
    else:
        if combine in (np.maximum, np.minimum) and not keeps_nan:
            updates = np.where(updates == updates, updates, target[rows])
        combine.at(result, rows, updates)
    return result


def scatter_nd(
    target: Array, indices: Array, updates: Array, combine: np.ufunc | None, policy: str = ""
) -> Array:
    """`scatter_rows`, where the last axis of `indices` addresses several axes of `target`."""
    check_min_rank(target, 1, "the target")
    table, rows, valid = _addressed_rows(target, indices, policy)
    check_shape(updates, indices.shape[:-1] + table.shape[1:], "updates")
    updates = updates.reshape(rows.shape + table.shape[1:])
    return scatter_rows(table, rows[valid], updates[valid], combine).reshape(target.shape)


@kernel("GatherV2")
def gather_along_axis(params: Array, indices: Array, axis: Array, *, batch_dims: int) -> Array:
    return gather(params, indices, as_int(axis, "the axis"), batch_dims)


def _check_index_matrix(indices: Array) -> None:
    """Unlike GatherNd, the scatters take neither a lone index tuple nor empty ones."""
    check_min_rank(indices, 2, "indices")
    check(indices.shape[-1], "an index must have at least one element")


@kernel("ScatterNd")
def scatter_into_zeros(
    indices: Array, updates: Array, shape: Array, *, bad_indices_policy: str
) -> Array:
    _check_index_matrix(indices)
    target = zeros(as_shape(shape), updates.dtype)
    return scatter_nd(target, indices, updates, np.add, bad_indices_policy)


def _tensor_scatter(*op_names: str, combine: np.ufunc | None) -> None:
    @kernel(*op_names)
    def scatter(x: Array, indices: Array, updates: Array, *, bad_indices_policy: str) -> Array:
        _check_index_matrix(indices)
        return scatter_nd(x, indices, updates, combine, bad_indices_policy)


_tensor_scatter("TensorScatterUpdate", combine=None)
_tensor_scatter("TensorScatterAdd", "ScatterNdNonAliasingAdd", combine=np.add)
_tensor_scatter("TensorScatterSub", combine=np.subtract)
_tensor_scatter("TensorScatterMin", combine=np.minimum)
_tensor_scatter("TensorScatterMax", combine=np.maximum)


def rows_by_id(data: Array, ids: Array) -> Array:
    """`data` with one row for each element of `ids`, whose shape its own starts with."""
    fits = data.shape[: ids.ndim] == ids.shape
    check(fits, f"the data's shape {list(data.shape)} must start with {list(ids.shape)}")
    return data.reshape(ids.size, *data.shape[ids.ndim :])


@kernel("DynamicPartition")
def dynamic_partition(data: Array, partitions: Array, *, num_partitions: int) -> list[Array]:
    rows = rows_by_id(data, partitions)
    check_in_range(partitions, num_partitions, "partition")
    return [rows[partitions.ravel() == partition] for partition in range(num_partitions)]


@kernel("DynamicStitch", "ParallelDynamicStitch")
def dynamic_stitch(indices: list[Array], data: list[Array]) -> Array:
    updates = np.concatenate(list(map(rows_by_id, data, indices)))
    rows = np.concatenate([part.ravel() for part in indices])
    target = zeros((rows.max(initial=-1) + 1, *updates.shape[1:]), updates.dtype)
    return scatter_rows(target, rows, updates, None)


@kernel("SparseToDense")
def sparse_to_dense(
    indices: Array, shape: Array, values: Array, default: Array, *, validate_indices: bool
) -> Array:
    check_scalar(default, "default_value")
    target = np.full(as_shape(shape), default, values.dtype)
    tuples = indices.reshape(-1, 1) if indices.ndim < 2 else indices
    check_shape(tuples, (len(tuples), target.ndim), "the indices")
    _, rows, _ = _addressed_rows(target, tuples, "")
    check(not validate_indices or (np.diff(rows) > 0).all(), "the indices must be increasing")
    return scatter_rows(target.ravel(), rows, values, None).reshape(target.shape)
