"""Ops that rank elements, as comparisons, sums and binary searches."""

from __future__ import annotations

from tflower.dialect.dims import Expr
from tflower.dialect.scalars import codec, integer_range
from tflower.dialect.types import FLOATS, Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import require_order, widened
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


def _mirrored_if_negative(bits: Val) -> Val:
    """Turns the bits of floats into integers that have the same order, and back."""
    return tf.SelectV2(bits < 0, tf.BitwiseXor(bits, integer_range(bits.dtype)[1]), bits)


def _nth_integer(rows: Val, n: Val) -> Val:
    """The largest number that at most `n` elements are below, found bit by bit."""
    width = codec(rows.dtype).bits

    def try_bit(step: Val, found: Val) -> Val:
        bit = tf.LeftShift(constant(1, rows.dtype), cast(width - 1 - step, rows.dtype))
        larger = tf.BitwiseXor(found, bit)  # which clears a sign bit, and sets any other
        return tf.SelectV2(_count(rows < tf.ExpandDims(larger, -1), "i32") <= n, larger, found)

    lowest = constant(integer_range(rows.dtype)[0], rows.dtype, sized_shape(rows)[:-1])
    return for_loop(width, try_bit, [lowest])[0]


@in_primitives(tf.NthElement)
@widened
def nth_element(x: Val, n: Val, /, reverse: bool) -> Val:
    """Counting once for each bit takes a small part of the time of a sort."""
    n = -n + (sized_shape(x)[-1] - 1) if reverse else n
    if x.dtype not in FLOATS:
        return _nth_integer(x, n)
    dtype = "i64" if x.dtype == "f64" else "i32"
    keys = _mirrored_if_negative(tf.Bitcast(x, type=dtype))
    keys = tf.SelectV2(tf.IsNan(x), integer_range(dtype)[1], keys)  # the bits of a NaN too
    return tf.Bitcast(_mirrored_if_negative(_nth_integer(keys, n)), type=x.dtype)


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
