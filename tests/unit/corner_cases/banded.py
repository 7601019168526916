import numpy as np
from samples.making import rand, rejected, sample


def cases():
    rhs = [[1.0], [2]]
    singular, needs_exchange = [[1.0, 9], [1, 1], [9, 1]], [[1.0, np.nan], [0, 1], [np.nan, 1]]
    for diagonals in (singular, needs_exchange):
        yield sample("TridiagonalSolve", diagonals, rhs)
        yield sample("TridiagonalSolve", diagonals, rhs, partial_pivoting=False)
    yield sample("TridiagonalSolve", singular, rhs, perturb_singular=True)
    yield sample("TridiagonalSolve", rand(2, 3, 9, dtype="f64"), rand(2, 9, 2, dtype="f64"))
    yield sample("TridiagonalMatMul", [[1.0, np.nan]], [[1.0, 2]], [[np.nan, 1]], rhs)
    yield sample("BandedTriangularSolve", [[1.0, 3], [5, 2], [1, 1]], rhs)
    yield rejected("BandedTriangularSolve", [[1.0, 0], [5, 2]], rhs)
    yield rejected("TridiagonalSolve", rand(2, 2), rhs)
