from itertools import product

import numpy as np

from samples.making import NUMBERS, allowed, array, rand, rejected, sample

SPECIAL_ROWS = [[1, np.nan, 2], [np.nan, 1, 2], [np.inf, 1, -np.inf], [-np.inf] * 3, [3, 3, 3]]


def samples():
    for op in ("Sum", "Prod", "Max", "Min", "Mean", "All", "Any", "EuclideanNorm"):
        dtypes = allowed(op, (*NUMBERS, "i1"))
        for dtype in dtypes:
            yield sample(op, rand(3, 4, dtype=dtype), 0)
        x = rand(2, 3, 4, dtype=dtypes[0])
        for axes, keep_dims in product(([], [-1, 0], array([0, 1, 2], "i64")), (False, True)):
            yield sample(op, x, axes, keep_dims=keep_dims)
        yield sample(op, rand(dtype=dtypes[0]), [])
        for dtype in allowed(op, ("f32", "i32", "i1")):
            yield sample(op, rand(2, 0, dtype=dtype), 1)
        if "f32" in dtypes:
            yield sample(op, array(SPECIAL_ROWS), 1)
        yield rejected(op, x, 3)
        yield rejected(op, x, [0, -3])
    for op in ("ArgMax", "ArgMin"):
        for dtype in ("f32", "bf16", "i32", "i1"):
            yield sample(op, rand(3, 4, dtype=dtype), -1)
        yield sample(op, rand(3), 0, output_type="i32")
        yield sample(op, array(SPECIAL_ROWS), 1)
        yield rejected(op, rand(2, 0), 1)
    for op in ("Cumsum", "Cumprod", "CumulativeLogsumexp"):
        for dtype in allowed(op):
            yield sample(op, rand(3, 2, dtype=dtype), 0)
        for exclusive, reverse in product((False, True), repeat=2):
            yield sample(op, rand(2, 4), -1, exclusive=exclusive, reverse=reverse)
        yield sample(op, rand(0, 2), 0, exclusive=True)
        yield rejected(op, rand(2), 1)
