"""Isotonic regression, from the means of all runs of elements."""

from __future__ import annotations

import math

from tflower.rewrite import tf
from tflower.rewrite.tensors import (
    cast,
    pad_axis,
    part,
    positions,
    rank_of,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.pooled_runs import run_means
from tflower.rules.primitives.static import in_primitives


@in_primitives(tf.IsotonicRegression)
def isotonic(input: Val, output_dtype: str) -> list[Val]:
    """Two neighbours are pooled if a run up to one has a lower mean than a run from the other."""
    x, last, size = cast(input, "f64"), rank_of(input) - 1, sized_shape(input)[-1]
    lengths = positions((size, size), 1) - positions((size, size), 0) + 1
    sums = tf.Cumsum(tf.SelectV2(lengths > 0, tf.ExpandDims(x, -2), 0), -1)
    means = sums / cast(lengths, "f64")  # of the elements from its row's number to its column's
    lowest_up_to = tf.Min(tf.SelectV2(lengths > 0, means, math.inf), -2)
    highest_from = tf.Max(tf.SelectV2(lengths > 0, means, -math.inf), -1)
    highest_after = part(pad_axis(highest_from, last, 0, 1), last, 1, size)
    runs = tf.Cumsum(cast(~(lowest_up_to < highest_after), "i32"), -1, exclusive=True)
    return [cast(run_means(x, runs), output_dtype), runs]
