"""Gathers, scatters and segments. A gather clamps a bad index, and a scatter skips it.

StableHLO specifies the same, but IREE reads and writes outside the tensor. So every index that
is emitted here is in range, and an update that is to be skipped is made to change nothing.
"""

from __future__ import annotations

from typing import Any

from xdsl.ir import SSAValue

from tflower.dialect.dims import Dims, minimum, product
from tflower.dialect.ops import constant_of
from tflower.dialect.types import FLOATS, INTEGERS, Spec, shapes_compatible
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import (
    TfOp,
    axis_in,
    broadcast,
    cast,
    count_to,
    part,
    rank_of,
    reshape,
    shifted,
    sized_shape,
    static,
    with_room,
)
from tflower.rewrite.values import Operand, Val
from tflower.rules.stablehlo.building import lowering

_MAX_PAIRED = 128
"""So many indices are compared each with each, whatever the size of their table."""
_SORTING_COST = 512
"""Of one index, in elements that are filled."""

_COMBINERS = {
    "TensorScatterAdd": "add",
    "TensorScatterSub": "add",
    "TensorScatterMax": "maximum",
    "TensorScatterMin": "minimum",
}


def _constant_bounds(value: SSAValue) -> tuple[int, int] | None:
    if (known := constant_of(value)) is None:
        return None
    elements = known.stored_elements()
    return min(elements, default=0), max(elements, default=0)


def _as_index(indices: Val, sizes: Dims) -> Val:
    is_small = all((size < 2**31) is not False for size in sizes)
    return indices if indices.dtype == "i32" and is_small else cast(indices, "i64")


def is_known_in_range(indices: Val, sizes: Dims) -> bool:
    bounds = indices.ask(_constant_bounds)
    return bounds is not None and bounds[0] >= 0 and all((bounds[1] < n) is True for n in sizes)


def _clamped(indices: Val, sizes: Dims) -> Val:
    """With several `sizes`, the last axis of `indices` has a coordinate for each."""
    if is_known_in_range(indices, sizes):
        return _as_index(indices, sizes)
    indices = _as_index(indices, sizes)
    if len(sizes) == 1:
        last = constant(sizes[0] - 1, indices.dtype)
    else:
        last = broadcast(
            constant([size - 1 for size in sizes], indices.dtype), sized_shape(indices)
        )
    return stablehlo.clamp(constant(0, indices.dtype), indices, last)


def _in_range(indices: Val, clamped: Val) -> Val:
    """A flag for each tuple along the last axis."""
    return tf.All(tf.Equal(cast(indices, clamped.dtype), clamped), -1)


def _tuples(indices: Val) -> tuple[Any, ...]:
    """The shape of some index tuples, whose length has to be a number."""
    *batch, depth = sized_shape(indices)
    return (*batch, *static(depth))


def _select_rows(flags: Val, rows: Val, other: Operand) -> Val:
    """The shape of `rows` starts with that of `flags`."""
    ones = [1] * (rank_of(rows) - rank_of(flags))
    return tf.SelectV2(reshape(flags, [*sized_shape(flags), *ones]), rows, other)


@lowering(tf.GatherV2)
def gather(params: Val, indices: Val, axis: Val, batch_dims: int, result_spec: Spec) -> Val:
    table, shape, index_rank = (
        sized_shape(params),
        sized_shape(result_spec),
        rank_of(indices),
    )
    along, batch = axis_in(axis, len(table)), batch_dims + index_rank * (batch_dims < 0)
    if table[along] == 0:  # an empty buffer is read only in code that does not run
        return constant(0, params.dtype, shape)
    params = with_room(params, [int(i == along) for i in range(len(table))])
    slices = [1 if i == along else size for i, size in enumerate(table)]
    return stablehlo.gather(
        params,
        _clamped(indices, (sized_shape(params)[along],)),
        offset_dims=[*range(batch, along), *range(along + index_rank - batch, len(shape))],
        collapsed_slice_dims=[along],
        operand_batching_dims=range(batch),
        start_indices_batching_dims=range(batch),
        start_index_map=[along],
        index_vector_dim=index_rank,
        slice_sizes=[*(minimum(size, 1) for size in table[:batch]), *slices[batch:]],
    )


@lowering(tf.GatherNd)
def gather_nd(params: Val, indices: Val, bad_indices_policy: str, result_spec: Spec) -> Val:
    (*batch, depth), table, shape = (
        _tuples(indices),
        sized_shape(params),
        sized_shape(result_spec),
    )
    require(depth <= len(table), "its indices have more coordinates than it has axes")
    if depth == 0:
        return broadcast(params, shape)
    if 0 in table:
        return constant(0, params.dtype, shape)
    params = with_room(params, [int(i < depth) for i in range(len(table))])
    clamped = _clamped(indices, sized_shape(params)[:depth])
    picked = stablehlo.gather(
        params,
        clamped,
        offset_dims=range(len(batch), len(shape)),
        collapsed_slice_dims=range(depth),
        start_index_map=range(depth),
        index_vector_dim=len(batch),
        slice_sizes=[1] * depth + [*table[depth:]],
    )
    if bad_indices_policy != "IGNORE":
        return picked
    return _select_rows(_in_range(indices, clamped), picked, 0)


def _indexed_sizes(target: Val, indices: Val, updates: Val) -> Dims:
    """The sizes of the axes of `target` that a scatter's indices address."""
    *batch, depth = _tuples(indices)
    require(depth <= rank_of(target), "its indices have more coordinates than it has axes")
    fitting = (*batch, *sized_shape(target)[depth:])
    fits = shapes_compatible(sized_shape(updates), fitting)
    require(depth and fits, f"its updates must have shape {list(fitting)}")
    return sized_shape(target)[:depth]


def _scatter(target: Val, indices: Val, updates: Val, combine: TfOp) -> Val:
    """All `indices` are in range."""
    *batch, depth = _tuples(indices)
    return stablehlo.scatter(
        [target],
        indices,
        [updates],
        update_window_dims=range(len(batch), rank_of(updates)),
        inserted_window_dims=range(depth),
        scatter_dims_to_operand_dims=range(depth),
        index_vector_dim=len(batch),
        update_computation=combine,
    )[0]


def _identity(combiner: str, dtype: str) -> float:
    """The update that changes nothing."""
    if combiner in ("maximum", "minimum"):
        return value_range(dtype)[combiner == "minimum"]
    if combiner == "multiply":
        return 1
    return 0 if dtype in INTEGERS or dtype == "i1" else -0.0


def combine_into(target: Val, indices: Val, updates: Val, combiner: str, may_skip: bool) -> Val:
    sizes = _indexed_sizes(target, indices, updates)
    if updates.spec.size == 0:
        return target
    if not may_skip:
        return _scatter(target, _as_index(indices, sizes), updates, getattr(stablehlo, combiner))
    clamped = _clamped(indices, sizes)
    updates = _select_rows(_in_range(indices, clamped), updates, _identity(combiner, target.dtype))
    return _scatter(target, clamped, updates, getattr(stablehlo, combiner))


@lowering(tf.TensorScatterAdd, tf.TensorScatterSub, tf.TensorScatterMin, tf.TensorScatterMax)
def scatter(tensor: Val, indices: Val, updates: Val, op_name: str) -> Val:
    may_skip = not is_known_in_range(indices, _indexed_sizes(tensor, indices, updates))
    combiner = _COMBINERS[op_name]
    if op_name == "TensorScatterSub":  # a backend may combine the updates with each other first
        updates = -updates
    elif tensor.dtype == "i1" and combiner == "add":
        combiner = "or"
    elif tensor.dtype in FLOATS and combiner != "add":  # the kernels ignore an update that is NaN
        updates = tf.SelectV2(tf.IsNan(updates), _identity(combiner, tensor.dtype), updates)
    return combine_into(tensor, indices, updates, combiner, may_skip)


def _are_last(indices: Val, writers: Val, sizes: Dims) -> Val:
    """Whether each index tuple is the last of its equals. A writer is its position, or else -1."""
    count = sized_shape(writers)[0]
    order = count_to(count)
    if (count <= _MAX_PAIRED) is True:
        same = tf.All(tf.Equal(tf.ExpandDims(indices, 1), indices), 2)
        return tf.Equal(tf.Max(tf.SelectV2(same, writers, -1), 1), order)
    if (count * _SORTING_COST < product(sizes)) is not True:
        by_place = _scatter(constant(-1, "i32", sizes), indices, writers, stablehlo.maximum)
        return tf.Equal(tf.GatherNd(by_place, indices), order)
    steps = [product(sizes[axis + 1 :]) for axis in range(len(sizes))]
    places = tf.SelectV2(writers >= 0, tf.Sum(cast(indices, "i64") * steps, 1), -1)
    # Those that are out of range come last, where nothing differs from the -1 that moves in.
    places, origins = tf.TopKV2(places, count)
    ends = tf.NotEqual(places, shifted(places, 0, -1, -1))
    blank = constant(False, "i1", [count])
    return _scatter(blank, tf.ExpandDims(origins, 1), ends, stablehlo.or_)


@lowering(tf.TensorScatterUpdate)
def scatter_update(tensor: Val, indices: Val, updates: Val) -> Val:
    """Of repeated indices the last wins, but StableHLO promises no order.

    So each update that loses or is out of range becomes a copy of the last one that is in range.
    If there is none, they all write a row back as it is.
    """
    sizes = _indexed_sizes(tensor, indices, updates)
    if updates.spec.size == 0:
        return tensor
    count = product(sized_shape(indices)[:-1])
    indices = reshape(indices, [count, len(sizes)])
    updates = reshape(updates, [count, *sized_shape(tensor)[len(sizes) :]])
    clamped = _clamped(indices, sizes)
    valid = _in_range(indices, clamped)
    if count == 1:
        updates = _select_rows(valid, updates, tf.GatherNd(tensor, indices))
    else:
        writers = tf.SelectV2(valid, count_to(count), -1)
        wins = _are_last(clamped, writers, sizes)
        last = tf.Max(writers, 0, keep_dims=True)
        old_row = tf.GatherNd(tensor, part(indices, 0, 0, 1))
        row = _select_rows(last >= 0, tf.GatherV2(updates, last, 0), old_row)
        index = tf.GatherV2(clamped, last, 0)
        clamped, updates = _select_rows(wins, clamped, index), _select_rows(wins, updates, row)
    return _scatter(tensor, clamped, updates, lambda _old, new: new)
