"""Convolutions and their gradients, as one matrix product for each element of the filter."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tflower.dialect.settings import plain_convolution
from tflower.kernels.checks import as_shape, check, check_rank, check_shape
from tflower.kernels.precision import widen
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array
from tflower.kernels.windows import Windows

_DEPTHWISE = (
    "DepthwiseConv2dNative",
    "DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter",
)


class _Convolution:
    """A convolution of given shapes. A depthwise one has a group for each input channel."""

    def __init__(
        self, shape: tuple[int, ...], filter_shape: tuple[int, ...], op_name: str, attrs: Attrs
    ) -> None:
        rank = len(attrs["data_format"])
        check(len(shape) == len(filter_shape) == rank, f"input and filter must have rank {rank}")
        self.channel_axis = attrs["data_format"].index("C")
        *spatial, fan_in, fan_out = filter_shape
        channels = shape[self.channel_axis]
        problem = f"a filter of shape {list(filter_shape)} does not fit {channels} channels"
        if op_name in _DEPTHWISE:
            check(fan_in == channels, problem)
            fan_in, fan_out = 1, fan_in * fan_out
        check(fan_in and channels and channels % fan_in == 0, problem)
        self.groups = channels // fan_in
        check(fan_out % self.groups == 0, problem)
        self.tap_shape = (math.prod(spatial), fan_in, self.groups, fan_out // self.groups)

        window = [1, *spatial]
        window.insert(self.channel_axis, 1)
        strides, dilations = attrs["strides"], attrs["dilations"]
        self.windows = Windows(shape, window, strides, attrs, dilations)
        for axis in (0, self.channel_axis):
            plain = strides[axis] == dilations[axis] == 1
            plain &= self.windows.padded_shape[axis] == shape[axis]
            check(plain, "batch and channels cannot have strides, dilations or padding")
        places = np.delete(self.windows.shape, self.channel_axis)
        self.places = tuple(places.tolist())
        self.result_shape = tuple(np.insert(places, self.channel_axis, fan_out).tolist())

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


@kernel("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def convolve(x: Array, filters: Array, *, op_name: str, attrs: Attrs) -> Array:
    conv = _Convolution(x.shape, filters.shape, op_name, attrs)
    padded = conv.windows.pad(widen(x))
    taps = zip(conv.windows.taps(), conv.weights(filters), strict=True)
    total: Any = sum(conv.grouped(padded[tap]) @ weight for tap, weight in taps)
    return conv.ungrouped(total).astype(x.dtype)


@kernel("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
def input_gradient(sizes: Array, filters: Array, dy: Array, *, op_name: str, attrs: Attrs) -> Array:
    shape = list(as_shape(sizes, "input_sizes"))
    if len(shape) == 2 and dy.ndim == filters.ndim == 4:  # only height and width are given
        shape.insert(0, len(dy))
        shape.insert(attrs["data_format"].index("C"), filters.shape[2])
    conv = _Convolution(tuple(shape), filters.shape, op_name, attrs)
    check_shape(dy, conv.result_shape, "out_backprop")
    grouped = conv.grouped(dy)
    padded = np.zeros(conv.windows.padded_shape, grouped.dtype)
    for tap, weight in zip(conv.windows.taps(), conv.weights(filters), strict=True):
        padded[tap] += conv.ungrouped(grouped @ weight.mT)
    return padded[conv.windows.inside].astype(dy.dtype)


@kernel("Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter")
def filter_gradient(x: Array, sizes: Array, dy: Array, *, op_name: str, attrs: Attrs) -> Array:
    shape = as_shape(sizes, "filter_sizes")
    conv = _Convolution(x.shape, shape, op_name, attrs)
    check_shape(dy, conv.result_shape, "out_backprop")
    padded, grouped = conv.windows.pad(widen(x)), conv.grouped(dy)
    weights = np.stack([conv.grouped(padded[tap]).mT @ grouped for tap in conv.windows.taps()])
    return weights.swapaxes(1, 2).reshape(shape).astype(x.dtype)


@kernel("Conv")
def convolve_batches(x: Array, filters: Array, *, batch_dims: int, attrs: Attrs) -> Array:
    op_name, plain = plain_convolution(attrs)
    check(0 <= batch_dims < x.ndim, f"the input cannot have {batch_dims} batch axes")
    batch = x.shape[:batch_dims]
    images = x.reshape(math.prod(batch), *x.shape[batch_dims:])
    y = convolve(images, filters, op_name=op_name, attrs=plain)
    channels, groups = images.shape[plain["data_format"].index("C")], attrs["groups"]
    check(channels == groups * filters.shape[-2], f"the filter does not make {groups} groups")
    return y.reshape(*batch, *y.shape[1:])


@kernel("ExtractImagePatches", "ExtractVolumePatches")
def patches(images: Array, *, op_name: str, attrs: Attrs) -> Array:
    rank = 4 if op_name == "ExtractImagePatches" else 5
    ksizes, strides, rates = attrs["ksizes"], attrs["strides"], attrs.get("rates", (1,) * rank)
    check_rank(images, rank, "the input")
    spatial = all(len(s) == rank and s[0] == s[-1] == 1 for s in (ksizes, strides, rates))
    check(spatial, f"ksizes, strides and rates must be {rank} numbers that start and end with 1")
    windows = Windows(images.shape, ksizes, strides, attrs, rates)
    padded = windows.pad(images)
    return np.concatenate([padded[tap] for tap in windows.taps()], axis=-1)
