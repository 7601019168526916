"""Pooling over regular windows, and its gradients."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import numpy as np

from tflower.kernels.checks import as_ints, as_shape, check, check_in_range, check_shape
from tflower.kernels.precision import full_range, widen
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array, numpy_dtype
from tflower.kernels.windows import Windows


def _windows(shape: tuple[int, ...], attrs: Attrs, *geometry: Array) -> Windows:
    """`geometry` has the window and the strides, of the ops that take them as operands."""
    given = list(map(as_ints, geometry, ("ksize", "strides")))
    ksize, strides = given or (attrs["ksize"], attrs["strides"])
    data_format = attrs.get("data_format", "NHWC")
    rank = len(data_format)
    check(len(shape) == rank, f"the input must have rank {rank}, not the shape {list(shape)}")
    windows = Windows(shape, ksize, strides, attrs)
    check(ksize[0] == strides[0] == 1, "cannot pool across the batch")
    # TensorFlow ignores any other stride there, though its types do not.
    axis = data_format.index("C")
    check(ksize[axis] == strides[axis], "the stride across channels must be the window's depth")
    if ksize[axis] > 1:
        is_strided = math.prod(strides) > strides[axis]
        check(not is_strided, "pooling across channels cannot have a stride along another axis")
    return windows


def _maxima(windows: Windows, x: Array) -> Array:
    padded = windows.pad(x, full_range(x.dtype)[0])
    return reduce(np.maximum, (padded[tap] for tap in windows.taps()))


def _first_match(windows: Windows, x: Array, maxima: Array) -> Array:
    """For each window, the flat position in `x` of the first element that is its maximum, or -1."""
    values, positions = windows.pad(x), windows.pad(np.arange(x.size).reshape(x.shape), -1)
    found = np.full(windows.shape, -1)
    for tap in windows.taps():
        wins = (values[tap] == maxima) | np.isnan(values[tap])
        found = np.where((found < 0) & wins, positions[tap], found)
    return found


@kernel("MaxPool", "MaxPoolV2", "MaxPool3D")
def max_pool(x: Array, *geometry: Array, attrs: Attrs) -> Array:
    return _maxima(_windows(x.shape, attrs, *geometry), x)


@kernel("MaxPoolGrad", "MaxPoolGradV2")
def max_pool_grad(x: Array, y: Array, dy: Array, *geometry: Array, attrs: Attrs) -> Array:
    windows = _windows(x.shape, attrs, *geometry)
    check_shape(y, windows.shape, "orig_output")
    check_shape(dy, windows.shape, "the gradient")
    winners = _first_match(windows, x, _maxima(windows, x))
    dx = widen(np.zeros(x.size, dy.dtype))
    np.add.at(dx, winners[winners >= 0], widen(dy)[winners >= 0])
    return dx.reshape(x.shape).astype(dy.dtype)


@kernel("MaxPool3DGrad")
def max_pool_3d_grad(x: Array, y: Array, dy: Array, *, attrs: Attrs) -> Array:
    """Unlike in two dimensions, every element that ties for the maximum gets the gradient."""
    windows = _windows(x.shape, attrs)
    check_shape(y, windows.shape, "orig_output")
    check_shape(dy, windows.shape, "the gradient")
    values, dx = windows.pad(widen(x)), widen(np.zeros(windows.padded_shape, dy.dtype))
    for tap in windows.taps():
        dx[tap] += np.where(np.abs(values[tap] - widen(y)) < 1e-5, widen(dy), 0)
    return dx[windows.inside].astype(dy.dtype)


@kernel("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad")
def max_pool_grad_grad(x: Array, y: Array, ddx: Array, *geometry: Array, attrs: Attrs) -> Array:
    windows = _windows(x.shape, attrs, *geometry)
    check_shape(y, windows.shape, "orig_output")
    check_shape(ddx, x.shape, "the gradient")
    winners = _first_match(windows, x, y)
    return np.where(winners >= 0, ddx.ravel()[winners], np.zeros((), ddx.dtype))


def _sums(windows: Windows, x: Array) -> Any:
    padded = windows.pad(x)
    return sum(padded[tap] for tap in windows.taps())


@kernel("AvgPool", "AvgPool3D")
def avg_pool(x: Array, *, attrs: Attrs) -> Any:
    windows, wide = _windows(x.shape, attrs), widen(x)
    return (_sums(windows, wide) / _sums(windows, np.ones_like(wide))).astype(x.dtype)


@kernel("AvgPoolGrad", "AvgPool3DGrad")
def avg_pool_grad(sizes: Array, dy: Array, *, attrs: Attrs) -> Array:
    shape = as_shape(sizes, "orig_input_shape")
    windows, wide = _windows(shape, attrs), widen(dy)
    check_shape(dy, windows.shape, "the gradient")
    shares = wide / _sums(windows, np.ones(shape, wide.dtype))
    dx = np.zeros(windows.padded_shape, wide.dtype)
    for tap in windows.taps():
        dx[tap] += shares
    return dx[windows.inside].astype(dy.dtype)


@kernel("MaxPoolWithArgmax")
def max_pool_with_argmax(
    x: Array, *, include_batch_in_index: bool, Targmax: str, attrs: Attrs
) -> tuple[Array, Array]:
    windows = _windows(x.shape, attrs)
    # TensorFlow does not pool there, and gives results that contradict their types.
    check(
        windows.window[3] == 1, "cannot pool across channels; use MaxPool, or transpose the input"
    )
    maxima = _maxima(windows, x)
    winners = _first_match(windows, x, maxima).astype(numpy_dtype(Targmax))
    return maxima, winners if include_batch_in_index else winners % max(x[:1].size, 1)


@kernel("MaxPoolGradWithArgmax")
def max_pool_grad_with_argmax(
    x: Array, dy: Array, winners: Array, *, include_batch_in_index: bool, attrs: Attrs
) -> Array:
    check_shape(dy, _windows(x.shape, attrs).shape, "grad")
    check_shape(winners, dy.shape, "argmax")
    if not include_batch_in_index:
        winners = winners + np.arange(len(x)).reshape(-1, 1, 1, 1) * x[:1].size
    check_in_range(winners, x.size)
    dx = np.zeros(x.size, widen(dy).dtype)
    np.add.at(dx, winners.ravel(), widen(dy).ravel())
    return dx.reshape(x.shape).astype(x.dtype)
