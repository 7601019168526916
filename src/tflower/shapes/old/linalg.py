"""Shapes of matrix products, diagonals and factorizations."""

from __future__ import annotations

from tflower.dialect.types import Shape, static
from tflower.shapes.old.dims import (
    Dim,
    Dims,
    broadcast,
    chain,
    dim_at,
    exact_ints,
    merge,
    merge_dims,
    part,
    scalar,
    with_rank,
)
from tflower.shapes.old.table import Operand, ShapeError, shape_rule


def _product(a: Shape, b: Shape, flip_a: bool, flip_b: bool) -> Dims:
    rows, inner_a = with_rank(a, 2)[:: -1 if flip_a else 1]
    inner_b, columns = with_rank(b, 2)[:: -1 if flip_b else 1]
    merge_dims(inner_a, inner_b)
    return (rows, columns)


@shape_rule("MatMul", "SparseMatMul", "_FusedMatMul")
def mat_mul(a: Operand, b: Operand, *_fused: object, transpose_a: bool, transpose_b: bool) -> Shape:
    return _product(a.shape, b.shape, transpose_a, transpose_b)


@shape_rule("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_mat_mul(x: Operand, y: Operand, *, adj_x: bool, adj_y: bool) -> Shape:
    batch = broadcast(part(x.shape, 0, -2), part(y.shape, 0, -2))
    return chain(batch, _product(part(x.shape, -2), part(y.shape, -2), adj_x, adj_y))


@shape_rule("Einsum")
def einsum(inputs: list[Operand], *, equation: str) -> Shape:
    terms, output = equation.replace(" ", "").replace("...", ".").split("->")
    sizes: dict[str, Dim] = {}
    batch: Shape = ()
    for term, x in zip(terms.split(","), inputs, strict=True):
        before, dots, after = term.partition(".")
        shape = x.shape
        if dots and shape is not None:
            stop = len(shape) - len(after)
            batch = broadcast(batch, shape[len(before) : stop])
            shape = shape[: len(before)] + shape[stop:]
        elif dots:
            batch = None
        for label, dim in zip(before + after, with_rank(shape, len(before + after)), strict=True):
            sizes[label] = merge_dims(sizes.get(label), dim)
    if set(output) - {".", *sizes}:
        raise ShapeError(f"the output of {equation!r} has a label that no input has")
    return chain(*(batch if label == "." else (sizes[label],) for label in output))


@shape_rule("MatrixBandPart", "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
@shape_rule("Cholesky", "CholeskyGrad", "MatrixInverse", "MatrixSquareRoot")
def like_matrix(x: Operand, *_others: Operand) -> Shape:
    return x.shape


@shape_rule("MatrixDeterminant")
def determinant(x: Operand) -> Shape:
    return part(x.shape, 0, -2)


@shape_rule("LogMatrixDeterminant")
def log_determinant(x: Operand) -> list[Shape]:
    return [determinant(x)] * 2


@shape_rule("MatrixSolve", "MatrixTriangularSolve")
def solve(matrix: Operand, rhs: Operand) -> Shape:
    return chain(broadcast(determinant(matrix), determinant(rhs)), part(rhs.shape, -2))


@shape_rule("Diag")
def diag(diagonal: Operand) -> Shape:
    return chain(diagonal.shape, diagonal.shape)


@shape_rule("DiagPart")
def diag_part(x: Operand) -> Shape:
    half = (x.rank or 0) // 2
    return merge(part(x.shape, 0, half), part(x.shape, half))


@shape_rule("MatrixDiag")
def matrix_diag(diagonal: Operand) -> Shape:
    return chain(diagonal.shape, part(diagonal.shape, -1))


@shape_rule("MatrixDiagV2", "MatrixDiagV3")
def banded_matrix(
    diagonal: Operand, k: Operand, num_rows: Operand, num_cols: Operand, _padding: Operand
) -> Shape:
    band = exact_ints(k)
    if band is None:
        return None
    low, high = band[0], band[-1]
    batch = part(diagonal.shape, 0, -1 if low == high else -2)
    rows, columns, length = scalar(num_rows), scalar(num_cols), dim_at(diagonal.shape, -1)
    fewest_rows = None if length is None else length - min(high, 0)
    fewest_columns = None if length is None else length + max(low, 0)
    if rows == columns == -1:
        side = None if length is None else length + max(-high, low, 0)
        return chain(batch, (side, side))
    if rows == -1:
        rows = None if columns is None else fewest_rows
    elif columns == -1:
        columns = None if rows is None else fewest_columns
    return chain(batch, (rows, columns))


def _band_of(shape: Shape, low: int, high: int) -> Shape:
    sides = static(part(shape, -2))
    length = None if sides is None else min(sides[0] + min(high, 0), sides[1] - max(low, 0))
    return chain(part(shape, 0, -2), () if low == high else (high - low + 1,), (length,))


@shape_rule("MatrixDiagPart")
def matrix_diag_part(x: Operand) -> Shape:
    return _band_of(x.shape, 0, 0)


@shape_rule("MatrixDiagPartV2", "MatrixDiagPartV3")
def matrix_band(x: Operand, k: Operand, _padding: Operand) -> Shape:
    band = exact_ints(k)
    return None if band is None else _band_of(x.shape, band[0], band[-1])


@shape_rule("SparseTensorDenseMatMul")
def sparse_times_dense(
    _indices: Operand,
    _values: Operand,
    shape: Operand,
    b: Operand,
    *,
    adjoint_a: bool,
    adjoint_b: bool,
) -> Shape:
    return _product(shape.ints, b.shape, adjoint_a, adjoint_b)
