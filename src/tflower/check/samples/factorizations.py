"""Matrices whose factors are unique and insensitive to rounding."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.linalg import batch_of_matrices, generic_elements
from tflower.kernels.tensors import Array


def _with_distinct_values(d: Draw, rows: int, columns: int, is_hermitian: bool = False) -> Array:
    """Its singular values are 1, 2, 3, ... A Hermitian one has eigenvalues of both signs."""
    batch, count = batch_of_matrices(d), min(rows, columns)
    left, right = (
        np.linalg.qr(generic_elements(d, d.first, (*batch, side, count))).Q
        for side in (rows, columns)
    )
    values = np.arange(1, count + 1)
    if is_hermitian:
        right, values = left, values * (-1) ** values
    return np.asarray(left * values @ right.conj().mT)


@samples("Qr", "Svd", "MatrixSolveLs")
def rectangular(d: Draw) -> None:
    matrix = d.put(d.first, _with_distinct_values(d, d.short_size(), d.short_size()), constant=0.1)
    if d.name == "MatrixSolveLs":
        d.tensor("rhs", (*matrix.shape[:-1], d.size()))
        d.put("l2_regularizer", d.pick(0.0, 0.5))


@samples("SelfAdjointEigV2")
def hermitian(d: Draw) -> None:
    size = d.short_size()
    matrix = _with_distinct_values(d, size, size, is_hermitian=True)
    d.put("input", np.tril(matrix) if d.chance(0.5) else matrix, constant=0.1)


@samples("MatrixSquareRoot")
def near_a_multiple_of_the_unit(d: Draw) -> None:
    size = d.short_size()
    noise = generic_elements(d, "input", (*batch_of_matrices(d), size, size))
    d.put("input", noise + 4 * np.eye(size), constant=0.1)
