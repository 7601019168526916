"""Shapes of QR, eigenvectors and singular values, and of what is computed by them."""

from __future__ import annotations

from tflower.dialect.dims import equal, minimum
from tflower.shapes.axes import chain
from tflower.shapes.checks import expect_scalar, expect_that, merge
from tflower.shapes.linalg import matrices, square, square_matrices
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule

_LEFT_OUT = (0,)
"""The shape of a result that was not asked for."""

shape_rule("MatrixSquareRoot")(square)


@shape_rule("Qr")
def qr(x: Operand, *, full_matrices: bool) -> list[Result]:
    batch, (rows, columns) = matrices(x)
    inner = rows if full_matrices else minimum(rows, columns)
    return [chain(batch, (rows, inner)), chain(batch, (inner, columns))]


@shape_rule("SelfAdjointEigV2")
def eigenvectors(x: Operand, *, compute_v: bool) -> list[Result]:
    batch, side = square_matrices(x)
    return [chain(batch, (side,)), chain(batch, (side, side)) if compute_v else _LEFT_OUT]


@shape_rule("Svd")
def singular_values(x: Operand, *, compute_uv: bool, full_matrices: bool) -> list[Result]:
    batch, sides = matrices(x)
    count = minimum(*sides)
    vectors = [chain(batch, (side, side if full_matrices else count)) for side in sides]
    return [chain(batch, (count,)), *(vectors if compute_uv else [_LEFT_OUT, _LEFT_OUT])]


@shape_rule("MatrixSolveLs")
def least_squares(matrix: Operand, rhs: Operand, weight: Operand) -> Result:
    (batch, (rows, columns)), (rhs_batch, (rhs_rows, count)) = matrices(matrix), matrices(rhs)
    expect_that(rhs, equal(rhs_rows, rows), f"have {rows} rows")
    expect_scalar(weight)
    return chain(merge(batch, rhs_batch), (columns, count))
