"""What the lowering and the gradient of isotonic regression share."""

from __future__ import annotations

from tflower.dialect.dims import product
from tflower.rewrite import tf
from tflower.rewrite.tensors import count_to, dims_of, full_like
from tflower.rewrite.values import Val


def run_means(x: Val, runs: Val) -> Val:
    """Each element gives way to the mean of those in its row that have its number in `runs`."""
    dims = dims_of(x)
    starts = tf.Reshape(count_to(product(dims[:-1])) * dims[-1], [*dims[:-1], 1])
    ids = runs + starts
    totals, counts = (tf.UnsortedSegmentSum(y, ids, product(dims)) for y in (x, full_like(x, 1)))
    return tf.GatherV2(totals, ids, 0) / tf.GatherV2(counts, ids, 0)
