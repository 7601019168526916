"""Gathers, scatters and unsorted segments. A gather clamps a bad index, and a scatter skips it."""

from __future__ import annotations

import math

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import (
    axis_in,
    broadcast,
    count_to,
    dims,
    reshape,
    value_range,
    widened,
)
from tflower.rules.stablehlo.building import (
    Combiner,
    array,
    combining,
    hlo,
    lowering,
    numbers_attr,
    scalar_op,
)

_COMBINERS = {
    "Add": "add",
    "Sum": "add",
    "Prod": "multiply",
    "Max": "maximum",
    "Min": "minimum",
}


def _as_index(indices: Val) -> Val:
    return indices if indices.dtype in ("i32", "i64") else cast(indices, "i64")


@lowering(tf.GatherV2)
def gather(params: Val, indices: Val, axis: Val, batch_dims: int, result_spec: Spec) -> Val:
    table, shape, index_rank = dims(params), dims(result_spec), len(dims(indices))
    along, batch = axis_in(axis, len(table)), batch_dims + index_rank * (batch_dims < 0)
    if table[along] == 0:  # an empty buffer is read only in code that does not run
        return constant(0, params.dtype, shape)
    numbers = numbers_attr(
        "gather",
        offset_dims=[*range(batch, along), *range(along + index_rank - batch, len(shape))],
        collapsed_slice_dims=[along],
        operand_batching_dims=range(batch),
        start_indices_batching_dims=range(batch),
        start_index_map=[along],
        index_vector_dim=index_rank,
    )
    sizes = array(1 if i < batch or i == along else size for i, size in enumerate(table))
    operands = [params, _as_index(indices)]
    return hlo("gather", operands, shape, dimension_numbers=numbers, slice_sizes=sizes)


@lowering(tf.GatherNd)
def gather_nd(params: Val, indices: Val, bad_indices_policy: str, result_spec: Spec) -> Val:
    (*batch, depth), table, shape = dims(indices), dims(params), dims(result_spec)
    require(depth <= len(table), "its indices have more coordinates than it has axes")
    if depth == 0:
        return broadcast(params, shape)
    if 0 in table:
        return constant(0, params.dtype, shape)
    numbers = numbers_attr(
        "gather",
        offset_dims=range(len(batch), len(shape)),
        collapsed_slice_dims=range(depth),
        start_index_map=range(depth),
        index_vector_dim=len(batch),
    )
    sizes, indices = array([1] * depth + [*table[depth:]]), _as_index(indices)
    picked = hlo("gather", [params, indices], shape, dimension_numbers=numbers, slice_sizes=sizes)
    if bad_indices_policy != "IGNORE":
        return picked
    valid = tf.All((indices >= 0) & (indices < table[:depth]), -1)
    return tf.SelectV2(reshape(valid, batch + [1] * (len(table) - depth)), picked, 0)


def _scatter(target: Val, indices: Val, updates: Val, combine: Combiner) -> Val:
    *batch, depth = dims(indices)
    require(depth <= len(dims(target)), "its indices have more coordinates than it has axes")
    fitting = (*batch, *dims(target)[depth:])
    require(depth and dims(updates) == fitting, f"its updates must have shape {list(fitting)}")
    if updates.spec.size == 0:
        return target
    numbers = numbers_attr(
        "scatter",
        update_window_dims=range(len(batch), len(fitting)),
        inserted_window_dims=range(depth),
        scatter_dims_to_operand_dims=range(depth),
        index_vector_dim=len(batch),
    )
    return hlo(
        "scatter",
        [target, _as_index(indices), updates],
        dims(target),
        regions=combining(combine, target),
        scatter_dimension_numbers=numbers,
    )


@lowering(tf.TensorScatterAdd, tf.TensorScatterSub, tf.TensorScatterMin, tf.TensorScatterMax)
def scatter(tensor: Val, indices: Val, updates: Val, op_name: str) -> Val:
    if op_name == "TensorScatterSub":  # a backend may combine the updates with each other first
        return _scatter(tensor, indices, -updates, scalar_op("add"))
    name = "or" if tensor.dtype == "i1" and op_name.endswith("Add") else _COMBINERS[op_name[-3:]]
    return _scatter(tensor, indices, updates, scalar_op(name))


@lowering(tf.TensorScatterUpdate)
def scatter_update(tensor: Val, indices: Val, updates: Val) -> Val:
    """Of repeated indices the last wins. StableHLO promises no order, so the others are dropped."""
    *batch, depth = dims(indices)
    indices = _as_index(indices)
    if (count := math.prod(batch)) > 1:
        turns = reshape(count_to(count), batch)
        nobody = constant(-1, "i32", dims(tensor)[:depth])
        winners = tf.GatherNd(_scatter(nobody, indices, turns, scalar_op("maximum")), indices)
        indices = tf.SelectV2(tf.ExpandDims(tf.Equal(winners, turns), -1), indices, -1)
    return _scatter(tensor, indices, updates, lambda _old, new: new)


@lowering(
    tf.UnsortedSegmentSum, tf.UnsortedSegmentProd, tf.UnsortedSegmentMax, tf.UnsortedSegmentMin
)
@widened
def unsorted_segments(data: Val, ids: Val, /, op_name: str, result_spec: Spec) -> Val:
    kind = op_name.removeprefix("UnsortedSegment")
    if kind in ("Sum", "Prod"):
        start: float = int(kind == "Prod")
    else:
        start = value_range(result_spec.dtype, finite=True)[kind == "Min"]
    blank = constant(start, data.dtype, dims(result_spec))
    return _scatter(blank, reshape(ids, [*dims(ids), 1]), data, scalar_op(_COMBINERS[kind]))
