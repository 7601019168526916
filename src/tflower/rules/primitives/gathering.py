"""Gathers and scatters, in their most general forms."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import broadcast, dims, in_primitives, reshape


@in_primitives(tf.Gather)
def gather_rows(params: Val, indices: Val) -> Val:
    return tf.GatherV2(params, indices, 0)


@in_primitives(tf.ScatterNdNonAliasingAdd)
def scatter_add(input: Val, indices: Val, updates: Val, bad_indices_policy: str) -> Val:
    return tf.TensorScatterAdd(input, indices, updates, bad_indices_policy=bad_indices_policy)


@in_primitives(tf.SparseToDense)
def sparse_to_dense(
    sparse_indices: Val, sparse_values: Val, default_value: Val, result_spec: Spec
) -> Val:
    count = dims(sparse_indices)[0] if sparse_indices.rank else 1
    tuples = reshape(sparse_indices, [count, len(dims(result_spec))])
    blank = broadcast(default_value, dims(result_spec))
    return tf.TensorScatterUpdate(blank, tuples, broadcast(sparse_values, [count]))
