import numpy as np
from samples.making import array, rand, rejected, sample


def cases():
    for name in ("Sum", "Prod", "Max", "Min"):
        op = f"UnsortedSegment{name}"
        yield sample(op, rand(3), 1, 2)
        yield sample(op, rand(0, 2), [], 2)
        yield sample(op, array([np.inf, -np.inf]), [0, 1], 2)
        yield sample(op, [np.nan, 0.5, np.inf, -np.inf], [-1, 0, -(2**30), -2], 2)
        yield rejected(op, rand(2), [0, 2], 2)
        yield rejected(op, rand(2), [0], 2)
        yield rejected(op, rand(2), [0, 1], [2])
    for name in ("Sum", "Prod", "Max", "Min", "Mean"):
        op = f"Segment{name}"
        yield sample(op, rand(0, 2), [])
        yield sample(op, [np.nan, 1.0, 2.0, np.nan, np.inf, -np.inf], [0, 0, 1, 1, 3, 4])
        yield rejected(op, rand(3), [0, 2, 1])
    for name in ("Sum", "Mean", "SqrtN"):
        yield rejected(f"SparseSegment{name}", rand(3), [3], [0])
    yield sample("SparseSegmentSum", [2**30 + 1, 3], [0, 1], [0, 0])
    yield sample("Bincount", [2**30, 3, 2], 3, [np.nan, np.inf, 0.5])
    yield rejected("Bincount", [-1], 3, [])
    for values in ([1, 1, 5, 0], array([[1, 1, 3], [0, 4, 2]], "i64")):
        size = np.array(3, np.int32 if isinstance(values, list) else np.int64)
        yield sample("DenseBincount", values, size, array([]), binary_output=True)
        yield sample("DenseBincount", values, size, [])
        yield sample("DenseBincount", values, size, rand(*np.shape(values)))
    yield rejected("DenseBincount", [-1], 3, [])
    yield rejected("DenseBincount", [[[1]]], 3, [])
