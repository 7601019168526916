"""Ops on sparse and ragged tensors whose results have sizes that do not depend on data."""

from __future__ import annotations

from collections.abc import Sequence

from tflower.dialect.dims import Dim, Dims
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    count_to,
    pad_axis,
    part,
    rank_of,
    reshape,
    row_at,
    shifted,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives


def steps_of(shape: Val) -> Val:
    return tf.Cumprod(shape, 0, exclusive=True, reverse=True)


def reshaped_indices(input_indices: Val, input_shape: Val, new_shape: Val) -> list[Val]:
    stated = tf.Maximum(tf.Prod(tf.Abs(new_shape), 0), 1)
    shape = tf.SelectV2(new_shape < 0, tf.Prod(input_shape, 0) // stated, new_shape)
    flat = tf.Sum(input_indices * steps_of(input_shape), 1, keep_dims=True)
    divisors = tf.Maximum(shape, 1)
    return [flat // steps_of(divisors) % divisors, shape]


sparse_reshape = in_primitives(tf.SparseReshape)(reshaped_indices)


def row_ids(splits: Val, count: Dim) -> Val:
    """For each of `count` items. One that is past the last split gets the number of rows."""
    ends = part(splits, 0, 1, sized_shape(splits)[0] - 1)
    marks = tf.UnsortedSegmentSum(constant(1, "i32", sized_shape(ends)), ends, count + 1)
    return tf.Cumsum(part(marks, 0, 0, count), 0)


def _columns(ids: Val) -> Val:
    """The place of each item in its row."""
    (count,) = sized_shape(ids)
    before = shifted(ids, 0, 1, -1)
    rows = tf.Cumsum(cast(tf.NotEqual(ids, before), "i32"), 0) - 1
    places = count_to(count)
    return places - tf.GatherV2(tf.UnsortedSegmentMin(places, rows, count), rows, 0)


def ragged_places(kinds: Sequence[str], partitions: Sequence[Val], count: Dim) -> list[list[Val]]:
    """For each ragged axis, the coordinates of its items. The last has `count` of those.

    An item that is in no row has -1 as its last coordinate.
    """
    levels = [pair for pair in zip(kinds, partitions, strict=True) if pair[0] != "FIRST_DIM_SIZE"]
    inner = [sized_shape(x)[0] - (kind == "ROW_SPLITS") for kind, x in levels[1:]]
    found: list[list[Val]] = []
    for (kind, partition), items in zip(levels, [*inner, count], strict=True):
        if kind == "ROW_SPLITS":
            ids, rows = row_ids(partition, items), sized_shape(partition)[0] - 1
            starts = tf.GatherV2(cast(partition, "i32"), ids, 0)
            columns = tf.SelectV2(ids < rows, count_to(items) - starts, -1)
            ids = tf.Minimum(ids, rows - 1)
        else:
            ids = cast(partition, "i32")
            columns = _columns(ids)
        outer = [tf.GatherV2(place, ids, 0) for place in found[-1]] if found else [ids]
        found.append([*outer, columns])
    return found


def scattered(places: Sequence[Val], values: Val, default: Val, shape: Dims) -> Val:
    """What lies outside `shape` is dropped."""
    blank, tuples = broadcast(default, shape), tf.Pack(list(places), axis=1)
    return tf.TensorScatterUpdate(blank, tuples, values, bad_indices_policy="IGNORE")


def _gathered(nested_splits: Sequence[Val], values: Val, default: Val, shape: Dims) -> Val:
    """Splits tell each place of the result its item, and a gather is quicker than a scatter."""
    items, exists = count_to(shape[0]), constant(True, "i1", shape[:1])
    for splits, width in zip(nested_splits, shape[1:], strict=False):
        last = sized_shape(splits)[0] - 1
        start, stop = (
            tf.ExpandDims(cast(row_at(splits, tf.Minimum(items + i, last)), "i32"), -1)
            for i in (0, 1)
        )
        items = start + count_to(width)
        exists = tf.ExpandDims(exists, -1) & (items < stop)
    rows = row_at(pad_axis(values, 0, 0, 1), tf.Minimum(items, sized_shape(values)[0]))
    exists = reshape(exists, [*sized_shape(exists), *[1] * (rank_of(values) - 1)])
    return tf.SelectV2(exists, rows, broadcast(default, shape))


@in_primitives(tf.RaggedTensorToTensor)
def ragged_to_dense(
    values: Val,
    default_value: Val,
    row_partition_tensors: list[Val],
    row_partition_types: tuple[str, ...],
    result_spec: Spec,
) -> Val:
    if set(row_partition_types) == {"ROW_SPLITS"}:
        return _gathered(row_partition_tensors, values, default_value, sized_shape(result_spec))
    places = ragged_places(row_partition_types, row_partition_tensors, sized_shape(values)[0])
    return scattered(places[-1], values, default_value, sized_shape(result_spec))
