"""Gathers read place 0 for the padding, and scatters skip it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from tflower.dialect import ir
from tflower.dialect.dims import (
    Dims,
    product,
)
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    axis_in,
    broadcast,
    reshape,
    sized_count,
)
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.ranges import hull
from tflower.rules.padded.tensors import (
    Padded,
    compacted,
    nonempty,
    require_plain,
    resized,
    skipping_padding,
)


@padded_form(tf.DynamicPartition)
def dynamic_partition(data: Padded, partitions: Padded, /, site: PaddedOp) -> list[Padded]:
    count, row = product(partitions.bounds), data.dims[partitions.rank :]
    rows = reshape(data.data, [count, *data.bounds[partitions.rank :]])
    ids = reshape(partitions.filled(-1), [count])
    parts = (compacted(rows, tf.Equal(ids, i)) for i in range(site.attrs["num_partitions"]))
    return [site.rows(moved, number, *row) for moved, number in parts]


@padded_form(tf.Gather, tf.GatherV2, tf.GatherNd)
def gather(params: Padded, indices: Padded, /, *axis: Val, site: PaddedOp) -> Val:
    read: Sequence[int] = [axis_in(axis[0], params.rank) if axis else 0]
    if site.name == "GatherNd":
        require_plain(indices, [-1])
        is_strict = site.attrs.get("bad_indices_policy") != "IGNORE"
        require(is_strict or not params.padded_axes, "a bad index would read the padding")
        read = range(indices.bounds[-1])
    table = reduce(nonempty, read, params.data) if indices.padded_axes else params.data
    return site.again(table, indices.filled(0), *axis)


def _scatter_operands(shape: Dims, indices: Padded, updates: Padded) -> tuple[Val, Val]:
    require_plain(indices, [-1])
    fitting = (*indices.bounds[:-1], *shape[indices.bounds[-1] :])
    return skipping_padding(indices), resized(updates.data, fitting)


@padded_form(
    tf.TensorScatterUpdate,
    tf.TensorScatterAdd,
    tf.TensorScatterSub,
    tf.TensorScatterMin,
    tf.TensorScatterMax,
)
def scatter(target: Padded, indices: Padded, updates: Padded, /, site: PaddedOp) -> Val:
    operands = _scatter_operands(target.bounds, indices, updates)
    return site.again(target, *operands, bad_indices_policy="IGNORE")


@padded_form(tf.ScatterNd)
def scatter_into_zeros(indices: Padded, updates: Padded, /, site: PaddedOp) -> Val:
    operands = _scatter_operands(site.bounds(), indices, updates)
    shape = constant(site.bounds(), operands[0].dtype)
    return site.again(*operands, shape, bad_indices_policy="IGNORE")


@padded_form(tf.SparseToDense)
def sparse_to_dense(
    indices: Padded, _shape: Val, values: Padded, default: Val, /, site: PaddedOp
) -> Val:
    require_plain(indices, range(1, indices.rank))
    count, bounds = (*indices.bounds, 1)[0], site.bounds()
    tuples = reshape(skipping_padding(indices), [count, len(bounds)])
    blank, updates = broadcast(default, bounds), broadcast(values.data, [count])
    return tf.TensorScatterUpdate(blank, tuples, updates, bad_indices_policy="IGNORE")


@padded_form(tf.DynamicStitch, tf.ParallelDynamicStitch)
def stitch(indices: list[Padded], data: list[Padded], /, site: PaddedOp) -> Padded:
    given = ir.operands(site.op)[: len(indices)]
    last = hull(map(site.sizes.range_of, given)).any_element()
    row, inner = data[0].dims[indices[0].rank :], data[0].bounds[indices[0].rank :]
    whole = constant(0, data[0].dtype, (site.bounds((last + 1, *row))[0], *inner))
    count = constant(0, "i32")
    for places, rows in zip(map(skipping_padding, indices), data, strict=True):
        targets = reshape(places, [sized_count(places), 1])
        updates = reshape(rows.data, [sized_count(places), *inner])
        whole = tf.TensorScatterUpdate(whole, targets, updates, bad_indices_policy="IGNORE")
        count = tf.Maximum(count, tf.Max(targets, [0, 1]) + 1)
    return site.rows(whole, count, *row)
