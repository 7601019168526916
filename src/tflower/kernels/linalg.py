"""Products of matrices, and linear systems."""

from __future__ import annotations

import math
import string
from typing import Any

import numpy as np

from tflower.kernels.checks import (
    as_shape,
    check,
    check_in_range,
    check_min_rank,
    check_rank,
    check_same_shapes,
    check_shape,
    check_square,
)
from tflower.kernels.elementwise import sign, widened_kernel
from tflower.kernels.precision import in_double, widen, widened
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array, numpy_dtype


def _adjoint(x: Array, wanted: bool = True) -> Array:
    return x.conj().mT if wanted else x


def _product(a: Array, b: Array) -> Any:
    fits = a.shape[-1] == b.shape[-2]
    check(fits, f"cannot multiply matrices of shapes {list(a.shape)} and {list(b.shape)}")
    return a @ b


@kernel("MatMul")
@widened
def matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Any:
    check_rank(a, 2, "a")
    check_rank(b, 2, "b")
    return _product(a.T if transpose_a else a, b.T if transpose_b else b)


@kernel("SparseMatMul")
def sparse_matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Any:
    return matmul(widen(a), widen(b), transpose_a=transpose_a, transpose_b=transpose_b)


@kernel("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_matmul(x: Array, y: Array, *, op_name: str, attrs: Attrs) -> Any:
    if op_name == "BatchMatMul":
        check(x.shape[:-2] == y.shape[:-2], "x and y differ in their batch sizes")
    elif op_name == "BatchMatMulV3":
        x, y = (operand.astype(numpy_dtype(attrs["Tout"])) for operand in (x, y))
    check_min_rank(x, 2, "x")
    check_min_rank(y, 2, "y")
    product = _product(_adjoint(widen(x), attrs["adj_x"]), _adjoint(widen(y), attrs["adj_y"]))
    return product.astype(x.dtype, copy=False)


@kernel("Einsum")
def einsum(operands: list[Array], *, equation: str) -> Array:
    check(equation.count("->") == 1, f"the equation '{equation}' must have one '->'")
    # TensorFlow takes any character as a label, NumPy only letters.
    labels = dict.fromkeys(label for label in equation.replace("->", "") if label not in ".,")
    letters = str.maketrans(dict(zip(labels, string.ascii_letters, strict=False)))
    terms, output = (side.translate(letters) for side in equation.split("->"))
    sizes: dict[str, int] = {}
    for term, operand in zip(terms.split(","), operands, strict=True):
        front, _, back = term.partition("...")
        ends = zip(reversed(back), reversed(operand.shape), strict=False)
        for label, size in (*zip(front, operand.shape, strict=False), *ends):
            check(sizes.setdefault(label, size) == size, f"sizes do not agree in '{equation}'")
    # Nor does NumPy repeat an output label, which writes a diagonal.
    front, dots, back = output.partition("...")
    distinct = "".join(dict.fromkeys(front)) + dots
    distinct += "".join(label for label in dict.fromkeys(back) if label not in front)
    product = np.einsum(f"{terms}->{distinct}", *map(widen, operands), optimize=True)
    if distinct != output:
        start = len(set(front))
        batch = product.shape[start : start + product.ndim - len(set(front + back))]
        spread = np.zeros(
            (*map(sizes.__getitem__, front), *batch, *map(sizes.__getitem__, back)), product.dtype
        )
        np.einsum(f"{output}->{distinct}", spread)[...] = product
        product = spread
    return np.asarray(product).astype(operands[0].dtype)


@kernel("Cross")
@widened
def cross(a: Array, b: Array) -> Array:
    check_same_shapes(a, b)
    check(a.shape[-1:] == (3,), "the last size must be 3")
    return np.cross(a, b)


@kernel("MatrixInverse")
@widened
def inverse(x: Array, *, adjoint: bool) -> Array:
    check_square(x)
    return np.linalg.inv(_adjoint(x, adjoint))


def _eliminated(x: Array) -> tuple[Array, Array, Array]:
    """Both factors in one matrix, the order of the rows, and -1 for each step with an exchange."""
    size = x.shape[-1]
    table = x.reshape(math.prod(x.shape[:-2]), size, size).copy()
    matrices, signs = np.arange(len(table)), np.ones(table.shape[:2])
    order = np.tile(np.arange(size), (len(table), 1))
    for step in range(size):
        best = step + np.abs(table[:, step:, step]).argmax(1)
        for rows in (table, order):
            rows[matrices, best], rows[:, step] = rows[:, step].copy(), rows[matrices, best]
        signs[best != step, step] = -1
        pivot, rest = table[:, step, step, None], slice(step + 1, None)
        table[:, rest, step] /= np.where(pivot == 0, 1, pivot)
        table[:, rest, rest] -= table[:, rest, step, None] * table[:, step, None, rest]
    return table.reshape(x.shape), order.reshape(x.shape[:-1]), signs.reshape(x.shape[:-1])


@kernel("Lu")
def lu(x: Array, *, output_idx_type: str) -> tuple[Array, Array]:
    check_square(x)
    factors, order, _ = _eliminated(widen(x))
    check(np.diagonal(factors, 0, -2, -1).all(), "the matrix is not invertible")
    return factors.astype(x.dtype), order.astype(numpy_dtype(output_idx_type))


def _sign_and_logarithm(x: Array) -> tuple[Any, Any]:
    """Of the determinant, in double precision."""
    check_square(x)
    x = in_double(x)
    if np.isfinite(x).all():
        return tuple(np.linalg.slogdet(x))
    # LAPACK passes over zeros, and so gives 0 where a zero meets NaN or infinity.
    factors, _, signs = _eliminated(x)
    pivots = np.diagonal(factors, 0, -2, -1) * signs
    return sign(pivots).prod(-1), np.log(np.abs(pivots)).sum(-1)


widened_kernel("LogMatrixDeterminant", _sign_and_logarithm)


@kernel("MatrixDeterminant")
@widened
def determinant(x: Array) -> Any:
    direction, logarithm = _sign_and_logarithm(x)
    return direction * np.exp(logarithm)


@kernel("MatrixSolve")
@widened
def solve(matrix: Array, rhs: Array, *, adjoint: bool) -> Array:
    check_square(matrix)
    check(matrix.shape[:-1] == rhs.shape[:-1], "the matrix and the right side do not fit")
    return np.linalg.solve(_adjoint(matrix, adjoint), rhs)


@kernel("MatrixTriangularSolve")
@widened
def triangular_solve(matrix: Array, rhs: Array, *, lower: bool, adjoint: bool) -> Array:
    """By substitution. A zero on the diagonal is no error, and a NaN spoils only later rows."""
    check_square(matrix)
    check_min_rank(rhs, 2, "the right side")
    size = matrix.shape[-1]
    check(rhs.shape[-2] == size, "the matrix and the right side do not fit")
    matrix, is_lower = _adjoint(matrix, adjoint), lower != adjoint
    batch = np.broadcast_shapes(matrix.shape[:-2], rhs.shape[:-2])
    solution = np.empty(batch + rhs.shape[-2:], rhs.dtype)
    for row in range(size) if is_lower else reversed(range(size)):
        solved = slice(row) if is_lower else slice(row + 1, None)
        known = (matrix[..., row, None, solved] @ solution[..., solved, :])[..., 0, :]
        solution[..., row, :] = (rhs[..., row, :] - known) / matrix[..., row, row, None]
    return solution


@kernel("Cholesky")
@widened
def cholesky(x: Array) -> Array:
    """Only the lower triangle is read. It becomes NaN if the matrix is not positive definite."""
    check_square(x)
    factors = np.empty_like(x)
    for place in np.ndindex(x.shape[:-2]):
        try:
            factors[place] = np.linalg.cholesky(x[place])
        except np.linalg.LinAlgError:
            factors[place] = np.tril(np.full_like(x[place], np.nan))
    return factors


@kernel("SparseTensorDenseMatMul")
def sparse_times_dense(
    indices: Array, values: Array, shape: Array, b: Array, *, adjoint_a: bool, adjoint_b: bool
) -> Array:
    check_rank(values, 1, "a_values")
    check_shape(indices, (len(values), 2), "a_indices")
    check_shape(shape, (2,), "a_shape")
    check_rank(b, 2, "b")
    order = slice(None, None, -1 if adjoint_a else 1)
    (height, width), (rows, columns) = as_shape(shape)[order], indices.T[order]
    b, weights = _adjoint(widen(b), adjoint_b), _adjoint(widen(values)[None], adjoint_a)
    check(width == len(b), f"cannot multiply {width} columns by {len(b)} rows")
    check_in_range(rows, height)
    check_in_range(columns, width)
    product = np.zeros((height, b.shape[1]), b.dtype)
    np.add.at(product, rows, weights.reshape(-1, 1) * b[columns])
    return product.astype(values.dtype)
