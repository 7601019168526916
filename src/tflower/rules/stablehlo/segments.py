"""Reductions of segments, as scatters."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import empty_reduction, widened
from tflower.rewrite.tensors import reshape, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import lowering
from tflower.rules.stablehlo.gathering import combine_into, is_known_in_range

_COMBINERS = {
    "SegmentMax": "maximum",
    "SegmentMin": "minimum",
    "UnsortedSegmentSum": "add",
    "UnsortedSegmentProd": "multiply",
    "UnsortedSegmentMax": "maximum",
    "UnsortedSegmentMin": "minimum",
}


@lowering(tf.SegmentMax, tf.SegmentMin)
def segment_extreme(data: Val, segment_ids: Val, op_name: str, result_spec: Spec) -> Val:
    """An empty segment gives 0, so each of the others starts from one of its own rows."""
    rows = tf.ExpandDims(segment_ids, -1)
    start = tf.TensorScatterUpdate(constant(0, data.dtype, sized_shape(result_spec)), rows, data)
    return combine_into(start, rows, data, _COMBINERS[op_name], may_skip=True)


@lowering(
    tf.UnsortedSegmentSum, tf.UnsortedSegmentProd, tf.UnsortedSegmentMax, tf.UnsortedSegmentMin
)
@widened
def unsorted_segments(data: Val, ids: Val, /, op_name: str, result_spec: Spec) -> Val:
    combiner, shape = _COMBINERS[op_name], sized_shape(result_spec)
    start = empty_reduction(op_name, result_spec.dtype, finite=True)
    blank, may_skip = constant(start, data.dtype, shape), not is_known_in_range(ids, shape[:1])
    return combine_into(blank, reshape(ids, [*sized_shape(ids), 1]), data, combiner, may_skip)
