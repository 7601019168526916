"""Samples of products of matrices, and of linear systems."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.types import COMPLEX, FLOATS, StaticShape
from tflower.kernels.tensors import Array

_OF_MATRICES = ("ij,jk->ik", "ij,kj->ik", "ji,jk->ki", "bij,bjk->bik")
_OF_LAYERS = ("abc,cd->abd", "abc,cde->abde", "abcd,cde->abe", "aecd,abcd->acbe", "acbe,aecd->abcd")
_OF_LOW_RANK = ("i,i->", "i,j->ij", "ij,ij->ij", "ij,j->i", "ij,jk->k", ",ij->ij")
_WITH_ELLIPSES = ("...ij,...jk->...ik", "...i,ij->...j", "i...,...i->...")
_BINARY = (*_OF_MATRICES, *_OF_LAYERS, *_OF_LOW_RANK, *_WITH_ELLIPSES, "iij,jk->ik")
_UNARY = ("ij->ji", "ij->i", "ijk->kij", "ii->i", "ii->", "...ij->...ji")


def _matrices(d: Draw, names: tuple[str, str], flags: tuple[str, str], batched: bool) -> int:
    """Two matrices that can be multiplied. Gives the number of columns of the product."""
    flipped = [d.attr(flag) for flag in flags]
    first = int(d.is_free(names[0]) and not d.is_free(names[1]))
    shape = d.tensor(names[first], d.shape(2, 4 if batched else 2)).shape
    inner = shape[-1 if flipped[first] == bool(first) else -2]
    batch: StaticShape = (
        d.broadcastable(shape[:-2]) if batched and d.name != "BatchMatMul" else shape[:-2]
    )
    matrix = (inner, d.size()) if flipped[1 - first] == bool(first) else (d.size(), inner)
    other = d.tensor(names[1 - first], (*batch, *matrix)).shape
    return int((shape if first else other)[-2 if flipped[1] else -1])


@samples("MatMul", "SparseMatMul")
def mat_mul(d: Draw) -> int:
    return _matrices(d, ("a", "b"), ("transpose_a", "transpose_b"), batched=False)


@samples("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_mat_mul(d: Draw) -> None:
    if d.name == "BatchMatMulV3":
        d.attr("Tout", d.attr("Tb", d.attr("Ta")))
    _matrices(d, ("x", "y"), ("adj_x", "adj_y"), batched=True)


@samples("Einsum", "XlaEinsum")
def einsum(d: Draw) -> None:
    d.only({*FLOATS, *COMPLEX, "i32", "i64"})
    names = ["a", "b"] if d.name == "XlaEinsum" else ["inputs"] * d.count("inputs", d.pick(2, 2, 1))
    fitting = {1: _UNARY, 2: _BINARY}.get(len(names), ())
    terms = d.attr("equation", d.pick(*fitting)).partition("->")[0].split(",")
    sizes = {label: d.size() for label in sorted(set("".join(terms)))}
    batch = d.shape(0, 2)
    for name, term in zip(names, terms, strict=True):
        head, dots, tail = term.partition("...")
        middle = d.broadcastable(batch, grow=False) if dots else ()
        d.tensor(name, (*map(sizes.__getitem__, head), *middle, *map(sizes.__getitem__, tail)))


@samples("Cross")
def cross(d: Draw) -> None:
    d.tensor("b", d.tensor("a", (*d.shape(0, 2), 3)).shape)


@samples("LogMatrixDeterminant", "Cholesky", "MatrixDeterminant", "MatrixInverse", "MatrixSolve")
@samples("MatrixTriangularSolve")
def square_system(d: Draw) -> None:
    batch, size = [min(size, 4) for size in d.shape(0, 1)], d.short_size()
    entries = [d.between(-4, 4) / 8 for _ in range(int(np.prod(batch)) * size * size)]
    matrix = np.reshape(entries, (*batch, size, size)) + 3 * np.eye(size)  # far from singular
    d.put(d.first, matrix, constant=0.1)
    if "Solve" in d.name:
        d.tensor("rhs", (*batch, size, d.size()))


def generic_elements(d: Draw, name: str, shape: StaticShape) -> Array:
    """Numbers for an operand among which none is zero, and none ties with another."""
    real, imag = np.random.default_rng(d.between(0, 999)).uniform(-1, 1, (2, *shape))
    return np.asarray(real + 1j * imag if d.dtype_of(name) in COMPLEX else real)


def batch_of_matrices(d: Draw) -> StaticShape:
    return tuple(min(size, 3) for size in d.shape(0, 2))


@samples("Lu")
def lu(d: Draw) -> None:
    size = d.short_size()
    matrix = generic_elements(d, "input", (*batch_of_matrices(d), size, size)) + 4 * np.eye(size)
    d.put("input", matrix[..., d.shuffled(range(size)), :], constant=0.1)


@samples("SparseTensorDenseMatMul")
def sparse_times_dense(d: Draw) -> None:
    d.only({*FLOATS, *COMPLEX, "i32"})
    inner = d.tensor("b", d.shape(2, 2)).shape[d.attr("adjoint_b")]
    shape = [d.size(), inner][:: -1 if d.attr("adjoint_a") else 1]
    d.put("a_shape", shape, constant=1)
    d.indices(
        "a_indices", (len(d.tensor("a_values", d.shape(1, 1))), 2), np.maximum(shape, 1).tolist()
    )
