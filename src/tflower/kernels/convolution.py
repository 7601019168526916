"""Convolutions and their gradients, as one matrix product for each element of the filter."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tflower.kernels.checks import as_shape, check, check_rank, check_shape
from tflower.kernels.precision import widen
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array
from tflower.kernels.windows import Windows


class Layout(NamedTuple):
    """The attributes of a convolution."""

    strides: tuple[int, ...]
    padding: str
    explicit_paddings: tuple[int, ...]
    data_format: str
    dilations: tuple[int, ...]
    depthwise: bool = False


class _Convolution:
    """A convolution of given shapes. A depthwise one has a group for each input channel."""

    def __init__(
        self, shape: tuple[int, ...], filter_shape: tuple[int, ...], layout: Layout
    ) -> None:
        rank = len(layout.data_format)
        check(len(shape) == len(filter_shape) == rank, f"input and filter must have rank {rank}")
        self.channel_axis = layout.data_format.index("C")
        *spatial, fan_in, fan_out = filter_shape
        channels = shape[self.channel_axis]
        problem = f"a filter of shape {list(filter_shape)} does not fit {channels} channels"
        if layout.depthwise:
            check(fan_in == channels, problem)
            fan_in, fan_out = 1, fan_in * fan_out
        check(fan_in and channels and channels % fan_in == 0, problem)
        self.groups = channels // fan_in
        check(fan_out % self.groups == 0, problem)
        self.tap_shape = (math.prod(spatial), fan_in, self.groups, fan_out // self.groups)

        window = [1, *spatial]
        window.insert(self.channel_axis, 1)
        self.windows = Windows(
            shape,
            window,
            layout.strides,
            layout.padding,
            layout.explicit_paddings,
            layout.dilations,
        )
        for axis in (0, self.channel_axis):
            plain = layout.strides[axis] == layout.dilations[axis] == 1
            plain &= self.windows.padded_shape[axis] == shape[axis]
            check(plain, "batch and channels cannot have strides, dilations or padding")
        self.places = tuple(
            n for axis, n in enumerate(self.windows.shape) if axis != self.channel_axis
        )
        self.result_shape = (
            *self.places[: self.channel_axis],
            fan_out,
            *self.places[self.channel_axis :],
        )

    def weights(self, filters: Array) -> Array:
        """The filter as [tap, group, input channel, output channel]."""
        return widen(filters).reshape(self.tap_shape).swapaxes(1, 2)

    def grouped(self, image: Array) -> Array:
        """An image as [group, place, channel]."""
        shape = math.prod(self.places), self.groups, image.shape[self.channel_axis] // self.groups
        return np.moveaxis(widen(image), self.channel_axis, -1).reshape(shape).swapaxes(0, 1)

    def ungrouped(self, grouped: Array) -> Array:
        image = grouped.swapaxes(0, 1).reshape(*self.places, self.groups * grouped.shape[2])
        return np.moveaxis(image, -1, self.channel_axis)


def convolve(x: Array, filters: Array, layout: Layout) -> Array:
    conv = _Convolution(x.shape, filters.shape, layout)
    padded = conv.windows.pad(widen(x))
    taps = zip(conv.windows.taps(), conv.weights(filters), strict=True)
    total: Any = sum(conv.grouped(padded[tap]) @ weight for tap, weight in taps)
    return conv.ungrouped(total).astype(x.dtype)


def input_gradient(sizes: Array, filters: Array, dy: Array, layout: Layout) -> Array:
    shape = list(as_shape(sizes, "input_sizes"))
    if len(shape) == 2 and dy.ndim == filters.ndim == 4:  # only height and width are given
        shape.insert(0, len(dy))
        shape.insert(layout.data_format.index("C"), filters.shape[2])
    conv = _Convolution(tuple(shape), filters.shape, layout)
    check_shape(dy, conv.result_shape, "out_backprop")
    grouped = conv.grouped(dy)
    padded = np.zeros(conv.windows.padded_shape, grouped.dtype)
    for tap, weight in zip(conv.windows.taps(), conv.weights(filters), strict=True):
        padded[tap] += conv.ungrouped(grouped @ weight.mT)
    return padded[conv.windows.inside].astype(dy.dtype)


def filter_gradient(x: Array, sizes: Array, dy: Array, layout: Layout) -> Array:
    shape = as_shape(sizes, "filter_sizes")
    conv = _Convolution(x.shape, shape, layout)
    check_shape(dy, conv.result_shape, "out_backprop")
    padded, grouped = conv.windows.pad(widen(x)), conv.grouped(dy)
    weights = np.stack([conv.grouped(padded[tap]).mT @ grouped for tap in conv.windows.taps()])
    return weights.swapaxes(1, 2).reshape(shape).astype(x.dtype)


def _planar(op_name: str, compute: Callable[..., Array], depthwise: bool) -> None:
    @kernel(op_name)
    def planar(
        *operands: Array,
        strides: tuple[int, ...],
        padding: str,
        explicit_paddings: tuple[int, ...],
        data_format: str,
        dilations: tuple[int, ...],
    ) -> Array:
        layout = Layout(strides, padding, explicit_paddings, data_format, dilations, depthwise)
        return compute(*operands, layout)


def _volumetric(op_name: str, compute: Callable[..., Array]) -> None:
    @kernel(op_name)
    def volumetric(
        *operands: Array,
        strides: tuple[int, ...],
        padding: str,
        data_format: str,
        dilations: tuple[int, ...],
    ) -> Array:
        return compute(*operands, Layout(strides, padding, (), data_format, dilations))


for _stem, _depthwise in (("Conv2D", False), ("DepthwiseConv2dNative", True)):
    _planar(_stem, convolve, _depthwise)
    _planar(f"{_stem}BackpropInput", input_gradient, _depthwise)
    _planar(f"{_stem}BackpropFilter", filter_gradient, _depthwise)
_volumetric("Conv3D", convolve)
_volumetric("Conv3DBackpropInputV2", input_gradient)
_volumetric("Conv3DBackpropFilterV2", filter_gradient)


@kernel("ExtractImagePatches")
def image_patches(
    images: Array,
    *,
    ksizes: tuple[int, ...],
    strides: tuple[int, ...],
    rates: tuple[int, ...],
    padding: str,
) -> Array:
    check_rank(images, 4, "images")
    spatial = all(len(s) == 4 and s[0] == s[3] == 1 for s in (ksizes, strides, rates))
    check(spatial, "ksizes, strides and rates must be [1, height, width, 1]")
    windows = Windows(images.shape, ksizes, strides, padding, dilations=rates)
    padded = windows.pad(images)
    return np.concatenate([padded[tap] for tap in windows.taps()], axis=3)
