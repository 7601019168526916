"""Samples of matrices that are given by their diagonals."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.linalg import batch_of_matrices, generic_elements


@samples("TridiagonalMatMul")
def tridiagonal_product(d: Draw) -> None:
    *batch, size, _ = d.tensor("rhs", d.shape(2, 4)).shape
    for name in ("superdiag", "maindiag", "subdiag"):
        d.tensor(name, (*batch, 1, size))


@samples("TridiagonalSolve")
def tridiagonal_system(d: Draw) -> None:
    batch, size = batch_of_matrices(d), d.short_size()
    diagonals = generic_elements(d, "diagonals", (*batch, 3, size))
    if d.attr("partial_pivoting") and size % 2 == 0 and d.chance(0.5):  # rows must be exchanged
        diagonals[..., 0, ::2] += 4
        diagonals[..., 2, 1::2] += 4
    else:
        diagonals[..., 1, :] += 4
    d.put("diagonals", diagonals, constant=0.1)
    d.tensor("rhs", (*batch, size, d.size()))


@samples("BandedTriangularSolve")
def banded_system(d: Draw) -> None:
    batch, size = batch_of_matrices(d), d.short_size()
    bands = generic_elements(d, "matrix", (*batch, d.between(1, size), size))
    bands[..., 0 if d.attr("lower") else -1, :] += 4
    d.put("matrix", bands, constant=0.1)
    d.tensor("rhs", (*d.broadcastable(batch, grow=False), size, d.size()))
