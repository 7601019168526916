"""Gradients of the ops that sort, select or add up the entries of a sparse or ragged tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import count_to, dims_of, reshape_like
from tflower.rewrite.values import Val


def _moved_back(dy: Val, op: Callable[..., Any], indices: Val, *others: Val) -> Val:
    """The op itself tells where each value came from, when it is given their numbers."""
    count = dims_of(indices)[0]
    return tf.UnsortedSegmentSum(dy, op(indices, count_to(count), *others)[1], count)


@gradient(tf.SparseReorder)
def reorder(dy: list[Val], input_indices: Val, input_shape: Val) -> Val:
    return _moved_back(dy[1], tf.SparseReorder, input_indices, input_shape)


@gradient(tf.SparseSlice)
def sparse_slice(dy: list[Val], indices: Val, shape: Val, start: Val, size: Val) -> Val:
    return _moved_back(dy[1], tf.SparseSlice, indices, shape, start, size)


@gradient(tf.SparseTensorDenseAdd)
def add_to_dense(dy: Val, a_indices: Val) -> Gradients:
    return tf.GatherNd(dy, a_indices), dy


@gradient(tf.SparseReduceSum)
def reduce_sum(dy: Val, input_indices: Val, input_shape: Val, reduction_axes: Val) -> Val:
    rank = dims_of(input_shape)[0]
    axes = tf.Reshape(reduction_axes, [-1, 1]) % rank
    is_reduced = tf.Any(tf.Equal(axes, count_to(rank)), 0)
    totals = tf.Reshape(dy, tf.SelectV2(is_reduced, 1, input_shape))
    return tf.GatherNd(totals, tf.SelectV2(is_reduced, 0, input_indices))


@gradient(tf.RaggedTensorToSparse)
def ragged_to_sparse(dy: list[Val], rt_dense_values: Val) -> Val:
    return reshape_like(dy[1], rt_dense_values)
