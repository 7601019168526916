"""Isotonic regression, which pools each element in turn with the runs before it."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.tensors import cast, count_to, full_like, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.pooled_runs import run_means
from tflower.rules.primitives.static import in_primitives


@in_primitives(tf.IsotonicRegression)
def isotonic(input: Val, output_dtype: str) -> list[Val]:
    """A loop, since the order of pooling decides the runs around an infinity or a NaN."""
    x, size = cast(input, "f64"), sized_shape(input)[-1]
    at = count_to(size)

    def element(values: Val, index: Val) -> Val:
        return tf.Sum(tf.SelectV2(tf.Equal(at, index), values, 0), -1, keep_dims=True)

    def pool(i: Val, starts: Val, totals: Val, mean_before: Val) -> list[Val]:
        """For each place: whether a run starts there, the sum from it, the mean of the last run."""
        seen = at <= i
        totals = totals + tf.SelectV2(seen, element(x, i), 0)
        means = totals / cast(i - at + 1, "f64")
        stops = starts & seen & ~(mean_before < means)
        first = tf.Max(tf.SelectV2(stops, at, 0), -1, keep_dims=True)
        mean_before = tf.SelectV2(tf.Equal(at, i + 1), element(means, first), mean_before)
        return [starts & ((at <= first) | ~seen), totals, mean_before]

    zeros = full_like(x, 0)
    starts, _, _ = for_loop(size, pool, [full_like(x, True, "i1"), zeros, zeros])
    runs = tf.Cumsum(cast(starts, "i32"), -1) - 1
    return [cast(run_means(x, runs), output_dtype), runs]
