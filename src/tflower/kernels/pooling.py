"""Pooling over regular windows, and its gradients."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from tflower.kernels.checks import as_ints, as_shape, check, check_in_range, check_rank, check_shape
from tflower.kernels.precision import full_range, widen
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, numpy_dtype
from tflower.kernels.windows import Windows

_Sizes: TypeAlias = tuple[int, ...]
_Placer: TypeAlias = Callable[[_Sizes], Windows]
"""Gives the op's windows in a tensor of some shape."""


def _windows(
    ksize: _Sizes, strides: _Sizes, padding: str, pads: _Sizes, data_format: str, shape: _Sizes
) -> Windows:
    rank = len(data_format)
    check(len(shape) == rank, f"the input must have rank {rank}, not the shape {list(shape)}")
    windows = Windows(shape, ksize, strides, padding, pads)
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


def _max_pool(place: _Placer, x: Array) -> Array:
    return _maxima(place(x.shape), x)


def _max_pool_grad(place: _Placer, x: Array, y: Array, dy: Array) -> Array:
    windows = place(x.shape)
    check_shape(y, windows.shape, "orig_output")
    check_shape(dy, windows.shape, "the gradient")
    winners = _first_match(windows, x, _maxima(windows, x))
    dx = widen(np.zeros(x.size, dy.dtype))
    np.add.at(dx, winners[winners >= 0], widen(dy)[winners >= 0])
    return dx.reshape(x.shape).astype(dy.dtype)


def _max_pool_3d_grad(place: _Placer, x: Array, y: Array, dy: Array) -> Array:
    """Unlike in two dimensions, every element that ties for the maximum gets the gradient."""
    windows = place(x.shape)
    check_shape(y, windows.shape, "orig_output")
    check_shape(dy, windows.shape, "the gradient")
    values, dx = windows.pad(widen(x)), widen(np.zeros(windows.padded_shape, dy.dtype))
    for tap in windows.taps():
        dx[tap] += np.where(np.abs(values[tap] - widen(y)) < 1e-5, widen(dy), 0)
    return dx[windows.inside].astype(dy.dtype)


def _max_pool_grad_grad(place: _Placer, x: Array, y: Array, ddx: Array) -> Array:
    windows = place(x.shape)
    check_shape(y, windows.shape, "orig_output")
    check_shape(ddx, x.shape, "the gradient")
    winners = _first_match(windows, x, y)
    return np.where(winners >= 0, ddx.ravel()[winners], np.zeros((), ddx.dtype))


def _sums(windows: Windows, x: Array) -> Any:
    padded = windows.pad(x)
    return sum(padded[tap] for tap in windows.taps())


def _avg_pool(place: _Placer, x: Array) -> Any:
    windows, wide = place(x.shape), widen(x)
    return (_sums(windows, wide) / _sums(windows, np.ones_like(wide))).astype(x.dtype)


def _avg_pool_grad(place: _Placer, sizes: Array, dy: Array) -> Array:
    shape = as_shape(sizes, "orig_input_shape")
    windows, wide = place(shape), widen(dy)
    check_shape(dy, windows.shape, "the gradient")
    shares = wide / _sums(windows, np.ones(shape, wide.dtype))
    dx = np.zeros(windows.padded_shape, wide.dtype)
    for tap in windows.taps():
        dx[tap] += shares
    return dx[windows.inside].astype(dy.dtype)


def _pool(*op_names: str, compute: Callable[..., Array]) -> None:
    @kernel(*op_names)
    def pool(
        *operands: Array, ksize: _Sizes, strides: _Sizes, padding: str, data_format: str
    ) -> Array:
        return compute(partial(_windows, ksize, strides, padding, (), data_format), *operands)


def _pool_with_paddings(op_name: str, compute: Callable[..., Array]) -> None:
    @kernel(op_name)
    def pool(
        *operands: Array,
        ksize: _Sizes,
        strides: _Sizes,
        padding: str,
        explicit_paddings: _Sizes,
        data_format: str,
    ) -> Array:
        place = partial(_windows, ksize, strides, padding, explicit_paddings, data_format)
        return compute(place, *operands)


def _pool_with_size_operands(op_name: str, compute: Callable[..., Array]) -> None:
    @kernel(op_name)
    def pool(*operands: Array, padding: str, data_format: str) -> Array:
        ksize, strides = as_ints(operands[-2], "ksize"), as_ints(operands[-1], "strides")
        return compute(partial(_windows, ksize, strides, padding, (), data_format), *operands[:-2])


_pool("AvgPool", "AvgPool3D", compute=_avg_pool)
_pool("AvgPoolGrad", "AvgPool3DGrad", compute=_avg_pool_grad)
_pool("MaxPool3D", compute=_max_pool)
_pool("MaxPool3DGrad", compute=_max_pool_3d_grad)
_pool("MaxPoolGradGrad", "MaxPool3DGradGrad", compute=_max_pool_grad_grad)
_pool_with_paddings("MaxPool", _max_pool)
_pool_with_paddings("MaxPoolGrad", _max_pool_grad)
_pool_with_size_operands("MaxPoolV2", _max_pool)
_pool_with_size_operands("MaxPoolGradV2", _max_pool_grad)
_pool_with_size_operands("MaxPoolGradGradV2", _max_pool_grad_grad)


@kernel("MaxPoolWithArgmax")
def max_pool_with_argmax(
    x: Array,
    *,
    ksize: _Sizes,
    strides: _Sizes,
    padding: str,
    include_batch_in_index: bool,
    Targmax: str,
) -> tuple[Array, Array]:
    check_rank(x, 4, "the input")
    windows = _windows(ksize, strides, padding, (), "NHWC", x.shape)
    # TensorFlow does not pool there, and gives results that contradict their types.
    check(ksize[3] == 1, "cannot pool across channels; use MaxPool, or transpose the input")
    maxima = _maxima(windows, x)
    winners = _first_match(windows, x, maxima).astype(numpy_dtype(Targmax))
    return maxima, winners if include_batch_in_index else winners % max(x[:1].size, 1)


@kernel("MaxPoolGradWithArgmax")
def max_pool_grad_with_argmax(
    x: Array,
    dy: Array,
    winners: Array,
    *,
    ksize: _Sizes,
    strides: _Sizes,
    padding: str,
    include_batch_in_index: bool,
) -> Array:
    check_rank(x, 4, "the input")
    check_shape(dy, _windows(ksize, strides, padding, (), "NHWC", x.shape).shape, "grad")
    check_shape(winners, dy.shape, "argmax")
    if not include_batch_in_index:
        winners = winners + np.arange(len(x)).reshape(-1, 1, 1, 1) * x[:1].size
    check_in_range(winners, x.size)
    return np.bincount(winners.ravel(), widen(dy).ravel(), x.size).reshape(x.shape).astype(x.dtype)
