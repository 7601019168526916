"""The dilation of an image, which is a convolution with maximum and sum for sum and product."""

from __future__ import annotations

import numpy as np

from tflower.kernels.checks import check, check_rank, check_shape
from tflower.kernels.precision import finite_range, widen
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array
from tflower.kernels.windows import Windows


def _winners(x: Array, filters: Array, attrs: Attrs) -> tuple[Windows, Array, Array]:
    """The windows, the largest sum in each, and the first tap that has it, or -1 for none."""
    check_rank(x, 4, "the input")
    check_rank(filters, 3, "the filter")
    check(x.shape[3] == filters.shape[2], "the input and the filter differ in their depth")
    strides, rates = attrs["strides"], attrs["rates"]
    spatial = all(len(steps) == 4 and steps[0] == steps[3] == 1 for steps in (strides, rates))
    check(spatial, "strides and rates must be [1, height, width, 1]")
    windows = Windows(x.shape, (1, *filters.shape[:2], 1), strides, attrs, rates)
    padded, is_inside = windows.pad(x), windows.pad(np.ones(x.shape, bool))
    best = np.full(windows.shape, finite_range(x.dtype)[0], x.dtype)
    winner = np.full(windows.shape, -1)
    for index, tap in enumerate(windows.taps()):
        sums = padded[tap] + filters[divmod(index, filters.shape[1])]
        wins = is_inside[tap] & (sums > best)
        best, winner = np.where(wins, sums, best), np.where(wins, index, winner)
    return windows, best, winner


@kernel("Dilation2D")
def dilation(x: Array, filters: Array, *, attrs: Attrs) -> Array:
    return _winners(x, filters, attrs)[1]


@kernel("Dilation2DBackpropInput", "Dilation2DBackpropFilter")
def dilation_grad(x: Array, filters: Array, dy: Array, *, op_name: str, attrs: Attrs) -> Array:
    windows, _, winner = _winners(x, filters, attrs)
    check_shape(dy, winner.shape, "out_backprop")
    dx, d_filters = windows.pad(np.zeros_like(widen(x))), np.zeros_like(filters)
    for index, tap in enumerate(windows.taps()):
        share = np.where(winner == index, widen(dy), 0)
        dx[tap] += share
        d_filters[divmod(index, filters.shape[1])] = share.sum((0, 1, 2), share.dtype)
    return dx[windows.inside].astype(x.dtype) if op_name == "Dilation2DBackpropInput" else d_filters
