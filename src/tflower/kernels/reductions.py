"""Kernels that combine the elements along axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tflower.kernels.checks import as_axis, check, check_rank
from tflower.kernels.elementwise import divide
from tflower.kernels.precision import full_range, is_integer, widen, widened
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, numpy_dtype


def identity_of(combine: np.ufunc, dtype: np.dtype[Any]) -> Any:
    """What combining no elements gives."""
    if combine in (np.maximum, np.minimum):
        return full_range(dtype)[combine is np.minimum]
    return combine.identity


def _axes(x: Array, axes: Array) -> tuple[int, ...]:
    positions = tuple(as_axis(axis, x.ndim) for axis in axes.ravel().tolist())
    check(len(set(positions)) == len(positions), f"the axes {axes.tolist()} have a repeat")
    return positions


def _reduction(op_name: str, combine: np.ufunc) -> None:
    @kernel(op_name)
    @widened
    def reduce(x: Array, axes: Array, *, keep_dims: bool) -> Any:
        positions = _axes(x, axes)
        if all(x.shape[axis] == 1 for axis in positions):  # not even the sign of a zero changes
            return x if keep_dims else x.squeeze(positions)
        start = identity_of(combine, x.dtype)
        return combine.reduce(x, positions, x.dtype, keepdims=keep_dims, initial=start)


_reduction("Sum", np.add)
_reduction("Prod", np.multiply)
_reduction("Max", np.maximum)
_reduction("Min", np.minimum)
_reduction("All", np.logical_and)
_reduction("Any", np.logical_or)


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


def _position_of_extreme(op_name: str, find: Any) -> None:
    @kernel(op_name)
    def position(x: Array, axis: Array, *, output_type: str) -> Any:
        check_rank(axis, 0, "the axis")
        x = widen(x)
        if x.dtype.kind == "f":  # a NaN never wins
            x = np.where(np.isnan(x), -np.inf if find is np.argmax else np.inf, x)
        return find(x, as_axis(axis, x.ndim)).astype(numpy_dtype(output_type))


_position_of_extreme("ArgMax", np.argmax)
_position_of_extreme("ArgMin", np.argmin)


def _scan(op_name: str, combine: np.ufunc) -> None:
    @kernel(op_name)
    @widened
    def scan(x: Array, axis: Array, *, exclusive: bool, reverse: bool) -> Array:
        check_rank(axis, 0, "the axis")
        position, order = as_axis(axis, x.ndim), slice(None, None, -1 if reverse else 1)
        totals = combine.accumulate(np.moveaxis(x, position, 0)[order], 0, x.dtype)
        if exclusive:
            totals = np.roll(totals, 1, 0)
            totals[:1] = combine.identity
        return np.moveaxis(totals[order], 0, position)


_scan("Cumsum", np.add)
_scan("Cumprod", np.multiply)
_scan("CumulativeLogsumexp", np.logaddexp)
