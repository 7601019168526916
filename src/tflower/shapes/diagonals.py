"""Shapes of ops that read or write diagonals and bands of matrices."""

from __future__ import annotations

from tflower.dialect.dims import MAYBE, UNKNOWN, equal, minimum
from tflower.shapes.axes import chain, dim_at, part
from tflower.shapes.checks import (
    as_declared,
    expect,
    expect_min_rank,
    expect_rank_in,
    expect_scalar,
    expect_shape,
    expect_that,
    merge,
)
from tflower.shapes.linalg import matrices
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


@shape_rule("Diag")
def diag(diagonal: Operand) -> Result:
    expect_min_rank(diagonal, 1)
    return chain(diagonal.shape, diagonal.shape)


@shape_rule("DiagPart")
def diag_part(x: Operand) -> Result:
    if x.shape is None:
        return None
    half = len(x.shape) // 2
    return merge(x.shape[:half], x.shape[half:])


@shape_rule("MatrixBandPart")
def band_part(x: Operand, *counts: Operand) -> Result:
    expect_scalar(*counts)
    for count, size in zip(counts, matrices(x)[1], strict=True):
        expect(count.scalar <= size, f"'{count.name}' must be at most {size}")
    return x.shape


def _band(k: Operand | None) -> tuple[int, int] | None:
    """The lowest and the highest diagonal, if they are known. Without `k`, it is the main one."""
    if k is None:
        return 0, 0
    expect_rank_in(k, 0, 1)
    expect_that(k, equal(k.size, 1) | equal(k.size, 2), "hold one or two offsets")
    offsets = k.numbers
    return None if offsets is None else (offsets[0], offsets[-1])


def _packed_shape(shape: Result, band: tuple[int, int] | None) -> Result:
    """That of a band of the matrices in `shape`."""
    if band is None:
        return None
    (low, high), rows, columns = band, dim_at(shape, -2), dim_at(shape, -1)
    problem = f"a {rows}x{columns} matrix has no diagonals {low} to {high}"
    expect(low <= high, problem)
    for end in band:
        expect(end == 0 or (rows > -end) & (columns > end), problem)
    longest = minimum(rows + minimum(high, 0), columns + minimum(-low, 0))
    return chain(part(shape, 0, -2), (longest,) if low == high else (high - low + 1, longest))


@shape_rule("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def get_diagonals(x: Operand, k: Operand | None = None, *padding: Operand) -> Result:
    expect_min_rank(x, 2)
    expect_scalar(*padding)
    return _packed_shape(x.shape, _band(k))


@shape_rule("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def set_diagonals(x: Operand, diagonal: Operand, k: Operand | None = None) -> Result:
    expect_shape(diagonal, get_diagonals(x, k))
    return x.shape


@shape_rule("MatrixDiag")
def from_main_diagonal(diagonal: Operand) -> Result:
    expect_min_rank(diagonal, 1)
    return chain(diagonal.shape, part(diagonal.shape, -1))


@shape_rule("MatrixDiagV2", "MatrixDiagV3")
def from_diagonals(diagonal: Operand, k: Operand, *scalars: Operand, declared: Result) -> Result:
    """The scalars are the numbers of rows and columns, where -1 leaves it open, and the padding."""
    expect_scalar(*scalars)
    if (band := _band(k)) is None or diagonal.shape is None:
        return None
    low, high = band
    packed_rank = 1 if low == high else 2
    expect_min_rank(diagonal, packed_rank)
    batch, length = diagonal.shape[:-packed_rank], diagonal.shape[-1]
    rows, columns = (UNKNOWN if equal(x.scalar, -1) is MAYBE else x.scalar for x in scalars[:2])
    if rows == columns == -1:
        rows = columns = length + max(-high, low, 0)
    elif rows == -1:
        rows = UNKNOWN if columns is UNKNOWN else length + max(-high, 0)
    elif columns == -1:
        columns = UNKNOWN if rows is UNKNOWN else length + max(low, 0)
    shape = as_declared((*batch, rows, columns), declared)
    expect_shape(diagonal, _packed_shape(shape, band))
    return shape
