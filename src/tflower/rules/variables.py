"""Every other op on a variable, as a read, some arithmetic and a write."""

from __future__ import annotations

from typing import Any

from tflower.dialect.settings import COUNTS_PER_NUMBER, PHILOX
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import NOTHING_TO_DO, require
from tflower.rewrite.rules import ops_named
from tflower.rewrite.templates import setting
from tflower.rewrite.tensors import TfOp
from tflower.rewrite.values import Val
from tflower.rules.slots import Slot, for_each_index

_COUNTER_WORDS = {1: 2, 2: 1, 3: 2}  # Philox, ThreeFry, and the device's choice
_RNG_STATE_WORDS = 3


@decomposition(tf.AssignAddVariableOp, tf.AssignAdd)
def assign_add(variable: Val, value: Val, /) -> Val | None:
    slot = Slot(variable, value.dtype)
    slot.add(value)
    return slot.op_result


@decomposition(tf.AssignSubVariableOp, tf.AssignSub)
def assign_sub(variable: Val, value: Val, /) -> Val | None:
    slot = Slot(variable, value.dtype)
    slot.sub(value)
    return slot.op_result


@decomposition(tf.CountUpTo, tf.ResourceCountUpTo)
def count_up_to(variable: Val, /, limit: int, T: str) -> Val:
    slot = Slot(variable, T)
    count = slot.read()
    tf.Assert(count < limit, [constant(f"reached the limit of {limit}".encode())])
    slot.write(count + 1)
    return count


@decomposition(tf.VariableShape)
def variable_shape(input: Val, out_type: str) -> Val:
    require(input.spec.subtypes, "its handle does not say what it holds; give --example-inputs")
    held = input.spec.subtypes[0]
    if setting("as_tf_opt") and held.static_shape is not None:  # its driver folds the Shape
        return constant(held.static_shape, out_type)
    return tf.Shape(Slot(input, held.dtype).read(), out_type=out_type)


@decomposition(tf.ResourceGather)
def resource_gather(resource: Val, indices: Val, dtype: str, batch_dims: int) -> Val:
    if batch_dims < 0:
        require(indices.rank is not None, "a negative batch_dims needs indices of known rank")
        batch_dims += indices.rank or 0
    params = Slot(resource, dtype).read()
    return tf.GatherV2(params, indices, constant(batch_dims, "i64"), batch_dims=batch_dims)


@decomposition(tf.ResourceGatherNd)
def resource_gather_nd(resource: Val, indices: Val, dtype: str, attrs: dict[str, Any]) -> Val:
    return tf.GatherNd(Slot(resource, dtype).read(), indices, **attrs)


def _one_row_each(table: Val, indices: Val, updates: Val) -> Val:
    """`updates` in the shape of the rows that `indices` pick, which a scalar has to fill."""
    if updates.rank:
        return updates
    rows = tf.GatherV2(table, indices, 0)
    if updates.rank is None:
        return tf.SelectV2(True, updates, rows)
    shape = rows.spec.static_shape
    return tf.Fill(tf.Shape(rows) if shape is None else shape, updates)


def _as_vector(table: Val, indices: Val, updates: Val) -> tuple[Val, Val]:
    """Indices of any rank as a vector, and one row of updates for each."""
    updates = _one_row_each(table, indices, updates)
    if indices.rank == 1:
        return indices, updates
    flat = tf.Reshape(indices, [-1])
    rows = tf.GatherV2(table, flat, 0)
    shape = rows.spec.static_shape
    return flat, tf.Reshape(updates, tf.Shape(rows) if shape is None else shape)


_SCATTERS: dict[str, TfOp] = {
    "ResourceScatterUpdate": tf.TensorScatterUpdate,
    "ResourceScatterAdd": tf.TensorScatterAdd,
    "ResourceScatterSub": tf.TensorScatterSub,
    "ResourceScatterMin": tf.TensorScatterMin,
    "ResourceScatterMax": tf.TensorScatterMax,
    "ScatterUpdate": tf.TensorScatterUpdate,
    "ScatterAdd": tf.TensorScatterAdd,
    "ScatterSub": tf.TensorScatterSub,
    "ScatterMin": tf.TensorScatterMin,
    "ScatterMax": tf.TensorScatterMax,
}


@decomposition(*ops_named(_SCATTERS))
def scatter(variable: Val, indices: Val, updates: Val, /, op_name: str) -> Val | None:
    slot = Slot(variable, updates.dtype)
    table = slot.read()
    if indices.rank:
        updates = _one_row_each(table, indices, updates)
    else:  # TensorScatter* rejects a lone index
        indices, updates = _as_vector(table, indices, updates)
    positions = tf.ExpandDims(indices, constant(-1, indices.dtype))
    slot.write(_SCATTERS[op_name](table, positions, updates))
    return slot.op_result


@decomposition(tf.ResourceScatterMul, tf.ResourceScatterDiv, tf.ScatterMul, tf.ScatterDiv)
def scatter_scale(variable: Val, indices: Val, updates: Val, /, op_name: str) -> Val | None:
    def scale(rows: list[Slot], factors: Val) -> None:
        old = rows[0].read()
        is_product = op_name in ("ResourceScatterMul", "ScatterMul")
        rows[0].write(old * factors if is_product else old / factors)

    slot = Slot(variable, updates.dtype)
    for_each_index([slot], *_as_vector(slot.read(), indices, updates), scale)
    return slot.op_result


_ND_SCATTERS: dict[str, TfOp] = {
    "ResourceScatterNdUpdate": tf.TensorScatterUpdate,
    "ResourceScatterNdAdd": tf.TensorScatterAdd,
    "ResourceScatterNdSub": tf.TensorScatterSub,
    "ResourceScatterNdMin": tf.TensorScatterMin,
    "ResourceScatterNdMax": tf.TensorScatterMax,
    "ScatterNdUpdate": tf.TensorScatterUpdate,
    "ScatterNdAdd": tf.TensorScatterAdd,
    "ScatterNdSub": tf.TensorScatterSub,
    "ScatterNdMin": tf.TensorScatterMin,
    "ScatterNdMax": tf.TensorScatterMax,
}


@decomposition(*ops_named(_ND_SCATTERS))
def scatter_nd(
    op_name: str, ref: Val, indices: Val, updates: Val, bad_indices_policy: str = ""
) -> Val | None:
    slot, update = Slot(ref, updates.dtype), _ND_SCATTERS[op_name]
    if indices.rank == 1:  # the kernels take this as a vector of row numbers
        indices = tf.ExpandDims(indices, -1)
    slot.write(update(slot.read(), indices, updates, bad_indices_policy=bad_indices_policy))
    return slot.op_result


@decomposition(tf.ResourceStridedSliceAssign, tf.StridedSliceAssign)
def strided_slice_assign(
    ref: Val, begin: Val, end: Val, strides: Val, value: Val, attrs: dict[str, Any]
) -> Val | None:
    slot = Slot(ref, value.dtype)
    slot.write(tf.TensorStridedSliceUpdate(slot.read(), begin, end, strides, value, **attrs))
    return slot.op_result


@decomposition(tf.RngReadAndSkip)
def rng_read_and_skip(resource: Val, alg: Val, delta: Val) -> Val:
    words = _COUNTER_WORDS.get((alg.ints or (0,))[0] or 0)
    require(words, "its algorithm is not a constant 1 (Philox), 2 (ThreeFry) or 3 (automatic)")
    return _read_and_skip(resource, words or 0, delta)


def _read_and_skip(resource: Val, words: int, delta: Val) -> Val:
    slot = Slot(resource, "i64")
    size = slot.spec.size or 0
    require(size > words, "its state is not a vector that holds a counter and a key")
    state = slot.read()
    parts = list(tf.Unpack(state, num=size))
    step = delta * constant(COUNTS_PER_NUMBER, "ui64")
    zero, one = constant(0, "ui64"), constant(1, "ui64")
    for place in range(words):
        old = tf.Cast(parts[place], DstT="ui64")
        new = old + step
        parts[place] = tf.Cast(new, DstT="i64")
        if place + 1 < words:
            step = tf.SelectV2(new < old, one, zero)  # the carry
    slot.write(tf.Pack(parts))
    if size > _RNG_STATE_WORDS:
        return tf.Slice(state, [0], [_RNG_STATE_WORDS])
    if size == _RNG_STATE_WORDS and not setting("as_tf_opt"):
        return state
    return tf.Pad(state, constant([[0, _RNG_STATE_WORDS - size]], "i64"))


_KEYED_DRAWS = {
    "StatefulUniform": "StatelessRandomUniformV2",
    "StatefulStandardNormalV2": "StatelessRandomNormalV2",
    "StatefulTruncatedNormal": "StatelessTruncatedNormalV2",
    "StatefulUniformInt": "StatelessRandomUniformIntV2",
    "StatefulUniformFullInt": "StatelessRandomUniformFullIntV2",
}


@decomposition(*ops_named(_KEYED_DRAWS))
def draw_from_variable(*operands: Val, op_name: str, result_spec: Spec) -> Val:
    resource, algorithm, shape, *ends = operands
    require(algorithm.ints == (PHILOX,), "its algorithm is not a constant 1 (Philox)")
    count = tf.Cast(tf.Prod(tf.Cast(shape, DstT="i64"), 0), DstT="ui64")
    state = _read_and_skip(resource, _COUNTER_WORDS[PHILOX], count)
    words = tf.Bitcast(state, type="ui64")
    key, counter = tf.Slice(words, [2], [1]), tf.Slice(words, [0], [2])
    draw: TfOp = getattr(tf, _KEYED_DRAWS[op_name])
    return draw(shape, key, counter, PHILOX, *ends, result_spec=result_spec)


@decomposition(tf.CollectiveReduceV2)
def drop_ordering_token(*operands: Any, attrs: dict[str, Any], result_spec: Spec) -> Val:
    """In a function, the order of the ops says what the token said in a graph."""
    x, group_size, group_key, instance_key, tokens = operands
    require(tokens, NOTHING_TO_DO)
    return tf.CollectiveReduceV2(
        x, group_size, group_key, instance_key, [], result_spec=result_spec, **attrs
    )
