"""Reductions of segments. The padding goes to no segment, or to one more that is cut off."""

from __future__ import annotations

from tflower.dialect import ir
from tflower.dialect.dims import Dim, Dims, is_sized
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast, part, with_dim
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, nonempty, resized, skipping_padding
from tflower.rules.primitives.segments import averaged
from tflower.rules.primitives.sparse import scattered


@padded_form(
    tf.UnsortedSegmentSum, tf.UnsortedSegmentProd, tf.UnsortedSegmentMax, tf.UnsortedSegmentMin
)
def segments(data: Padded, ids: Padded, number: Val, /, site: PaddedOp) -> Val:
    most = site.bounds()[0]
    return site.again(data, skipping_padding(ids), constant(most, number.dtype))


def _sorted_count(site: PaddedOp, ids: Padded, position: int, row: Dims) -> tuple[Dim, Dim]:
    """How many segments the sorted ids at a position among the operands call for; and the bound."""
    if is_sized(count := site.dims()[0]):
        return count, count
    last = site.sizes.range_of(ir.operands(site.op)[position]).any_element()
    bound = site.bounds((last + 1, *row))[0]
    return site.sizes.counted(tf.Max(ids.filled(-1), 0) + 1, bound), bound


@padded_form(tf.SegmentSum, tf.SegmentMean, tf.SegmentProd, tf.SegmentMax, tf.SegmentMin)
def sorted_segments(data: Padded, ids: Padded, /, site: PaddedOp) -> Padded:
    """In ops that are told the number of segments, which may be open."""
    count, bound = _sorted_count(site, ids, 1, data.dims[1:])
    places = ids.filled(-1)
    if site.name in ("SegmentMax", "SegmentMin"):
        # An empty segment gives 0, so each of the others starts from one of its own rows.
        start = scattered([places], data.data, constant(0, data.dtype), (bound, *data.bounds[1:]))
        extreme = tf.TensorScatterMax if site.name == "SegmentMax" else tf.TensorScatterMin
        totals = extreme(start, tf.ExpandDims(places, 1), data.data, bad_indices_policy="IGNORE")
    else:
        combine = tf.UnsortedSegmentProd if site.name == "SegmentProd" else tf.UnsortedSegmentSum
        totals = averaged(combine(widen(data.data), places, bound), places, site.name)
    return Padded(cast(totals, data.dtype), with_dim(data.dims, 0, count))


@padded_form(
    tf.SparseSegmentSum,
    tf.SparseSegmentMean,
    tf.SparseSegmentSqrtN,
    tf.SparseSegmentSumWithNumSegments,
    tf.SparseSegmentMeanWithNumSegments,
    tf.SparseSegmentSqrtNWithNumSegments,
)
def sparse_segments(
    data: Padded, indices: Padded, ids: Padded, /, *number: Val, site: PaddedOp
) -> Padded:
    if number:
        count, bound = site.dims()[0], site.bounds()[0]
    else:
        count, bound = _sorted_count(site, ids, 2, data.dims[1:])
    counted = getattr(tf, site.name.removesuffix("WithNumSegments") + "WithNumSegments")
    table = nonempty(data.data, 0)
    totals = counted(table, indices.filled(0), ids.filled(bound), bound + bool(ids.padded_axes))
    return Padded(part(totals, 0, 0, bound), with_dim(data.dims, 0, count))


@padded_form(tf.SparseSegmentSumGrad, tf.SparseSegmentMeanGrad, tf.SparseSegmentSqrtNGrad)
def sparse_segments_grad(dy: Padded, indices: Padded, ids: Padded, /, site: PaddedOp) -> Val:
    return padded_segments_grad(site.name, dy, indices, ids, site.bounds()[0])


def padded_segments_grad(name: str, dy: Padded, indices: Padded, ids: Padded, bound: Dim) -> Val:
    extra = int(bool(ids.padded_axes))
    rows = resized(dy.data, with_dim(dy.bounds, 0, dy.bounds[0] + extra))
    totals = getattr(tf, name)(rows, indices.filled(bound), ids.filled(dy.bounds[0]), bound + extra)
    return part(totals, 0, 0, bound)


@padded_form(tf.Bincount, tf.DenseBincount)
def bincount(values: Padded, size: Val, weights: Padded, /, site: PaddedOp) -> Val:
    """A value that has no bin is not counted."""
    bins = site.bounds()[-1]
    is_paired = (weights.dims, weights.bounds) == (values.dims, values.bounds)
    require(is_paired or 0 in weights.dims, "its weights may be empty, which stands for ones")
    return site.again(values.filled(bins), constant(bins, size.dtype), weights)
