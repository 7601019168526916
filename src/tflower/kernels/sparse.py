"""Kernels of sparse and ragged tensors, each of which is given as several dense ones."""

from __future__ import annotations

import math

import numpy as np

from tflower.kernels.checks import (
    as_int,
    check,
    check_in_range,
    check_min_rank,
    check_rank,
    check_scalar,
    check_shape,
)
from tflower.kernels.gathering import row_major_steps
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array


@kernel("SparseReshape")
def sparse_reshape(indices: Array, shape: Array, new_shape: Array) -> tuple[Array, Array]:
    check_rank(indices, 2, "input_indices")
    check_shape(shape, indices.shape[1:], "input_shape")
    check_rank(new_shape, 1, "new_shape")
    old, new = shape.tolist(), new_shape.tolist()
    check(min(old, default=0) >= 0 and min(new, default=0) >= -1, "a size is negative")
    if -1 in new:
        stated = -math.prod(new)
        check(new.count(-1) == 1 and stated > 0, f"the -1 in {new} stands for no one size")
        new[new.index(-1)] = math.prod(old) // stated
    check(math.prod(old) == math.prod(new), f"the shapes {old} and {new} differ in size")
    check_in_range(indices, shape, "an index")
    flat = indices @ row_major_steps(old)
    return flat[:, None] // row_major_steps(new) % np.array(new, np.int64), np.array(new, np.int64)


@kernel("SparseFillEmptyRows")
def fill_empty_rows(
    indices: Array, values: Array, shape: Array, default: Array
) -> tuple[Array, ...]:
    check_rank(indices, 2, "indices")
    check_shape(values, indices.shape[:1], "values")
    check_shape(shape, indices.shape[1:], "dense_shape")
    check_scalar(default, "default_value")
    check(shape.size > 0 and shape[0] >= 0, "dense_shape must start with a number of rows")
    check_in_range(indices[:, 0], shape[0], "a row")
    is_empty = np.bincount(indices[:, 0], minlength=shape[0]) == 0
    added = np.zeros((is_empty.sum(), len(shape)), np.int64)
    added[:, 0] = np.flatnonzero(is_empty)
    indices = np.concatenate([indices, added])
    order = np.argsort(indices[:, 0], kind="stable")
    filled = np.concatenate([values, np.full(len(added), default, values.dtype)])
    return indices[order], filled[order], is_empty, np.argsort(order)[: len(values)]


def row_ids(kind: str, partition: Array) -> Array:
    check_rank(partition, 1, "a partition")
    check((np.diff(partition) >= 0).all(), "a partition must not decrease")
    if kind == "VALUE_ROWIDS":
        check((partition >= 0).all(), "a row id is negative")
        return partition
    check(kind == "ROW_SPLITS", f"a partition cannot be {kind}")
    check(partition[:1].tolist() == [0], "row splits must start at 0")
    return np.repeat(np.arange(len(partition) - 1), np.diff(partition))


@kernel("RaggedTensorToTensor")
def ragged_to_dense(
    shape: Array,
    values: Array,
    default: Array,
    partitions: list[Array],
    *,
    row_partition_types: tuple[str, ...],
) -> Array:
    check_min_rank(values, 1, "values")
    check(len(partitions) == len(row_partition_types), "each partition needs a type")
    levels = list(zip(row_partition_types, partitions, strict=True))
    if levels[0][0] == "FIRST_DIM_SIZE":
        rows = as_int(levels.pop(0)[1], "the number of rows")
    else:
        check(levels[0][0] == "ROW_SPLITS", "row ids need the number of rows in front")
        rows = partitions[0].size - 1
    check(levels and rows >= 0, "it needs a partition of rows")
    places, natural = [np.arange(rows)], [rows]
    for ids in (row_ids(*level) for level in levels):
        check_in_range(ids, len(places[0]), "a row id")
        columns = np.arange(len(ids)) - np.searchsorted(ids, ids)
        places = [*(place[ids] for place in places), columns]
        natural.append(int(columns.max(initial=-1)) + 1)
    check(len(places[0]) == len(values), "the partitions do not cover the values")
    natural += values.shape[1:]
    asked = shape.tolist() if shape.ndim else [as_int(shape, "shape")] * len(natural)
    is_shape = shape.ndim == 1 or asked[0] == -1
    check(is_shape and len(asked) == len(natural) and min(asked) >= -1, f"{asked} is no fit shape")
    sizes = [own if size < 0 else size for size, own in zip(asked, natural, strict=True)]
    inner = tuple(sizes[len(places) :])
    check(inner == values.shape[1:], "the shape must end as that of the values does")
    fits = all(n in (1, m) for n, m in zip(default.shape[::-1], inner[::-1], strict=False))
    check(fits and default.ndim <= len(inner), "default_value does not broadcast to a value")
    dense = np.array(np.broadcast_to(default, sizes))
    kept = np.all([place < size for place, size in zip(places, sizes, strict=False)], axis=0)
    dense[tuple(place[kept] for place in places)] = values[kept]
    return dense
