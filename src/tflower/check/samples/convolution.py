"""Samples of convolutions, and the layout of their images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.types import FLOATS, StaticShape

_T = TypeVar("_T")


def _channels_first(d: Draw) -> bool:
    layout = d.attr("data_format") if "data_format" in d.definition.attrs else ""
    return layout.startswith(("NC", "CHANNELS_FIRST"))


def _laid_out(d: Draw, batch: _T, spatial: Sequence[_T], channels: _T) -> tuple[_T, ...]:
    return (batch, channels, *spatial) if _channels_first(d) else (batch, *spatial, channels)


def channels_of(d: Draw, shape: StaticShape) -> int:
    return shape[1 if _channels_first(d) else -1]


def image_shape(d: Draw) -> StaticShape:
    spatial = [d.or_long(d.between(2, 5), most=40) for _ in range(3 if "3D" in d.name else 2)]
    return _laid_out(d, d.or_long(d.between(1, 2), most=20), spatial, d.size())


def window_of(d: Draw, rank: int, most: int) -> tuple[int, ...]:
    return _laid_out(d, 1, [d.between(1, most) for _ in range(rank - 2)], 1)


def draw_padding(d: Draw, rank: int) -> None:
    if d.attr("padding") == "EXPLICIT":
        edges = [(d.between(0, 1), d.between(0, 1)) for _ in range(rank - 2)]
        d.attr("explicit_paddings", sum(_laid_out(d, (0, 0), edges, (0, 0)), ()))


@samples("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter", "Conv3D", "Conv3DBackpropInputV2")
@samples("Conv3DBackpropFilterV2", "DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput")
@samples("DepthwiseConv2dNativeBackpropFilter")
def convolution(d: Draw) -> int:
    """Gives the last size of the filter."""
    if "BackpropInput" in d.name:
        shape = tuple(d.put("input_sizes", image_shape(d)).tolist())
    else:
        shape = d.tensor("input", image_shape(d)).shape
    rank, depthwise, depth = len(shape), d.name.startswith("Depthwise"), channels_of(d, shape)
    groups = 2 if depth % 2 == 0 and not depthwise and d.chance(0.15) else 1
    sizes = [*(d.between(1, 3) for _ in range(rank - 2)), depth // groups, d.size() * groups]
    if "BackpropFilter" in d.name:
        sizes = d.put("filter_sizes", sizes).tolist()
    else:
        sizes = list(d.tensor("filter", sizes).shape)
    stride = 3 if min(shape[2:-1]) > 5 and d.chance(0.3) else d.pick(1, 2)
    d.attr("strides", _laid_out(d, 1, [stride] * 2, 1) if depthwise else window_of(d, rank, stride))
    d.attr("dilations", window_of(d, rank, d.pick(1, 1, 2)))
    draw_padding(d, rank)
    if "Backprop" in d.name:
        forward = d.name.partition("Backprop")[0]
        d.tensor("out_backprop", d.result_of(forward, np.zeros(shape), np.zeros(sizes))[0].shape)
    return int(sizes[-1])


@samples("Conv")
def convolution_of_batches(d: Draw) -> None:
    spatial, depth = d.between(2, 3), d.short_size()
    if spatial == 3:
        d.only(FLOATS)  # it is rewritten to a Conv3D, which does not verify with integers
    batch = [d.between(1, 2) for _ in range(d.attr("batch_dims", d.between(0, 2)))]
    d.tensor("input", (*batch, *_laid_out(d, 1, [4] * spatial, depth)[1:]))
    d.tensor("filter", (*(d.between(1, 2) for _ in range(spatial)), depth, d.short_size()))
    d.attr("strides", window_of(d, spatial + 2, 2))
    if d.chance(0.3):
        d.attr("dilations", window_of(d, spatial + 2, 2))
    if spatial == 3:
        d.attr("padding", d.pick("SAME", "VALID"))
    draw_padding(d, spatial + 2)


@samples("ExtractImagePatches", "ExtractVolumePatches")
def patches(d: Draw) -> None:
    rank = 4 if d.name == "ExtractImagePatches" else 5
    d.tensor(d.first, (d.size(), *(d.between(3, 6) for _ in range(rank - 2)), d.size()))
    for name in ("ksizes", "strides", "rates"):
        if name in d.definition.attrs:
            d.attr(name, window_of(d, rank, 2))
