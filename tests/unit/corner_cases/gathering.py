import numpy as np
from samples.making import array, rand, rejected, sample

SCATTERS = ("Update", "Add", "Sub", "Min", "Max")
FAR = 2**30
NOT_FINITE = [np.nan, np.inf, -np.inf]


def gathers():
    x = rand(2, 3, 4)
    for axis in (0, 1, -1):
        yield sample("GatherV2", x, [], axis)
    for batch_dims, axis in ((-1, 1), (2, 2)):
        yield sample("GatherV2", x, [[2, 0, 1], [1, 1, 0]], axis, batch_dims=batch_dims)
    for indices in ([2], [-1]):
        yield rejected("GatherV2", x, indices, 0)
        yield rejected("GatherNd", x, [indices])
    yield rejected("GatherV2", x, [0], 3)
    yield rejected("GatherV2", x, [[0]], 1, batch_dims=1)
    for indices in (rand(2, 0, dtype="i32"), rand(0, 2, dtype="i32")):
        yield sample("GatherNd", x, indices)
    yield sample("GatherNd", x, [[1], [5]], bad_indices_policy="IGNORE")
    yield sample("GatherNd", x, [[1, FAR], [-FAR, 0], [1, 2]], bad_indices_policy="IGNORE")
    yield rejected("GatherNd", x, [[0, 0, 0, 0]])


def scatters():
    repeats = [[2], [0], [2]]
    for op in (*(f"TensorScatter{name}" for name in SCATTERS), "ScatterNdNonAliasingAdd"):
        for dtype in ("f32", "bf16", "i32"):
            yield sample(op, rand(3, 2, dtype=dtype), repeats, rand(3, 2, dtype=dtype))
        yield sample(op, rand(3, 2), rand(0, 1, dtype="i32"), rand(0, 2))
        yield sample(op, rand(3), [[1], [3]], rand(2), bad_indices_policy="IGNORE")
        yield rejected(op, rand(3), [[3]], rand(1))
        yield rejected(op, rand(3, 2), [1], rand(2))
        yield rejected(op, rand(3), rand(2, 0, dtype="i32"), rand(2, 3))
        yield rejected(op, rand(3, 2), repeats, rand(3))
    for dtype in ("f32", "f16", "i32", "complex<f32>", "i1"):
        yield sample("ScatterNd", repeats, rand(3, 2, dtype=dtype), [4, 2])
    yield rejected("ScatterNd", [[-1]], rand(1), [4])
    yield sample("SparseToDense", [2, 0], [3], 1.0, 0.0, validate_indices=False)
    yield rejected("SparseToDense", [2, 0], [3], 1.0, 0.0)


def skipping_scatters():
    """What is skipped must not reach the row that its index is clamped to."""
    for name in SCATTERS:
        op, attrs = f"TensorScatter{name}", {"bad_indices_policy": "IGNORE"}
        for indices in ([[0], [-1], [FAR]], [[-FAR], [3], [-1]], [[3], [2], [2]]):
            yield sample(op, rand(3), indices, [0.5, np.inf, -np.inf], **attrs)
        yield sample(op, rand(3, 2), [[FAR]], rand(1, 2), **attrs)
        yield sample(op, rand(3), array([[2**32], [1]], "i64"), rand(2), **attrs)
        pairs = [[0, 2], [2, 1], [3, 0], [2, 1], [1, -1]]
        yield sample(op, rand(3, 2, dtype="i32"), pairs, rand(5, dtype="i32"), **attrs)
        yield sample(op, [1.0, *NOT_FINITE], [[0], [1], [2], [2]], [np.nan, 1.0, np.nan, 2.0])


def cases():
    yield from gathers()
    yield from scatters()
    yield from skipping_scatters()
    yield sample("DynamicPartition", rand(3), 1, num_partitions=2)
    yield rejected("DynamicPartition", rand(2), [0, 2], num_partitions=2)
    for op, last in (("DynamicStitch", 0), ("ParallelDynamicStitch", 4)):
        indices = [array([[3, 0], [1, 2]], "i32"), array(last, "i32")]
        yield sample(op, indices, [rand(2, 2, 3), rand(3)])
        yield sample(op, [array([], "i32")], [rand(0, 2)])
        yield rejected(op, indices, [rand(2, 2, 3), rand(2)])
        yield rejected(op, [array([-1, 0], "i32")], [rand(2)])
