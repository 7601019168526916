"""Kernels that combine the elements along axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tflower.kernels.checks import as_axis, check, check_scalar
from tflower.kernels.elementwise import divide
from tflower.kernels.precision import full_range, is_integer, widen, widened
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, numpy_dtype

_REDUCTIONS: dict[str, np.ufunc] = {
    "Sum": np.add,
    "Prod": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
    "All": np.logical_and,
    "Any": np.logical_or,
}
_SCANS: dict[str, np.ufunc] = {
    "Cumsum": np.add,
    "Cumprod": np.multiply,
    "CumulativeLogsumexp": np.logaddexp,
}


def _axes(x: Array, axes: Array) -> tuple[int, ...]:
    positions = tuple(as_axis(axis, x.ndim) for axis in axes.ravel().tolist())
    check(len(set(positions)) == len(positions), f"the axes {axes.tolist()} have a repeat")
    return positions


@kernel(*_REDUCTIONS)
@widened
def reduction(x: Array, axes: Array, *, op_name: str, keep_dims: bool) -> Any:
    combine, positions = _REDUCTIONS[op_name], _axes(x, axes)
    if all(x.shape[axis] == 1 for axis in positions):  # not even the sign of a zero changes
        return x if keep_dims else x.squeeze(positions)
    start = combine.identity
    if start is None:
        start = full_range(x.dtype)[combine is np.minimum]
    return combine.reduce(x, positions, x.dtype, keepdims=keep_dims, initial=start)


@kernel("Mean")
@widened
def mean(x: Array, axes: Array, *, keep_dims: bool) -> Any:
    positions = _axes(x, axes)
    total = np.asarray(x.sum(positions, keepdims=keep_dims))  # integers add up in 64 bits
    count = math.prod(x.shape[axis] for axis in positions)
    return divide(total, np.array(max(count, 1) if is_integer(x) else count, total.dtype))


@kernel("EuclideanNorm")
@widened
def euclidean_norm(x: Array, axes: Array, *, keep_dims: bool) -> Any:
    total = np.sum(x * x.conj(), _axes(x, axes), x.dtype, keepdims=keep_dims)  # integers wrap
    return np.sqrt(total.astype(np.float64) if is_integer(x) else total)


@kernel("ArgMax", "ArgMin")
def position_of_extreme(x: Array, axis: Array, *, op_name: str, output_type: str) -> Any:
    check_scalar(axis, "the axis")
    x, find = widen(x), np.argmax if op_name == "ArgMax" else np.argmin
    if x.dtype.kind == "f":  # a NaN never wins
        x = np.where(np.isnan(x), -np.inf if find is np.argmax else np.inf, x)
    return find(x, as_axis(axis, x.ndim)).astype(numpy_dtype(output_type))


@kernel(*_SCANS)
@widened
def scan(x: Array, axis: Array, *, op_name: str, exclusive: bool, reverse: bool) -> Array:
    check_scalar(axis, "the axis")
    position, order = as_axis(axis, x.ndim), slice(None, None, -1 if reverse else 1)
    totals = _SCANS[op_name].accumulate(np.moveaxis(x, position, 0)[order], 0, x.dtype)
    if exclusive:
        totals = np.roll(totals, 1, 0)
        totals[:1] = _SCANS[op_name].identity
    return np.moveaxis(totals[order], 0, position)
