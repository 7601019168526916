"""Shapes of matrix products, linear systems and factorizations."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, Dim, Dims, equal
from tflower.shapes.axes import broadcast, chain, dim_at, part
from tflower.shapes.checks import (
    expect,
    expect_min_rank,
    expect_rank,
    expect_same_shapes,
    expect_shape,
    expect_that,
    merge,
    merge_dims,
    same_shape,
    stated_dims,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule


def matrices(x: Operand) -> tuple[Result, Dims]:
    """The shape of the batch, and that of one matrix."""
    expect_min_rank(x, 2)
    return part(x.shape, 0, -2), (dim_at(x.shape, -2), dim_at(x.shape, -1))


def square_matrices(x: Operand) -> tuple[Result, Dim]:
    batch, (rows, columns) = matrices(x)
    expect_that(x, equal(rows, columns), "hold square matrices")
    return batch, merge_dims(rows, columns)


def _product(a: Dims, b: Dims, flip_a: bool, flip_b: bool) -> Dims:
    rows, inner_a = reversed(a) if flip_a else a
    inner_b, columns = reversed(b) if flip_b else b
    merge_dims(inner_a, inner_b)
    return (rows, columns)


@shape_rule("MatMul", "SparseMatMul")
def mat_mul(a: Operand, b: Operand, *, transpose_a: bool, transpose_b: bool) -> Result:
    return _product(expect_rank(a, 2), expect_rank(b, 2), transpose_a, transpose_b)


@shape_rule("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_mat_mul(x: Operand, y: Operand, *, adj_x: bool, adj_y: bool, op_name: str) -> Result:
    (batch_x, a), (batch_y, b) = matrices(x), matrices(y)
    combine = merge if op_name == "BatchMatMul" else broadcast
    return chain(combine(batch_x, batch_y), _product(a, b, adj_x, adj_y))


@shape_rule("SparseTensorDenseMatMul")
def sparse_times_dense(
    indices: Operand, values: Operand, shape: Operand, b: Operand, *, attrs: Attrs
) -> Result:
    expect_shape(indices, [*expect_rank(values, 1), 2])
    return _product(
        stated_dims(shape, 2), expect_rank(b, 2), attrs["adjoint_a"], attrs["adjoint_b"]
    )


@shape_rule("Einsum")
def einsum(inputs: list[Operand], *, equation: str) -> Result:
    terms, output = equation.replace(" ", "").replace("...", ".").split("->")
    sizes: dict[str, Dim] = {}
    batch: Result = ()
    for term, x in zip(terms.split(","), inputs, strict=True):
        before, dots, after = term.partition(".")
        if dots:
            expect_min_rank(x, len(before + after))
            batch = broadcast(batch, part(x.shape, len(before), -len(after) or None))
        else:
            expect_rank(x, len(term))
        for axis, label in (*enumerate(before), *enumerate(after, -len(after))):
            sizes[label] = merge_dims(sizes.get(label, UNKNOWN), dim_at(x.shape, axis))
    is_defined = set(output) <= {".", *sizes}
    expect(is_defined, f"the output of {equation!r} has a label that no input has")
    return chain(*(batch if label == "." else (sizes[label],) for label in output))


@shape_rule("Cross")
def cross(a: Operand, b: Operand) -> Result:
    shape = expect_same_shapes(a, b)
    expect_that(a, same_shape(part(shape, -1), (3,)), "end in a size of 3")
    return chain(part(shape, 0, -1), (3,))


@shape_rule("Cholesky", "CholeskyGrad", "MatrixInverse")
def square(x: Operand, *_grad: Operand) -> Result:
    batch, side = square_matrices(x)
    return chain(batch, (side, side))


@shape_rule("Lu")
def lu(x: Operand) -> list[Result]:
    shape = square(x)
    return [shape, part(shape, 0, -1)]


@shape_rule("MatrixDeterminant")
def determinant(x: Operand) -> Result:
    return square_matrices(x)[0]


@shape_rule("LogMatrixDeterminant")
def log_determinant(x: Operand) -> list[Result]:
    return [determinant(x)] * 2


@shape_rule("MatrixSolve", "MatrixTriangularSolve")
def solve(matrix: Operand, rhs: Operand, *, op_name: str) -> Result:
    (batch, side), (rhs_batch, (rows, columns)) = square_matrices(matrix), matrices(rhs)
    expect_that(rhs, equal(rows, side), f"have {side} rows")
    combine = merge if op_name == "MatrixSolve" else broadcast
    return chain(combine(batch, rhs_batch), (merge_dims(rows, side), columns))
