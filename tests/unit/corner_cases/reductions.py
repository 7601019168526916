import numpy as np
from samples.making import NUMBERS, allowed, array, rand, rejected, sample

SPECIAL_ROWS = [[1, np.nan, 2], [np.nan, 1, 2], [np.inf, 1, -np.inf], [-np.inf] * 3, [3, 3, 3]]


def cases():
    for op in ("Sum", "Prod", "Max", "Min", "Mean", "All", "Any", "EuclideanNorm"):
        dtypes = allowed(op, (*NUMBERS, "i1"))
        x = rand(2, 3, 4, dtype=dtypes[0])
        yield sample(op, x, [])
        yield sample(op, rand(dtype=dtypes[0]), [])
        for dtype in allowed(op, ("f32", "i32", "i1")):
            yield sample(op, rand(2, 0, dtype=dtype), 1)
        if "f32" in dtypes:
            yield sample(op, array(SPECIAL_ROWS), 1)
        yield rejected(op, x, 3)
        yield rejected(op, x, [0, -3])
    for op in ("ArgMax", "ArgMin"):
        yield sample(op, array(SPECIAL_ROWS), 1)
        yield rejected(op, rand(2, 0), 1)
    for op in ("Cumsum", "Cumprod", "CumulativeLogsumexp"):
        yield sample(op, rand(0, 2), 0, exclusive=True)
        yield rejected(op, rand(2), 1)
