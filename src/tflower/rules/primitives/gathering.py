"""Gathers and scatters, in their most general forms."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    broadcast,
    concat,
    reshape,
    sized_count,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import gathering as lower_tf
from tflower.rules.primitives.static import in_primitives, reusing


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
    count = sized_shape(sparse_indices)[0] if sparse_indices.rank else 1
    tuples = reshape(sparse_indices, [count, len(sized_shape(result_spec))])
    blank = broadcast(default_value, sized_shape(result_spec))
    return tf.TensorScatterUpdate(blank, tuples, broadcast(sparse_values, [count]))


@in_primitives(tf.DynamicStitch, tf.ParallelDynamicStitch)
def dynamic_stitch(indices: list[Val], data: list[Val], result_spec: Spec) -> Val:
    """Unlike the rule of `-tf-lower-tf`, for indices that are known only at run time."""
    shape, sizes = sized_shape(result_spec), [sized_count(part) for part in indices]
    rows = [reshape(part, [size, 1]) for part, size in zip(indices, sizes, strict=True)]
    updates = [reshape(part, [size, *shape[1:]]) for part, size in zip(data, sizes, strict=True)]
    blank = constant(0, result_spec.dtype, shape)
    return tf.TensorScatterUpdate(blank, concat(rows, 0), concat(updates, 0))


AS_IN_LOWER_TF = reusing(lower_tf.lower_scatter_nd)
