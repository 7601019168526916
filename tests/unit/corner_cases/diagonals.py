from itertools import product

from samples.making import rand, rejected, sample

ALIGNMENTS = ("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")
PACKED_SHAPES = {(0,): (3,), (2,): (2,), (-2, 3): (6, 3), (-2, -1): (2, 2), (1, 2): (2, 3)}
"""For bands of a 3x4 matrix."""


def cases():
    yield sample("MatrixDiag", rand(0))
    yield rejected("DiagPart", rand(2, 3))
    yield rejected("MatrixSetDiag", rand(3, 4), rand(4))
    x = rand(2, 3, 4)
    yield rejected("MatrixBandPart", x, 4, 0)
    versions = [("V2", {}), *(("V3", {"align": align}) for align in ALIGNMENTS)]
    for (version, attrs), (k, shape) in product(versions, PACKED_SHAPES.items()):
        yield sample(f"MatrixDiagPart{version}", x, k, 9.0, **attrs)
        yield sample(f"MatrixSetDiag{version}", x, rand(2, *shape), k, **attrs)
        yield sample(f"MatrixDiag{version}", rand(2, *shape), k, 3, 4, 9.0, **attrs)
    for rows, columns in ((-1, -1), (5, -1), (-1, 5)):
        yield sample("MatrixDiagV3", rand(2), 1, rows, columns, 0.0)
    yield rejected("MatrixDiagV3", rand(2), 0, 3, 3, 0.0)
    yield rejected("MatrixDiagPartV3", x, 4, 0.0)
