"""Products and systems of matrices that are given by their diagonals."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.kernels.checks import check, check_min_rank, check_shape
from tflower.kernels.linalg import triangular_solve
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array


@kernel("TridiagonalMatMul")
def tridiagonal_product(above: Array, main: Array, below: Array, rhs: Array) -> Array:
    check_min_rank(rhs, 2, "rhs")
    for diagonal in (above, main, below):
        check_shape(diagonal, (*rhs.shape[:-2], 1, rhs.shape[-2]), "each diagonal")
    product: Array = main.mT * rhs
    product[..., :-1, :] += above.mT[..., :-1, :] * rhs[..., 1:, :]
    product[..., 1:, :] += below.mT[..., 1:, :] * rhs[..., :-1, :]
    return product


def _solved(diagonals: Array, rhs: Array, exchanges: bool, perturbs: bool) -> Array:
    """One system. A row of `upper` has a pivot and the two elements to its right."""
    size, x = len(rhs), np.pad(rhs, [(0, 2), (0, 0)])
    above, main, below = diagonals
    upper = np.stack([main, np.pad(above[:-1], (0, 1)), np.zeros_like(main)], 1)
    for i in range(size - 1):
        row = np.array([below[i + 1], *upper[i + 1, :2]])
        if exchanges and abs(row[0]) > abs(upper[i, 0]):
            row, upper[i] = upper[i].copy(), row
            x[[i, i + 1]] = x[[i + 1, i]]
        factor = row[0] / upper[i, 0] if row[0] else 0
        upper[i + 1, :2] = row[1:] - factor * upper[i, 1:]
        x[i + 1] -= factor * x[i]
    if not upper[:, 0].all():
        if not perturbs:
            return np.full_like(rhs, np.nan)
        upper[upper[:, 0] == 0, 0] = np.finfo(x.dtype).eps * (np.abs(upper).max() or 1)
    for i in reversed(range(size)):
        x[i] = (x[i] - upper[i, 1] * x[i + 1] - upper[i, 2] * x[i + 2]) / upper[i, 0]
    return x[:size]


@kernel("TridiagonalSolve")
def tridiagonal_solve(
    diagonals: Array, rhs: Array, *, partial_pivoting: bool, perturb_singular: bool
) -> Array:
    """A zero pivot makes the solution NaN, unless it is to be perturbed."""
    check(partial_pivoting or not perturb_singular, "perturb_singular needs partial_pivoting")
    check_min_rank(rhs, 2, "rhs")
    check_shape(diagonals, (*rhs.shape[:-2], 3, rhs.shape[-2]), "diagonals")
    solution = np.empty_like(rhs)
    if rhs.size:
        for place in np.ndindex(rhs.shape[:-2]):
            solution[place] = _solved(
                diagonals[place], rhs[place], partial_pivoting, perturb_singular
            )
    return solution


@kernel("BandedTriangularSolve")
def banded_solve(bands: Array, rhs: Array, *, lower: bool, adjoint: bool) -> Any:
    """Each column of `bands` holds a row of the matrix. The highest diagonal comes first."""
    check_min_rank(bands, 2, "the matrix")
    *batch, count, size = bands.shape
    check(count > 0, "the matrix must have a diagonal")
    matrix = np.zeros((*batch, size, size), bands.dtype)
    for band in range(count):
        offset = -band if lower else count - 1 - band
        rows = np.arange(max(-offset, 0), min(size - offset, size))
        matrix[..., rows, rows + offset] = bands[..., band, rows]
    check(np.diagonal(matrix, 0, -2, -1).all(), "the matrix is not invertible")
    return triangular_solve(matrix, rhs, lower=lower, adjoint=adjoint)
