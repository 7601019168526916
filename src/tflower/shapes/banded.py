"""Shapes of products and systems of matrices that are given by their diagonals."""

from __future__ import annotations

from tflower.dialect.dims import equal
from tflower.shapes.axes import broadcast, chain
from tflower.shapes.checks import expect, expect_that, merge, merge_dims
from tflower.shapes.linalg import matrices
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def _right_side(rhs: Operand, count: int, *diagonals: Operand) -> Result:
    """Each operand has `count` diagonals for each matrix of `rhs`."""
    batch, (size, columns) = matrices(rhs)
    for x in diagonals:
        own_batch, (rows, length) = matrices(x)
        expect_that(
            x, equal(rows, count) & equal(length, size), f"end in the sizes [{count}, {size}]"
        )
        batch, size = merge(batch, own_batch), merge_dims(size, length)
    return chain(batch, (size, columns))


@shape_rule("TridiagonalMatMul")
def tridiagonal_product(above: Operand, main: Operand, below: Operand, rhs: Operand) -> Result:
    return _right_side(rhs, 1, above, main, below)


@shape_rule("TridiagonalSolve")
def tridiagonal_solve(
    diagonals: Operand, rhs: Operand, *, partial_pivoting: bool, perturb_singular: bool
) -> Result:
    expect(partial_pivoting or not perturb_singular, "perturb_singular needs partial_pivoting")
    return _right_side(rhs, 3, diagonals)


@shape_rule("BandedTriangularSolve")
def banded_solve(bands: Operand, rhs: Operand) -> Result:
    (batch, (count, size)), (rhs_batch, (rows, columns)) = matrices(bands), matrices(rhs)
    expect_that(bands, count > 0, "hold a diagonal")
    expect_that(rhs, equal(rows, size), f"have {size} rows")
    return chain(broadcast(batch, rhs_batch), (merge_dims(rows, size), columns))
