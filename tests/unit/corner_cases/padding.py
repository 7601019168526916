from samples.making import rand, rejected, sample


def cases():
    yield sample("Pad", rand(0, 2), [[1, 1], [0, 0]])
    yield sample("Pad", rand(), rand(0, 2, dtype="i32"))
    yield rejected("Pad", rand(2), [[-1, 0]])
    yield rejected("Pad", rand(2, 2), [[1, 0]])
    for mode, most in (("REFLECT", 2), ("SYMMETRIC", 3)):
        paddings = [[most, 1], [0, most]]
        yield sample("MirrorPad", rand(3, 3), paddings, mode=mode)
        yield sample("MirrorPadGrad", rand(4 + most, 3 + most), paddings, mode=mode)
        yield rejected("MirrorPad", rand(3), [[most + 1, 0]], mode=mode)
        yield rejected("MirrorPadGrad", rand(4 + most), [[most + 1, 0]], mode=mode)
    yield rejected("SpaceToBatchND", rand(2, 3), [2], [[0, 0]])
    yield rejected("BatchToSpaceND", rand(3, 2), [2], [[0, 0]])
    yield rejected("BatchToSpaceND", rand(2, 2), [2], [[3, 2]])
    for op in ("SpaceToDepth", "DepthToSpace"):
        yield rejected(op, rand(1, 3, 2, 3), block_size=2)
