from itertools import product

import numpy as np
from samples.making import COMPLEX, array, rand, rejected, sample

EQUATIONS = {
    "bij,bkj->kbi": [(2, 3, 4), (2, 5, 4)],
    "...ij,...j->...i": [(2, 1, 3, 4), (5, 4)],
    "i,j->": [(2,), (3,)],
    "iij->ji": [(3, 3, 2)],
    "i...->i...i": [(2, 3)],
    "ij,j->iij": [(2, 3), (3,)],
    "01,1->0": [(2, 3), (3,)],
    ",i->i": [(), (0,)],
}
FLAGS = list(product((False, True), repeat=2))


def products():
    for first, second in FLAGS:  # an adjoint conjugates, and a transpose does not
        x, y = rand(2, 3, 3, dtype=COMPLEX[0]), rand(2, 3, 3, dtype=COMPLEX[0])
        yield sample("MatMul", x[0], y[0], transpose_a=first, transpose_b=second)
        yield sample("BatchMatMulV2", x, y[0], adj_x=first, adj_y=second)
    yield sample("BatchMatMulV3", rand(2, 9, dtype="i8"), rand(9, 2, dtype="i8"), Tout="i32")
    yield sample("SparseMatMul", rand(3, 2, dtype="bf16"), rand(3, 4), transpose_a=True)
    yield sample("MatMul", rand(2, 0), rand(0, 3))
    yield rejected("MatMul", rand(2, 3), rand(2, 3))
    yield rejected("MatMul", rand(3), rand(3, 2))
    yield rejected("BatchMatMul", rand(1, 2, 2), rand(3, 2, 2))
    yield rejected("BatchMatMulV2", rand(2, 2, 2), rand(3, 2, 2))
    for equation, shapes in EQUATIONS.items():
        yield sample("Einsum", [rand(*shape) for shape in shapes], equation=equation)
    yield rejected("Einsum", [rand(2, 1), rand(3)], equation="ij,j->i")
    yield rejected("Einsum", [rand(2)], equation="ij->i")
    yield rejected("Cross", rand(2), rand(2))


def cases():
    yield from products()
    matrix, rhs = rand(2, 3, 3, dtype=COMPLEX[0]), rand(2, 3, 2, dtype=COMPLEX[0])
    matrix += 6 * np.eye(3, dtype=matrix.dtype)
    yield sample("MatrixDeterminant", matrix)
    for adjoint in (False, True):
        yield sample("MatrixInverse", matrix, adjoint=adjoint)
        yield sample("MatrixSolve", matrix, rhs, adjoint=adjoint)
    for lower, adjoint in FLAGS:
        yield sample("MatrixTriangularSolve", matrix, rhs[0], lower=lower, adjoint=adjoint)
    yield rejected("MatrixInverse", [[0.0]])
    corners = [[[np.nan, 1], [1, 1]], [[0, np.nan], [0, 1]], [[1, 0], [0, np.nan]]]
    corners += [[[np.inf, 0], [0, 0]], [[1, 0], [np.inf, 1]], [[1, np.inf], [1, 1]]]
    for op in ("MatrixDeterminant", "LogMatrixDeterminant"):
        yield sample(op, corners)
        yield sample(op, array(np.diag([1e30, 1e30, 1e-30, -1e-30])))
    yield sample("MatrixDeterminant", [[[1.0, 2], [2, 4]], [[1, 1], [-1, -1]], [[0, 0], [0, 0]]])
    yield rejected("MatrixDeterminant", rand(2, 3))
    for dtype in ("f32", "complex<f32>"):
        x = rand(2, 3, 3, dtype=dtype)
        yield sample(
            "Cholesky", np.tril(x @ x.conj().mT + np.eye(3, dtype=x.dtype)) + np.triu(x, 1)
        )
        yield sample("LogMatrixDeterminant", x)
        for a, b in ((False, False), (True, False), (False, True)):
            places, values = [[0, 2], [1, 0], [0, 2], [2, 2]], rand(4, dtype=dtype)
            operands = places, values, array([3, 4] if a else [4, 3], "i64"), x[0]
            yield sample("SparseTensorDenseMatMul", *operands, adjoint_a=a, adjoint_b=b)
    yield sample("Cholesky", array([[[1, 0], [2, 1]], [[4, 0], [1, 2]]]))
    yield sample("LogMatrixDeterminant", array([[[0, 1e30], [1e30, 0]], [[1, 2], [2, 4]]]))
    yield rejected("Cholesky", rand(2, 3))
    yield rejected("SparseTensorDenseMatMul", [[0, 2]], [1.0], array([2, 2], "i64"), rand(2, 2))
    yield sample("Lu", rand(2, 7, 7, dtype="complex<f64>"))
    yield rejected("Lu", [[1.0, 2], [2, 4]])
