from samples.making import ASSORTED, rand, rejected, sample


def samples():
    for dtype in ASSORTED:
        x = rand(2, 3, dtype=dtype)
        yield sample("Pad", x, [[1, 0], [2, 3]])
        yield sample("PadV2", x, [[1, 0], [2, 3]], rand(dtype=dtype))
    yield sample("Pad", rand(0, 2), [[1, 1], [0, 0]])
    yield sample("Pad", rand(), rand(0, 2, dtype="i32"))
    yield rejected("Pad", rand(2), [[-1, 0]])
    yield rejected("Pad", rand(2, 2), [[1, 0]])
    for mode, most in (("REFLECT", 2), ("SYMMETRIC", 3)):
        for dtype in ("f32", "f16", "i32"):
            paddings = [[most, 1], [0, most]]
            yield sample("MirrorPad", rand(3, 3, dtype=dtype), paddings, mode=mode)
            yield sample(
                "MirrorPadGrad", rand(4 + most, 3 + most, dtype=dtype), paddings, mode=mode
            )
        yield rejected("MirrorPad", rand(3), [[most + 1, 0]], mode=mode)
        yield rejected("MirrorPadGrad", rand(4 + most), [[most + 1, 0]], mode=mode)
    for dtype in ("f32", "i32"):
        yield sample("SpaceToBatchND", rand(2, 3, 5, 2, dtype=dtype), [2, 3], [[1, 0], [0, 1]])
        yield sample("BatchToSpaceND", rand(12, 2, 2, 2, dtype=dtype), [2, 3], [[1, 0], [0, 1]])
    yield sample("SpaceToBatchND", rand(2, 4), [2], [[0, 0]])
    yield rejected("SpaceToBatchND", rand(2, 3), [2], [[0, 0]])
    yield rejected("BatchToSpaceND", rand(3, 2), [2], [[0, 0]])
    yield rejected("BatchToSpaceND", rand(2, 2), [2], [[3, 2]])
    yield sample("SpaceToBatch", rand(2, 3, 4, 2), [[1, 0], [0, 2]], block_size=2)
    yield sample("BatchToSpace", rand(8, 2, 3, 2), [[1, 0], [0, 2]], block_size=2)
    for op in ("SpaceToDepth", "DepthToSpace"):
        yield sample(op, rand(2, 2, 4, 8), block_size=2)
        yield sample(op, rand(2, 8, 2, 4), block_size=2, data_format="NCHW", needs_xla=True)
        yield rejected(op, rand(1, 3, 2, 3), block_size=2)
