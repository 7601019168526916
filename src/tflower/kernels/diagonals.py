"""Kernels that read or write diagonals and bands of matrices."""

from __future__ import annotations

import math

import numpy as np

from tflower.kernels.checks import as_ints, check, check_min_rank, check_scalar, check_shape
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array, zeros


@kernel("Diag")
def diag(x: Array) -> Array:
    check_min_rank(x, 1, "the diagonal")
    return np.diag(x.ravel()).reshape(x.shape * 2)


@kernel("DiagPart")
def diag_part(x: Array) -> Array:
    half = x.shape[: x.ndim // 2]
    check(x.shape == half * 2, f"the halves of the shape {list(x.shape)} must be equal")
    return x.reshape(math.prod(half), math.prod(half)).diagonal().reshape(half)


@kernel("MatrixBandPart")
def band_part(x: Array, lower: Array, upper: Array) -> Array:
    check_min_rank(x, 2, "the input")
    check(lower.ndim == upper.ndim == 0, "num_lower and num_upper must be scalars")
    rows, columns = x.shape[-2:]
    check(lower <= rows and upper <= columns, "the band is wider than the matrix")
    offsets = np.arange(columns) - np.arange(rows)[:, None]
    kept = ((lower < 0) | (-offsets <= lower)) & ((upper < 0) | (offsets <= upper))
    return np.where(kept, x, zeros((), x.dtype))


_MAIN, _INFERRED = np.array(0), np.array(-1)
"""What the first version of each op has for `k`, and for the numbers of rows and columns."""


def _band(k: Array) -> tuple[int, int]:
    ends = as_ints(np.atleast_1d(k), "k")
    check(len(ends) in (1, 2) and ends[0] <= ends[-1], "k must be one or two rising offsets")
    return ends[0], ends[-1]


class _Band:
    """Where the elements of some diagonals lie in a matrix, and in their packed form."""

    def __init__(self, matrix_shape: tuple[int, ...], k: Array, attrs: Attrs) -> None:
        check(len(matrix_shape) >= 2, "the input must have rank 2 or more")
        *batch, rows, columns = matrix_shape
        low, high = _band(k)
        inside = all(-rows < end < columns or end == 0 for end in (low, high))
        check(inside, f"a {rows}x{columns} matrix has no diagonals {low} to {high}")
        longest = min(rows + min(high, 0), columns - max(low, 0))
        self.full_shape = (*batch, high - low + 1, longest)
        self.packed_shape = (*batch, longest) if low == high else self.full_shape

        offsets = np.arange(columns) - np.arange(rows)[:, None]
        row, column = np.nonzero((offsets >= low) & (offsets <= high))
        offset = column - row
        length = np.minimum(rows + np.minimum(offset, 0), columns - np.maximum(offset, 0))
        above, below = (side == "RIGHT" for side in attrs.get("align", "LEFT_LEFT").split("_"))
        shift = np.where(np.where(offset >= 0, above, below), longest - length, 0)
        self.in_matrix = (..., row, column)
        self.in_packed = (..., high - offset, np.minimum(row, column) + shift)


@kernel("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def set_diagonals(x: Array, packed: Array, k: Array = _MAIN, *, attrs: Attrs) -> Array:
    band = _Band(x.shape, k, attrs)
    check_shape(packed, band.packed_shape, "the diagonal")
    result = x.copy()
    result[band.in_matrix] = packed.reshape(band.full_shape)[band.in_packed]
    return result


@kernel("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def get_diagonals(
    x: Array, k: Array = _MAIN, padding: Array | None = None, *, attrs: Attrs
) -> Array:
    padding = zeros((), x.dtype) if padding is None else padding
    check_scalar(padding, "padding_value")
    band = _Band(x.shape, k, attrs)
    packed = np.full(band.full_shape, padding, x.dtype)
    packed[band.in_packed] = x[band.in_matrix]
    return packed.reshape(band.packed_shape)


@kernel("MatrixDiagV2", "MatrixDiagV3")
def from_diagonals(
    packed: Array, k: Array, num_rows: Array, num_cols: Array, padding: Array, *, attrs: Attrs
) -> Array:
    scalars = num_rows.ndim == num_cols.ndim == padding.ndim == 0
    check(scalars, "num_rows, num_cols and padding_value must be scalars")
    low, high = _band(k)
    rank = 1 if low == high else 2
    check_min_rank(packed, rank, "the diagonal")
    least_rows, least_columns = packed.shape[-1] - min(high, 0), packed.shape[-1] + max(low, 0)
    rows, columns = int(num_rows), int(num_cols)
    if rows == columns == -1:
        rows = columns = max(least_rows, least_columns)
    size = least_rows if rows == -1 else rows, least_columns if columns == -1 else columns
    blank = np.broadcast_to(padding, packed.shape[:-rank] + size)
    return set_diagonals(blank, packed, k, attrs=attrs)


@kernel("MatrixDiag")
def from_main_diagonal(x: Array, *, attrs: Attrs) -> Array:
    return from_diagonals(x, _MAIN, _INFERRED, _INFERRED, zeros((), x.dtype), attrs=attrs)
