"""Ops that combine the rows that have the same id, as unsorted segment reductions."""

from __future__ import annotations

from tflower.dialect.dims import Dim
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import widened
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import (
    along,
    broadcast,
    cast,
    positions,
    rank_of,
    reshape,
    sized_count,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.entries import counts_by_row
from tflower.rules.primitives.static import in_primitives

_SPARSE_SUMS = ("SparseSegmentSum", "SparseSegmentSumWithNumSegments")
_SPARSE_MEANS = ("SparseSegmentMean", "SparseSegmentMeanWithNumSegments")
_SPARSE_BY_ROOT = ("SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments")
_MEANS = {*_SPARSE_MEANS, "SparseSegmentMeanGrad", "SegmentMean"}
_BY_ROOT = {*_SPARSE_BY_ROOT, "SparseSegmentSqrtNGrad"}


def _sizes(ids: Val, count: Dim, rows: Val) -> Val:
    """How many rows each segment has, shaped to broadcast against rows."""
    totals = tf.UnsortedSegmentSum(constant(1, "i32", sized_shape(ids)), ids, count)
    return along(totals, 0, rank_of(rows))


def averaged(totals: Val, ids: Val, op_name: str) -> Val:
    if op_name not in _MEANS | _BY_ROOT:
        return totals
    divisors = cast(tf.Maximum(_sizes(ids, sized_shape(totals)[0], totals), 1), totals.dtype)
    return totals / (tf.Sqrt(divisors) if op_name in _BY_ROOT else divisors)


@in_primitives(tf.SegmentSum, tf.SegmentMean)
@widened
def segment_sum(data: Val, ids: Val, /, op_name: str, result_spec: Spec) -> Val:
    return averaged(tf.UnsortedSegmentSum(data, ids, sized_shape(result_spec)[0]), ids, op_name)


_UNSORTED = {
    "SegmentSumV2": tf.UnsortedSegmentSum,
    "SegmentProdV2": tf.UnsortedSegmentProd,
    "SegmentMaxV2": tf.UnsortedSegmentMax,
    "SegmentMinV2": tf.UnsortedSegmentMin,
}


@in_primitives(*ops_named(_UNSORTED))
def counted_segments(data: Val, segment_ids: Val, op_name: str, result_spec: Spec) -> Val:
    return _UNSORTED[op_name](data, segment_ids, sized_shape(result_spec)[0])


@in_primitives(tf.SegmentProd)
def segment_product(data: Val, segment_ids: Val, result_spec: Spec) -> Val:
    return tf.UnsortedSegmentProd(data, segment_ids, sized_shape(result_spec)[0])


@in_primitives(*ops_named(_SPARSE_SUMS + _SPARSE_MEANS + _SPARSE_BY_ROOT))
@widened
def sparse_segments(data: Val, indices: Val, ids: Val, /, op_name: str, result_spec: Spec) -> Val:
    totals = tf.UnsortedSegmentSum(tf.GatherV2(data, indices, 0), ids, sized_shape(result_spec)[0])
    return averaged(totals, ids, op_name)


@in_primitives(tf.SparseSegmentSumGrad, tf.SparseSegmentMeanGrad, tf.SparseSegmentSqrtNGrad)
@widened
def sparse_segments_grad(
    dy: Val, indices: Val, ids: Val, /, op_name: str, result_spec: Spec
) -> Val:
    shares = tf.GatherV2(averaged(dy, ids, op_name), ids, 0)
    return tf.UnsortedSegmentSum(shares, indices, sized_shape(result_spec)[0])


@in_primitives(tf.Bincount)
def bincount(arr: Val, weights: Val, result_spec: Spec) -> Val:
    values = reshape(arr, [sized_count(arr)])
    return counts_by_row(constant(0), values, weights, sized_shape(result_spec), binary=False)


@in_primitives(tf.DenseBincount)
def dense_bincount(input: Val, weights: Val, binary_output: bool, result_spec: Spec) -> Val:
    shape, flat = sized_shape(input), [sized_count(input)]
    rows = reshape(broadcast(positions(shape, 0), shape), flat) if len(shape) == 2 else constant(0)
    return counts_by_row(
        rows, reshape(input, flat), weights, sized_shape(result_spec), binary_output
    )
