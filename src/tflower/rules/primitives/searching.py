"""Ops that rank elements, as comparisons and sums."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import dims, in_primitives, require_order


def _count(flags: Val, dtype: str) -> Val:
    return tf.Sum(cast(flags, dtype), -1)


@in_primitives(tf.InTopKV2)
def in_top_k(predictions: Val, targets: Val, k: Val) -> Val:
    valid = (targets >= 0) & (targets < dims(predictions)[1]) & tf.All(tf.IsFinite(predictions), 1)
    scores = tf.GatherV2(predictions, tf.SelectV2(valid, targets, 0), 1, batch_dims=1)
    return valid & (_count(predictions > tf.ExpandDims(scores, 1), k.dtype) < k)


@in_primitives(tf.LowerBound, tf.UpperBound)
def bound(sorted_inputs: Val, values: Val, op_name: str, out_type: str) -> Val:
    require_order(values)
    precedes = tf.Less if op_name == "LowerBound" else tf.LessEqual
    return _count(precedes(tf.ExpandDims(sorted_inputs, 1), tf.ExpandDims(values, 2)), out_type)


@in_primitives(tf.Bucketize)
def bucketize(input: Val, boundaries: tuple[float, ...]) -> Val:
    """TensorFlow compares integers as f32 too, however large they are."""
    dtype = "f64" if input.dtype == "f64" else "f32"
    edges = cast(constant(list(boundaries), "f32"), dtype)
    return _count(~(tf.ExpandDims(cast(input, dtype), -1) < edges), "i32")
