import numpy as np
from samples.making import array, rand, rejected, sample


def cases():
    for dtype in ("i1", "f32", "i32"):
        yield sample("Where", array([[0, 1], [2, 0]], dtype))
    yield rejected("Where", True)
    for op in ("Unique", "UniqueWithCounts"):
        for dtype in ("i32", "f32", "bf16", "i1"):
            yield sample(op, array([3, 0, 3, 2, 0], dtype))
        yield sample(op, np.array([b"b", b"a", b"b"], object), out_idx="i64")
        yield sample(op, array([np.nan, 0.0, np.nan, -0.0]))
        yield sample(op, [])
        yield rejected(op, rand(2, 2))
        yield sample(f"{op}V2", [[1, 2, 1], [0, 0, 0]], [-1])
        yield sample(f"{op}V2", [1, 2, 1], [])
    yield sample("ListDiff", [3, 1, 3, 2], [1, 5])
    yield sample("ListDiff", [3.0], rand(0), out_idx="i64")
    for dtype in ("f32", "bf16", "i32", "ui8"):
        for k in (0, 1, 3, 5):
            yield sample("TopKV2", array([[1, 4, 4, 0, 1], [2, 2, 2, 3, 2]], dtype), k)
    yield rejected("TopKV2", rand(2), 3)
    yield sample("InTopKV2", [[1.0, 2, 2], [3, 2, 1], [np.nan, 1, 2], [1, 2, 3]], [1, 1, 2, 3], 1)
    for op in ("LowerBound", "UpperBound"):
        yield sample(op, [[1, 3, 3], [0, 0, 9]], [[3, 0], [10, 0]], out_type="i64")
        rows = [[1, 2, 3, 4, 5], [1, 2, 3, np.nan, np.nan], [5, 1, 4, 2, 3]]
        yield sample(op, rows, [[np.nan, 0, 2, 3, np.inf]] * 3)
        yield sample(op, rand(2, 0), rand(2, 1))
    yield sample("Bucketize", [[-1.0, 0], [1.5, 9]], boundaries=(0.0, 1.5, 2.0))
    yield rejected("Bucketize", [1.0], boundaries=(2.0, 1.0))
    for dtype in ("f64", "i32", "i64"):
        large = array([2**24 + 1, 2**24 + 3], dtype)
        yield sample("Bucketize", large, boundaries=(2.0**24, 2.0**24 + 4))
    tenths = np.arange(-11, 12) / 10
    for dtype in ("f32", "f64"):  # each value lies on the edge of a bin, up to rounding
        for ends, count in (([0, 1], 10), ([-0.7, 0.9], 16), ([0.1, 1], 9), ([-1.1, 0.3], 7)):
            yield sample("HistogramFixedWidth", array(tenths, dtype), array(ends, dtype), count)
    yield rejected("HistogramFixedWidth", [1.0], [2.0, 2], 2)
