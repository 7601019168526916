import numpy as np
from samples.making import array, rand, rejected, sample

SHAPE = (4, 3, 5)
INDICES = [
    np.s_[::-1, :2, 1::2],
    np.s_[-1, ..., -2:0:-1],
    np.s_[None, 2, :, None],
    np.s_[..., None, 0],
    np.s_[0, 1, -1],
    np.s_[-9:9, 2:1],
    np.s_[9:-9:-2, ...],
]


def encoded(index):
    """The begin, end and strides, and the masks, that spell a NumPy index."""
    spans = [i if isinstance(i, slice) else slice(i if isinstance(i, int) else 0, 0) for i in index]
    tests = {
        "begin_mask": lambda i: isinstance(i, slice) and i.start is None,
        "end_mask": lambda i: isinstance(i, slice) and i.stop is None,
        "ellipsis_mask": lambda i: i is ...,
        "new_axis_mask": lambda i: i is None,
        "shrink_axis_mask": lambda i: isinstance(i, int),
    }
    masks = {name: sum(test(i) << n for n, i in enumerate(index)) for name, test in tests.items()}
    bounds = (
        [s.start or 0 for s in spans],
        [s.stop or 0 for s in spans],
        [s.step or 1 for s in spans],
    )
    return bounds, masks


def cases():
    x = rand(*SHAPE)
    for index in INDICES:
        bounds, masks = encoded(index)
        part = rand(*x[index].shape)
        yield sample("StridedSlice", x, *bounds, **masks)
        yield sample("StridedSliceGrad", SHAPE, *bounds, part, **masks)
        yield sample("TensorStridedSliceUpdate", x, *bounds, part, **masks)
    yield sample("TensorStridedSliceUpdate", x, [1], [3], [1], rand(5))
    yield sample("TensorStridedSliceUpdate", x, [1], [3], [1], rand(1, 2, 3, 1))
    yield rejected("TensorStridedSliceUpdate", x, [1], [3], [1], rand(4))
    yield rejected("StridedSlice", x, [1], [3], [1], ellipsis_mask=-2)
    yield rejected("StridedSliceGrad", SHAPE, [1], [3], [1], rand(5))
    yield sample("StridedSlice", x, [1], [2], [1], new_axis_mask=1, shrink_axis_mask=1)
    yield sample("StridedSlice", x, [1], [2], [1], begin_mask=1, shrink_axis_mask=1)
    yield rejected("StridedSlice", x, [4], [5], [1], shrink_axis_mask=1)
    yield rejected("StridedSlice", x, [1], [0], [-1], shrink_axis_mask=1)
    yield rejected("StridedSlice", x, [0], [2], [0])
    yield rejected("StridedSlice", x, [0, 0], [1, 1], [1, 1], ellipsis_mask=3)
    yield rejected("StridedSlice", rand(2), [0, 0], [1, 1], [1, 1])
    yield sample("StridedSlice", rand(3, dtype="string"), [1], [2], [1], shrink_axis_mask=1)
    yield sample("Slice", x, array([4, 0, 1], "i64"), array([0, 3, -1], "i64"))
    yield sample("Slice", rand(), [], [])
    for begin, size in (([2], [2]), ([-1], [1]), ([0], [-2]), ([0, 0], [1, 1])):
        yield rejected("Slice", rand(3), begin, size)
    yield sample("XlaDynamicSlice", x, [9, -3, 4], [2, 2, 3])
    yield sample("XlaDynamicUpdateSlice", x, rand(2, 2, 3), [9, -3, 4])
    yield rejected("XlaDynamicSlice", rand(2), [0], [3])
