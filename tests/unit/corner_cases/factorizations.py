import numpy as np
from samples.making import array, rand, rejected, sample


def cases():
    for matrix in ([[-2.0]], array([[1 + 2j]], "complex<f32>"), [[-0.0, 1], [1, 2]]):
        yield sample("Qr", matrix)
    yield sample("Qr", rand(2, 0), full_matrices=True)
    yield sample("Svd", [[1.0, np.nan], [1, 2]])
    yield sample("Svd", [[1.0, 2], [2, 4], [3, 6]], compute_uv=False)
    yield sample("SelfAdjointEigV2", [[1.0, np.nan], [1, 1]])
    yield sample("MatrixSolveLs", [[1.0, 1], [1, 1]], [[1.0], [2]], array(1, "f64"), fast=False)
    yield sample("MatrixSolveLs", rand(0, 2), rand(0, 3), array(0, "f64"))
    yield sample("MatrixSquareRoot", [[[-1.0, 0], [0, 4]], [[1, 1], [1, 1]], [[-1, -2], [2, -1]]])
    yield rejected("SelfAdjointEigV2", [[1.0, 0], [np.nan, 1]])
    yield rejected("MatrixSolveLs", rand(2, 2), rand(2, 1), array(-1, "f64"))
    yield rejected("Qr", rand(3))
