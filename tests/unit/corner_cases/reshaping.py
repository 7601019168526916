from samples.making import array, rand, rejected, sample


def ranges():
    for dtype in ("i32", "i64", "f32", "f64", "f16"):
        yield sample("Range", *(array(bound, dtype) for bound in (3, 3, 1)))
    yield sample("Range", 0.0, 1.0, 0.1)
    yield sample("Range", 0.1, 0.4, 0.1)
    yield rejected("Range", 0, 3, 0)
    yield rejected("Range", 3, 0, 1)
    yield sample("LinSpace", 1.0, 2.0, 1)
    yield rejected("LinSpace", 1.0, 2.0, 0)


def shape_arithmetic():
    for shape in ((), (2, 0)):
        yield sample("Rank", rand(*shape))
        for out_type in ("i32", "i64"):
            yield sample("Shape", rand(*shape), out_type=out_type)
            yield sample("Size", rand(*shape), out_type=out_type)
            yield sample("ShapeN", [rand(*shape), rand(4)], out_type=out_type)
    pairs = [([2, 1, 3], [4, 1]), ([], [2, 3]), ([1, 3], [1, 3]), ([1, 1, 3], [1, 3]), ([], [1])]
    for op in ("BroadcastArgs", "BroadcastGradientArgs"):
        for a, b in (*pairs, ([0, 1], [1, 2]), ([], []), ([1, 2, 1], [1, 1, 1])):
            yield sample(op, a, b)
        yield sample(op, array([2, 1], "i64"), array([3], "i64"))
        yield rejected(op, [2], [3])
    yield sample("ConcatOffset", -1, [array([2, n], "i32") for n in (3, 0, 4)])
    yield rejected("ConcatOffset", 0, [array([2, n], "i32") for n in (3, 4)])
    yield rejected("ConcatOffset", [0], [array([2, 3], "i32")] * 2)
    yield rejected("InvertPermutation", [0, 0])


def cases():
    yield from ranges()
    yield from shape_arithmetic()
    x = rand(2, 1, 3)
    yield sample("Reshape", rand(1), [])
    yield sample("Reshape", x, -1)
    yield sample("Reshape", rand(0, 6), [-1, 2])
    yield sample("Reshape", rand(0, 6), [0, -1, 2])
    yield sample("Reshape", rand(0, 5), [0, -1, 2])
    for shape in ([4, -1], [-1, -1], [5], [-2, 3], [0, -1]):
        yield rejected("Reshape", x, shape)
    yield sample("ExpandDims", rand(), [0])
    yield rejected("ExpandDims", x, 4)
    yield rejected("Squeeze", x, squeeze_dims=(0,))
    yield sample("Transpose", rand(), [])
    yield sample("Transpose", x, [-1, 0, 1])
    yield rejected("Transpose", x, [0, 0, 1])
    yield sample("Fill", [], 1.5)
    yield rejected("Fill", [-1], 1.5)
    yield rejected("Fill", [2], [1, 2])
    yield rejected("BroadcastTo", x, [3, 1, 3])
    yield sample("Tile", x, [1, 0, 2])
    yield sample("Tile", rand(), [])
    yield rejected("Tile", x, [2])
    for dtype in ("f32", "string"):  # NumPy gives an element where a result has rank 0
        yield sample("Pack", [rand(dtype=dtype), rand(dtype=dtype)])
        yield sample("Unpack", rand(3, dtype=dtype), num=3)
    yield sample("ConcatV2", [x, x[:, :, :1], x[:, :, :0]], -1)
    yield sample("SplitV", x, [1, -1, 0], -1, num_split=3)
    yield sample("Roll", x, [1, -4, 2], [0, 2, -1])
    yield sample("OneHot", [[0, 2], [-1, 3]], 3, 1.0, 0.0)
    yield rejected("Pack", [x, x[0]])
    yield rejected("Unpack", x, num=3)
    yield rejected("ConcatV2", [x, x[:1]], 2)
    yield rejected("Split", 2, x, num_split=2)
    yield sample("SplitV", x, [2], 0, num_split=1)
    yield rejected("SplitV", x, [1, 1], 2, num_split=2)
    yield sample("ReverseV2", x, [])
    yield rejected("ReverseV2", x, [0, 0])
    yield rejected("ReverseV2", rand(), [0])
    yield rejected("Roll", x, 1, 3)
    yield sample("ReverseSequence", rand(3, 4, 2), [4, 0, 2], seq_dim=1)
    yield rejected("ReverseSequence", rand(2, 3), [4, 0], seq_dim=1)
    yield sample("OneHot", 1, 0, 1.0, 0.0)
    yield rejected("OneHot", [1], -1, 1.0, 0.0)
    for dtype in ("i32", "ui8", "i64"):
        yield sample("Bitcast", rand(3, 2), type=dtype)
    yield sample("Bitcast", rand(), type="i16")
    yield rejected("Bitcast", rand(3), type="i64")
