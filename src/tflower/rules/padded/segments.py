"""Reductions of segments, which skip the padding."""

from __future__ import annotations

from tflower.dialect.types import Spec, spec_of
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import sized_shape
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import Rows, Tensor, data_of, require_padded, skipping_padding


@padded_form(
    tf.UnsortedSegmentSum, tf.UnsortedSegmentProd, tf.UnsortedSegmentMax, tf.UnsortedSegmentMin
)
def segments(data: Tensor, ids: Tensor, number: Val, /, site: PaddedOp) -> Tensor:
    kept, rows = skipping_padding(ids, data)
    if not site.sizes.varies(number):
        return site.again(rows, kept, number)
    (most,), count = site.sizes.shape(number)
    return Rows(site.again(rows, kept, constant(most, number.dtype)), count)


@padded_form(
    tf.SparseSegmentSum,
    tf.SparseSegmentMean,
    tf.SparseSegmentSqrtN,
    tf.SparseSegmentSumWithNumSegments,
    tf.SparseSegmentMeanWithNumSegments,
    tf.SparseSegmentSqrtNWithNumSegments,
)
def sparse_segments(data: Tensor, /, *operands: Val, site: PaddedOp) -> Val:
    """The indices name only rows in use."""
    shape = sized_shape(spec_of(site.op.results[0]))
    return site.again(
        require_padded(data).data, *operands, result_spec=Spec(data_of(data).dtype, shape)
    )


@padded_form(tf.SparseSegmentSumGrad, tf.SparseSegmentMeanGrad, tf.SparseSegmentSqrtNGrad)
def sparse_segments_grad(dy: Val, indices: Val, ids: Val, number: Val, /, site: PaddedOp) -> Rows:
    (most,), count = site.sizes.shape(number)
    return Rows(site.again(dy, indices, ids, most), count)
