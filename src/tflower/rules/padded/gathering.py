"""Gathers read row 0 for the padding, and scatters skip it."""

from __future__ import annotations

from tflower.dialect import ir
from tflower.dialect.dims import product
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import axis_in, reshape, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import (
    Rows,
    Tensor,
    compacted,
    data_of,
    filled,
    like,
    paired,
    rank_of,
    require_plain,
    skipping_padding,
)


@padded_form(tf.DynamicPartition)
def dynamic_partition(data: Tensor, partitions: Tensor, /, site: PaddedOp) -> list[Rows]:
    require(sized_shape(data_of(partitions)) or isinstance(data, Val))
    limit = _index_limit(data) if isinstance(data, Val) else None
    data, partitions = paired([data, partitions])
    shape = sized_shape(data_of(partitions))
    rows = reshape(data_of(data), [product(shape), *sized_shape(data_of(data))[len(shape) :]])
    ids = reshape(filled(partitions, -1), [product(shape)])
    parts = [compacted(rows, tf.Equal(ids, i)) for i in range(site.attrs["num_partitions"])]
    if limit is not None:
        site.sizes.limits |= {rows.data.value: limit for rows in parts}
    return parts


def _index_limit(x: Val) -> int | None:
    """The places by which partitions are stitched together again are partitions of a range."""
    if x.dtype != "i32" or x.rank != 1 or not sized_shape(x)[0]:
        return None
    if (op := ir.producer(x.value)) is not None and op.name == "tf.Range":
        start, limit, _ = (Val(operand).ints or (None,) for operand in op.operands)
        return None if start[0] is None or limit[0] is None else max(start[0] + 1, limit[0])
    return None if x.constant is None else int(max(x.constant.stored_elements())) + 1


@padded_form(tf.Gather, tf.GatherV2, tf.GatherNd)
def gather(params: Tensor, indices: Tensor, /, *axis: Val, site: PaddedOp) -> Tensor:
    require(site.name != "GatherNd" or rank_of(indices) > 1 or isinstance(indices, Val))
    batch = site.attrs.get("batch_dims", 0)
    if batch + rank_of(indices) * (batch < 0):
        params, indices = paired([params, indices])
    elif axis and axis_in(axis[0], rank_of(params)):
        require_plain(indices)
        return like(params, site.again(data_of(params), indices, *axis))
    require(rank_of(params) and (site.name != "GatherNd" or rank_of(indices)))
    require(
        sized_shape(data_of(params))[0] != 0 and site.attrs.get("bad_indices_policy") != "IGNORE"
    )
    require(site.name != "GatherNd" or sized_shape(data_of(indices))[-1])
    return like(indices, site.again(data_of(params), filled(indices, 0), *axis))


@padded_form(
    tf.TensorScatterUpdate,
    tf.TensorScatterAdd,
    tf.TensorScatterSub,
    tf.TensorScatterMin,
    tf.TensorScatterMax,
)
def scatter(target: Tensor, indices: Tensor, updates: Tensor, /, site: PaddedOp) -> Tensor:
    require(rank_of(indices) > 1)
    operands = skipping_padding(indices, updates)
    return like(target, site.again(data_of(target), *operands, bad_indices_policy="IGNORE"))


@padded_form(tf.ScatterNd)
def scatter_into_zeros(indices: Tensor, updates: Tensor, shape: Val, /, site: PaddedOp) -> Tensor:
    require(rank_of(indices) > 1)
    operands = skipping_padding(indices, updates)
    if not site.sizes.varies(shape):
        return site.again(*operands, shape, bad_indices_policy="IGNORE")
    largest, count = site.sizes.shape(shape)
    return Rows(site.again(*operands, list(largest), bad_indices_policy="IGNORE"), count)


@padded_form(tf.DynamicStitch, tf.ParallelDynamicStitch)
def stitch(indices: list[Tensor], data: list[Tensor], /, site: PaddedOp) -> Rows:
    limits = [site.sizes.limits.get(data_of(places).value) for places in indices]
    require(None not in limits)
    first, bound = data_of(data[0]), max(limit or 0 for limit in limits)
    whole, count = constant(0, first.dtype, (bound, *sized_shape(first)[1:])), constant(0, "i32")
    for places, rows in map(skipping_padding, indices, data):
        targets = tf.ExpandDims(places, 1)
        whole = tf.TensorScatterUpdate(whole, targets, rows, bad_indices_policy="IGNORE")
        count = tf.Maximum(count, tf.Max(places, 0) + 1)
    return Rows(whole, count)
