"""The closest sequence that never increases."""

from __future__ import annotations

import numpy as np

from tflower.kernels.checks import check_min_rank
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, numpy_dtype


@kernel("IsotonicRegression")
def isotonic(x: Array, *, output_dtype: str) -> tuple[Array, Array]:
    """A run of elements is pooled with the one before it for as long as its mean is larger."""
    check_min_rank(x, 1, "the input")
    values, segments = np.empty(x.shape, numpy_dtype(output_dtype)), np.empty(x.shape, np.int32)
    for row in np.ndindex(x.shape[:-1]):
        totals: list[float] = []
        counts: list[int] = []
        for total in x[row].astype(np.float64).tolist():
            count = 1
            while totals and totals[-1] / counts[-1] < total / count:
                total, count = total + totals.pop(), count + counts.pop()
            totals.append(total)
            counts.append(count)
        segments[row] = np.repeat(np.arange(len(counts)), counts)
        values[row] = np.divide(totals, counts)[segments[row]]
    return values, segments
