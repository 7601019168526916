"""Requirements of matrix products, linear systems and diagonals."""

from __future__ import annotations

from tflower.shapes.requirements.table import (
    Given,
    Sizes,
    require,
    require_min_rank,
    require_rank,
    require_scalars,
    require_shape,
    require_that,
    requirement,
)

_MAIN_DIAGONAL = Given("k", (), (0,))


@requirement("BatchMatMul")
def batch_matmul_of_equal_batches(x: Given, y: Given) -> None:
    require_that(y, y.shape[:-2] == x.shape[:-2], f"have the batch {list(x.shape[:-2])}")


@requirement("Cross")
def cross(a: Given, _b: Given) -> None:
    require_that(a, a.shape[-1:] == (3,), "end in a size of 3")


@requirement("MatrixInverse", "MatrixDeterminant", "LogMatrixDeterminant", "Cholesky")
def square(x: Given) -> None:
    require_that(x, x.rank >= 2 and x.shape[-1] == x.shape[-2], "hold square matrices")


@requirement("MatrixSolve")
def solve(matrix: Given, rhs: Given) -> None:
    square(matrix)
    require_shape(rhs, [*matrix.shape[:-1], *rhs.shape[-1:]])


@requirement("MatrixTriangularSolve")
def triangular_solve(matrix: Given, rhs: Given) -> None:
    square(matrix)
    require_that(rhs, rhs.shape[-2:-1] == matrix.shape[-1:], f"have {matrix.shape[-1]} rows")


@requirement("Diag", "MatrixDiag")
def diag(diagonal: Given) -> None:
    require_min_rank(diagonal, 1)


@requirement("MatrixBandPart")
def band_part(x: Given, lower: Given, upper: Given) -> None:
    require_min_rank(x, 2)
    require_scalars(lower, upper)
    for count, size in zip((lower, upper), x.shape[-2:], strict=True):
        require(max(count.known or (0,)) <= size, f"'{count.name}' must be at most {size}")


def _packed_shape(x: Given, k: Given) -> Sizes | None:
    """That of the diagonals that `k` names."""
    require_min_rank(x, 2)
    require_rank(k, 0, 1)
    require_that(k, k.size in (1, 2), "hold one or two offsets")
    if k.known is None:
        return None
    (*batch, rows, columns), low, high = x.shape, k.known[0], k.known[-1]
    fits = low <= high and all(-rows < end < columns or end == 0 for end in (low, high))
    require(fits, f"a {rows}x{columns} matrix has no diagonals {low} to {high}")
    longest = min(rows + min(high, 0), columns - max(low, 0))
    return (*batch, longest) if low == high else (*batch, high - low + 1, longest)


@requirement("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def get_diagonals(x: Given, k: Given = _MAIN_DIAGONAL, *padding: Given) -> None:
    _packed_shape(x, k)
    require_scalars(*padding)


@requirement("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def set_diagonals(x: Given, diagonal: Given, k: Given = _MAIN_DIAGONAL) -> None:
    if (packed := _packed_shape(x, k)) is not None:
        require_shape(diagonal, packed)


@requirement("MatrixDiagV2", "MatrixDiagV3")
def from_diagonals(diagonal: Given, k: Given, *others: Given, result: Sizes | None) -> None:
    require_scalars(*others)
    if result is not None:
        set_diagonals(Given("result", result), diagonal, k)


@requirement("SparseTensorDenseMatMul")
def sparse_times_dense(indices: Given, values: Given, shape: Given, _b: Given) -> None:
    require_rank(values, 1)
    require_shape(indices, [values.size, 2])
    require_shape(shape, [2])
