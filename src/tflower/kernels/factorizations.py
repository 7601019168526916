"""QR, eigenvectors and singular values, and what is computed by them. All in double precision."""

from __future__ import annotations

import warnings
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from tflower.kernels.checks import check, check_min_rank, check_scalar, check_square
from tflower.kernels.precision import in_double, widened
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array

_FILTERS = Lock()
"""Threads that overlap in `catch_warnings` would leave all warnings of the process turned off."""


@kernel("Qr")
@widened
def qr(x: Array, *, full_matrices: bool) -> Any:
    check_min_rank(x, 2, "the input")
    # LAPACK's reflections go by the sign of a zero too, and TensorFlow's do not.
    return tuple(np.linalg.qr(in_double(x) + 0.0, "complete" if full_matrices else "reduced"))


def leading_phases(vectors: Array) -> Any:
    """The sign of the first of the largest elements of each column."""
    if not vectors.size:
        return 1
    sizes = np.abs(vectors)
    first = (sizes >= sizes.max(-2, keepdims=True) * (1 - 1e-6)).argmax(-2, keepdims=True)
    return np.sign(np.take_along_axis(vectors, first, -2))


@kernel("SelfAdjointEigV2")
@widened
def eigenvectors(x: Array, *, compute_v: bool) -> Any:
    """Only the lower triangle is read."""
    check_square(x)
    check(np.isfinite(np.tril(x)).all(), "the matrix must be finite")
    values, vectors = np.linalg.eigh(in_double(x))
    return values, vectors / leading_phases(vectors) if compute_v else np.zeros(0)


@kernel("Svd")
@widened
def singular_values(x: Array, *, compute_uv: bool, full_matrices: bool) -> Any:
    check_min_rank(x, 2, "the input")
    is_wide, is_finite = x.shape[-2] < x.shape[-1], np.isfinite(x).all((-2, -1), keepdims=True)
    tall = np.where(is_finite, in_double(x.conj().mT if is_wide else x), 0)
    long, values, short = np.linalg.svd(tall, full_matrices=False)
    values = np.where(is_finite.all(-1), values, np.nan)
    if not compute_uv:
        return values, np.zeros(0), np.zeros(0)
    phases = leading_phases(short.conj().mT)
    long, short = long / phases, short.conj().mT / phases
    if full_matrices:
        rest = np.linalg.qr(long, "complete").Q[..., long.shape[-1] :]
        long = np.concatenate([long, rest], -1)
    long, short = np.where(is_finite, long, np.nan), np.where(is_finite, short, np.nan)
    return (values, short, long) if is_wide else (values, long, short)


@kernel("MatrixSolveLs")
@widened
def least_squares(matrix: Array, rhs: Array, weight: Array, *, fast: bool) -> Any:
    """Without `fast` there is no regularizer, and the matrix may have any rank."""
    check_min_rank(matrix, 2, "the matrix")
    check(matrix.shape[:-1] == rhs.shape[:-1], "the matrix and the right side do not fit")
    check_scalar(weight, "l2_regularizer")
    check(weight >= 0, "l2_regularizer must not be negative")
    a, (rows, columns) = in_double(matrix), matrix.shape[-2:]
    if not fast:
        is_finite = np.isfinite(a).all((-2, -1), keepdims=True)
        cutoff = np.finfo(matrix.dtype).eps * min(rows, columns)
        return np.where(is_finite, np.linalg.pinv(np.where(is_finite, a, 0), cutoff), np.nan) @ rhs
    adjoint, ridge = a.conj().mT, weight * np.eye(min(rows, columns))
    if rows >= columns:
        return np.linalg.solve(adjoint @ a + ridge, adjoint @ rhs)
    return adjoint @ np.linalg.solve(a @ adjoint + ridge, rhs)


@kernel("MatrixSquareRoot")
@widened
def square_root(x: Array) -> Array:
    """NaN for a real matrix whose principal root is not real."""
    check_square(x)
    roots = np.full_like(x, np.nan)
    for place in np.ndindex(x.shape[:-2]):
        if x.size and np.isfinite(x[place]).all():
            with _FILTERS, warnings.catch_warnings(action="ignore"):  # about singular matrices
                root = import_module("scipy.linalg").sqrtm(in_double(x[place]))
            if x.dtype.kind == "c":
                roots[place] = root
            elif np.abs(root.imag).max() <= 1e-7 * np.abs(root).max():
                roots[place] = root.real
    return roots
