"""Gradients of reductions over segments."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.gradients import gradient
from tflower.rewrite.tensors import TfOp, cast, conj, dims_of, full_like, rank_of
from tflower.rewrite.values import Val
from tflower.rules.gradients.gathering import wide


def _spread(per_segment: Val, segment_ids: Val) -> Val:
    """Each row's segment's value. A row with a negative id is in no segment, and gets zero."""
    if segment_ids.ints is not None and all(i is not None and i >= 0 for i in segment_ids.ints):
        return tf.GatherV2(per_segment, segment_ids, 0)
    nowhere = tf.Pad(per_segment, [[1, 0], *[[0, 0]] * (rank_of(per_segment) - 1)])
    return tf.GatherV2(nowhere, tf.Maximum(wide(segment_ids) + 1, 0), 0)


def _summed(rows: Val, segment_ids: Val, like: Val) -> Val:
    return tf.UnsortedSegmentSum(rows, segment_ids, dims_of(like)[0])


@gradient(tf.SegmentSum)
def segment_sum(dy: Val, segment_ids: Val) -> Val:
    return tf.GatherV2(dy, segment_ids, 0)


@gradient(tf.UnsortedSegmentSum, tf.SegmentSumV2)
def unsorted_segment_sum(dy: Val, segment_ids: Val) -> Val:
    return _spread(dy, segment_ids)


@gradient(tf.SegmentMean)
def segment_mean(dy: Val, data: Val, segment_ids: Val) -> Val:
    counts = tf.SegmentSum(full_like(data, 1), segment_ids)
    return segment_sum(dy, segment_ids) / segment_sum(counts, segment_ids)


@gradient(tf.SegmentMax, tf.SegmentMin, tf.UnsortedSegmentMax, tf.UnsortedSegmentMin)
@gradient(tf.SegmentMaxV2, tf.SegmentMinV2)
def segment_extreme(dy: Val, y: Val, data: Val, segment_ids: Val) -> Val:
    """Equal winners share the gradient."""
    wins = cast(tf.Equal(data, _spread(y, segment_ids)), dy.dtype)
    return wins * _spread(dy / tf.Maximum(_summed(wins, segment_ids, y), 1), segment_ids)


@gradient(tf.SegmentProd, tf.SegmentProdV2, tf.UnsortedSegmentProd)
def segment_prod(dy: Val, y: Val, data: Val, segment_ids: Val) -> Val:
    """The product of the other rows, with the zeros among them kept apart from the division."""
    is_zero = tf.Equal(data, 0)
    zeros, nonzero = cast(is_zero, "i32"), tf.SelectV2(is_zero, 1, data)
    scale = tf.UnsortedSegmentProd(nonzero, segment_ids, dims_of(y)[0])
    other_zeros = _spread(_summed(zeros, segment_ids, y), segment_ids) - zeros
    # A lone zero among the others stays in as a factor, for the second derivative.
    zero = tf.SelectV2(is_zero, data, 0)
    lone = _spread(_summed(zero, segment_ids, y), segment_ids) - zero
    factor = tf.SelectV2(other_zeros < 1, 1, tf.SelectV2(other_zeros < 2, lone, 0))
    return _spread(dy * conj(scale), segment_ids) * conj(factor / nonzero)


def _sparse(plain: TfOp, counted: TfOp, backward: TfOp) -> None:
    @gradient(plain, counted)
    def sparse_segment(dy: Val, data: Val, indices: Val, segment_ids: Val) -> Val:
        return backward(dy, indices, segment_ids, dims_of(data)[0])

    @gradient(backward)
    def sparse_segment_grad(dy: Val, grad: Val, indices: Val, segment_ids: Val) -> Val:
        return counted(dy, indices, segment_ids, dims_of(grad)[0])


_sparse(tf.SparseSegmentSum, tf.SparseSegmentSumWithNumSegments, tf.SparseSegmentSumGrad)
_sparse(tf.SparseSegmentMean, tf.SparseSegmentMeanWithNumSegments, tf.SparseSegmentMeanGrad)
_sparse(tf.SparseSegmentSqrtN, tf.SparseSegmentSqrtNWithNumSegments, tf.SparseSegmentSqrtNGrad)
