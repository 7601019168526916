"""Gradients of the ops that fill the gaps of sparse and ragged tensors."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import count_to, dims_of, masked, rank_of, sum_to
from tflower.rewrite.values import Val


@gradient(tf.SparseFillEmptyRows)
def fill_empty_rows(dy: list[Val], result: list[Val]) -> Gradients:
    return tuple(tf.SparseFillEmptyRowsGrad(result[3], dy[1]))


@gradient(tf.RaggedTensorToTensor)
def ragged_to_dense(
    dy: Val,
    values: Val,
    default_value: Val,
    row_partition_tensors: list[Val],
    row_partition_types: tuple[str, ...],
) -> Gradients:
    """The op itself tells which value went to each place, when it is given their numbers."""
    count, ragged_rank = dims_of(values)[0], rank_of(dy) - rank_of(values) + 1
    sources = tf.RaggedTensorToTensor(
        constant(dims_of(dy)[:ragged_rank], "i64"),
        count_to(count),
        constant(-1),
        row_partition_tensors,
        row_partition_types=row_partition_types,
    )
    gaps = tf.Sum(masked(sources < 0, dy), list(range(ragged_rank)))
    return tf.UnsortedSegmentSum(dy, sources, count), sum_to(gaps, default_value)
