"""Isotonic regression, which pools each element in turn with the runs before it."""

from __future__ import annotations

from tflower.dialect.dims import product
from tflower.rewrite import tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    cast,
    count_to,
    full_like,
    masked,
    move_axis,
    reshape,
    row_at,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.pooled_runs import run_means
from tflower.rules.primitives.static import in_primitives


def _pooled_lengths(x: Val) -> Val:
    """For each place of some columns, the length of the run that ends there before the next comes.

    A loop, since the order of pooling decides the runs around an infinity or a NaN.
    """
    size, count = sized_shape(x)
    end = size * count
    x = reshape(x, [end])

    def pool(last: Val, length: Val, total: Val, earlier: Val, stored: Val) -> list[Val]:
        """Each current run joins the one before it, or is stored and meets the next element."""
        earlier_length, earlier_total = tf.Unpack(earlier, num=2, axis=1)
        mean = total / length
        joins = earlier_total / earlier_length < mean
        moves_on = (last < end) & ~joins
        places, run = tf.ExpandDims(tf.Minimum(last, end - 1), 1), tf.Pack([length, total], axis=1)
        stored = tf.TensorScatterAdd(stored, places, masked(moves_on, run))
        following = row_at(x, tf.Minimum(last + count, end - 1))
        grows = joins | (mean < following)
        last = tf.SelectV2(moves_on, last + count, last)
        length = masked(grows, length) + tf.SelectV2(joins, earlier_length, 1)
        total = masked(grows, total) + tf.SelectV2(joins, earlier_total, following)
        # It is read a step ahead, after the write, or XLA would copy the table in each step.
        before = last - cast(length, "i32") * count
        earlier = row_at(stored, tf.Minimum(tf.Maximum(before, 0), end - 1))
        return [last, length, total, masked(before >= 0, earlier), stored]

    def goes_on(last: Val, *_: Val) -> Val:
        return tf.Any(last < end, 0)

    starts = count_to(count)
    no_runs = [constant(0, "f64", [rows, 2]) for rows in (count, end)]  # their means are NaN
    initial = [starts, full_like(starts, 1, "f64"), row_at(x, starts), *no_runs]
    stored = while_loop(goes_on, pool, initial)[-1]
    return reshape(cast(tf.GatherV2(stored, 0, 1), "i32"), [size, count])


@in_primitives(tf.IsotonicRegression)
def isotonic(input: Val, output_dtype: str) -> list[Val]:
    *batch, size = shape = sized_shape(input)
    x, count = cast(input, "f64"), product(batch)
    # As columns, so that a step of the loop touches neighbouring memory.
    lengths = move_axis(_pooled_lengths(move_axis(reshape(x, [count, size]), 0, 1)), 0, 1)
    firsts = count_to(count * size) + 1 - reshape(lengths, [count * size])
    begun = tf.UnsortedSegmentSum(full_like(firsts, 1), firsts, count * size)
    # One of those runs ends at each place. A final one ends where all that have begun have ended.
    is_last = tf.Equal(tf.Cumsum(reshape(begun, shape) - 1, -1), 0)
    runs = tf.Cumsum(cast(is_last, "i32"), -1, exclusive=True)
    return [cast(run_means(x, runs), output_dtype), runs]
