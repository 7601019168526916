"""Ops that rank elements, as comparisons, sums and binary searches."""

from __future__ import annotations

from tflower.dialect.dims import Expr
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import require_order
from tflower.rewrite.tensors import cast, element, move_axis, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives


def _count(flags: Val, dtype: str) -> Val:
    return tf.Sum(cast(flags, dtype), -1)


@in_primitives(tf.ApproxTopK)
def approximate_top_k(
    input: Val, reduction_dimension: int, is_max_k: bool, result_spec: list[Spec]
) -> list[Val]:
    axis = reduction_dimension
    rows = move_axis(input, axis, -1)
    values, order = tf.TopKV2(rows if is_max_k else -rows, sized_shape(result_spec[0])[axis])
    return [move_axis(values if is_max_k else -values, -1, axis), move_axis(order, -1, axis)]


@in_primitives(tf.NthElement)
def nth_element(input: Val, n: Val, reverse: bool) -> Val:
    size = sized_shape(input)[-1]
    return tf.GatherV2(tf.TopKV2(input, size)[0], n if reverse else -n + (size - 1), -1)


@in_primitives(tf.HistogramFixedWidth)
def histogram(values: Val, value_range: Val, result_spec: Spec) -> Val:
    (count,), ends = sized_shape(result_spec), cast(value_range, "f64")
    low, high = element(ends, 0), element(ends, 1)
    places = (tf.Maximum(cast(values, "f64"), low) - low) / (high / count - low / count)
    places = tf.SelectV2(places < count - 1, places, count - 1)
    ones = constant(1, result_spec.dtype, sized_shape(values))
    return tf.UnsortedSegmentSum(ones, cast(places, "i32"), count)


@in_primitives(tf.InTopKV2)
def in_top_k(predictions: Val, targets: Val, k: Val) -> Val:
    in_range = (targets >= 0) & (targets < sized_shape(predictions)[1])
    valid = in_range & tf.All(tf.IsFinite(predictions), 1)
    scores = tf.GatherV2(predictions, tf.SelectV2(valid, targets, 0), 1, batch_dims=1)
    return valid & (_count(predictions > tf.ExpandDims(scores, 1), k.dtype) < k)


@in_primitives(tf.LowerBound, tf.UpperBound)
def bound(sorted_inputs: Val, values: Val, op_name: str, out_type: str) -> Val:
    """TensorFlow's binary search, which also decides the place among NaNs."""
    require_order(values)
    size = sized_shape(sorted_inputs)[1]
    low, high = (constant(end, out_type, sized_shape(values)) for end in (0, size))
    for _ in range(31 if isinstance(size, Expr) else size.bit_length()):
        middle = low + tf.RightShift(high - low, 1)
        probed = tf.GatherV2(sorted_inputs, tf.Minimum(middle, size - 1), 1, batch_dims=1)
        precedes = probed < values if op_name == "LowerBound" else ~(values < probed)
        is_beyond = (low < high) & precedes
        low, high = tf.SelectV2(is_beyond, middle + 1, low), tf.SelectV2(is_beyond, high, middle)
    return low


@in_primitives(tf.Bucketize)
def bucketize(input: Val, boundaries: tuple[float, ...]) -> Val:
    """TensorFlow compares integers as f32 too, however large they are."""
    dtype = "f64" if input.dtype == "f64" else "f32"
    edges = cast(constant(list(boundaries), "f32"), dtype)
    return _count(~(tf.ExpandDims(cast(input, dtype), -1) < edges), "i32")
