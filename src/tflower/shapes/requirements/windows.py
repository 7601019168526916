"""Requirements of ops on images: convolution, pooling, resizing and boxes."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

from tflower.dialect.types import static
from tflower.shapes.old.convolution import slide
from tflower.shapes.requirements.nn import require_fused_args
from tflower.shapes.requirements.table import (
    Given,
    Sizes,
    require,
    require_at_least,
    require_rank,
    require_same_shapes,
    require_scalars,
    require_shape,
    require_that,
    requirement,
    stated_shape,
)

_Attrs = dict[str, Any]


def _places(x: Given, window: Sizes, strides: Sizes, attrs: _Attrs) -> list[int]:
    """How many places the window has along each axis, batch and channels too."""
    rank, dilations = len(attrs.get("data_format", "NHWC")), attrs.get("dilations")
    require_rank(x, rank)
    for what, sizes in {"window sizes": window, "strides": strides, "dilations": dilations}.items():
        fits = sizes is None or (len(sizes) == rank and min(sizes) > 0)
        require(fits, f"it needs {rank} positive {what}, not {list(sizes or ())}")
    require(window[0] == strides[0] == 1, "a window cannot slide across the batch")
    pads = attrs.get("explicit_paddings", ())
    if attrs["padding"] == "EXPLICIT":
        fits = len(pads) == 2 * rank and min(pads) >= 0
        require(fits, f"it needs {2 * rank} explicit paddings of 0 or more, not {list(pads)}")
    places = static(tuple(slide(x.shape, window, strides, attrs["padding"], pads, dilations or ())))
    require(min(places or ()) >= 0, f"the window does not fit in {list(x.shape)}")
    return list(places or ())


def _convolved(x: Given, filters: Given, attrs: _Attrs, op_name: str) -> list[int]:
    rank, axis = len(attrs["data_format"]), attrs["data_format"].index("C")
    require_rank(filters, rank)
    *spatial, fan_in, fan_out = filters.shape
    window = (1, 1, *spatial) if axis == 1 else (1, *spatial, 1)
    shape, channels = _places(x, window, attrs["strides"], attrs), x.shape[axis]
    pads = attrs["explicit_paddings"] if attrs["padding"] == "EXPLICIT" else (0, 0) * rank
    is_plain = attrs["strides"][axis] == attrs["dilations"][axis] == attrs["dilations"][0] == 1
    is_plain &= not any(pads[:2] + pads[2 * axis : 2 * axis + 2])
    require(is_plain, "batch and channels cannot have strides, dilations or padding")
    if op_name.startswith("Depthwise"):
        fits, fan_out = fan_in == channels > 0, fan_in * fan_out
    else:
        fits = (
            0 < fan_in <= channels and not channels % fan_in and not fan_out % (channels // fan_in)
        )
    require(fits, f"a filter of shape {list(filters.shape)} does not fit {channels} channels")
    shape[axis] = fan_out
    return shape


@requirement("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def convolution(x: Given, filters: Given, *, attrs: _Attrs, op_name: str) -> None:
    _convolved(x, filters, attrs, op_name)


@requirement("_FusedConv2D")
def fused_convolution(
    x: Given, filters: Given, args: list[Given], _host_args: list[Given], *, attrs: _Attrs
) -> None:
    require_fused_args(tuple(_convolved(x, filters, attrs, "Conv2D")), args, attrs)


@requirement("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
def input_grad(
    sizes: Given, filters: Given, dy: Given, *, attrs: _Attrs, op_name: str, result: Sizes | None
) -> None:
    require_rank(sizes, 1)
    if result is not None:
        require_shape(dy, _convolved(Given("result", result), filters, attrs, op_name))


@requirement("Conv2DBackpropFilter", "Conv3DBackpropFilterV2")
@requirement("DepthwiseConv2dNativeBackpropFilter")
def filter_grad(
    x: Given, sizes: Given, dy: Given, *, attrs: _Attrs, op_name: str, result: Sizes | None
) -> None:
    if (shape := stated_shape(sizes, result)) is not None:
        require_shape(dy, _convolved(x, Given("result", shape), attrs, op_name))


def _pooled(x: Given, geometry: tuple[Given, ...], attrs: _Attrs) -> list[int] | None:
    """`geometry` has the window and the strides, of the ops that take them as operands."""
    for vector in geometry:
        require_shape(vector, [4])
    window, strides = [v.known for v in geometry] or (attrs["ksize"], attrs["strides"])
    if window is None or strides is None:
        return None
    places, axis = _places(x, window, strides, attrs), attrs.get("data_format", "NHWC").index("C")
    require(window[axis] == strides[axis], "the stride across channels must be the window's depth")
    is_strided = window[axis] > 1 and math.prod(strides) > strides[axis]
    require(not is_strided, "pooling across channels cannot have a stride along another axis")
    return places


@requirement("AvgPool", "AvgPool3D", "MaxPool", "MaxPoolV2", "MaxPool3D")
def pool(x: Given, *geometry: Given, attrs: _Attrs) -> None:
    _pooled(x, geometry, attrs)


@requirement("MaxPoolWithArgmax")
def max_pool_with_argmax(x: Given, *, attrs: _Attrs) -> None:
    _pooled(x, (), attrs)
    require(attrs["ksize"][3] == 1, "it cannot pool across channels, as MaxPool does")


@requirement("MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad", "MaxPoolGradWithArgmax")
def max_pool_grad(x: Given, y: Given, dy: Given, *geometry: Given, attrs: _Attrs) -> None:
    require_shape(y, _pooled(x, geometry, attrs) or y.shape)
    require_same_shapes(y, dy)


@requirement("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad")
def max_pool_grad_grad(x: Given, y: Given, ddx: Given, *geometry: Given, attrs: _Attrs) -> None:
    require_shape(y, _pooled(x, geometry, attrs) or y.shape)
    require_same_shapes(x, ddx)


@requirement("AvgPoolGrad", "AvgPool3DGrad")
def avg_pool_grad(sizes: Given, dy: Given, *, attrs: _Attrs, result: Sizes | None) -> None:
    if (shape := stated_shape(sizes, result)) is not None:
        require_shape(dy, _pooled(Given("result", shape), (), attrs) or ())


@requirement("FractionalAvgPool", "FractionalMaxPool")
def fractional_pool(x: Given, *, pooling_ratio: tuple[float, ...]) -> None:
    require_rank(x, 4)
    is_spatial = len(pooling_ratio) == 4 and pooling_ratio[0] == pooling_ratio[3] == 1
    require(is_spatial and min(pooling_ratio) >= 1, "pooling_ratio must be [1, >=1, >=1, 1]")
    fits = all(size >= ratio for size, ratio in zip(x.shape, pooling_ratio, strict=True))
    require_that(x, fits, "be at least as large as pooling_ratio")


def _require_cells(x: Given, dy: Given, rows: Given, columns: Given) -> None:
    require_rank(x, 4)
    for boundaries, size in ((rows, x.shape[1]), (columns, x.shape[2])):
        require_rank(boundaries, 1)
        rises = all(a < b for a, b in pairwise([-1, *(boundaries.known or ()), size + 1]))
        require(rises, f"'{boundaries.name}' must rise within [0, {size}]")
    require_shape(dy, [x.shape[0], rows.size - 1, columns.size - 1, x.shape[3]])


@requirement("FractionalAvgPoolGrad")
def fractional_avg_pool_grad(sizes: Given, *others: Given, result: Sizes | None) -> None:
    if (shape := stated_shape(sizes, result)) is not None:
        _require_cells(Given("result", shape), *others)


@requirement("FractionalMaxPoolGrad")
def fractional_max_pool_grad(x: Given, y: Given, dy: Given, rows: Given, columns: Given) -> None:
    require_same_shapes(y, dy)
    _require_cells(x, dy, rows, columns)


def _require_pixels(image: Given) -> None:
    require_rank(image, 4)
    require_that(image, all(image.shape[1:3]), "have a height and a width")


def _require_height_and_width(size: Given) -> None:
    require_shape(size, [2])
    require_at_least(size, 1)


@requirement("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor")
@requirement("ResizeNearestNeighborGrad", "ScaleAndTranslate")
def resize(images: Given, size: Given, *placement: Given) -> None:
    _require_pixels(images)
    _require_height_and_width(size)
    for pair in placement:
        require_shape(pair, [2])


@requirement("ResizeBilinearGrad", "ResizeBicubicGrad", "ScaleAndTranslateGrad")
def resize_grad(dy: Given, image: Given, *placement: Given) -> None:
    _require_pixels(dy)
    _require_pixels(image)
    require_shape(dy, [image.shape[0], *dy.shape[1:3], image.shape[3]])
    for pair in placement:
        require_shape(pair, [2])


def _require_boxes(boxes: Given, for_each_box: Given) -> None:
    require_rank(for_each_box, 1)
    require_shape(boxes, [for_each_box.size, 4])


@requirement("CropAndResize")
def crop_and_resize(image: Given, boxes: Given, box_ind: Given, size: Given) -> None:
    resize(image, size)
    _require_boxes(boxes, box_ind)


@requirement("CropAndResizeGradBoxes")
def crop_boxes_grad(dy: Given, image: Given, boxes: Given, box_ind: Given) -> None:
    _require_pixels(dy)
    _require_pixels(image)
    _require_boxes(boxes, box_ind)
    require_shape(dy, [box_ind.size, *dy.shape[1:3], image.shape[3]])


@requirement("CropAndResizeGradImage")
def crop_image_grad(
    dy: Given, boxes: Given, box_ind: Given, sizes: Given, *, result: Sizes | None
) -> None:
    if (shape := stated_shape(sizes, result)) is not None:
        crop_boxes_grad(dy, Given("result", shape), boxes, box_ind)


@requirement("NonMaxSuppressionV3", "NonMaxSuppressionV4")
def suppression(boxes: Given, scores: Given, most: Given, overlap: Given, floor: Given) -> None:
    _require_boxes(boxes, scores)
    require_scalars(most, overlap, floor)
    require_at_least(most, 0)
    require(0 <= (overlap.known or (0,))[0] <= 1, "iou_threshold must be in [0, 1]")


@requirement("ExtractImagePatches")
def image_patches(_images: Given, *, ksizes: Sizes, strides: Sizes, rates: Sizes) -> None:
    spatial = all(len(s) == 4 and s[0] == s[3] == 1 <= min(s) for s in (ksizes, strides, rates))
    require(spatial, "ksizes, strides and rates must be [1, height, width, 1]")


@requirement("ImageProjectiveTransformV3")
def warp(
    images: Given,
    transforms: Given,
    size: Given,
    fill: Given,
    *,
    interpolation: str,
    fill_mode: str,
) -> None:
    require(interpolation in ("NEAREST", "BILINEAR"), f"unknown interpolation {interpolation}")
    require(fill_mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP"), f"unknown mode {fill_mode}")
    require_rank(images, 4)
    require_shape(transforms, [1 if transforms.size == 8 else images.shape[0], 8])
    require_shape(size, [2])
    require_at_least(size, 1)
    require_scalars(fill)


@requirement("AdjustContrastv2")
def adjust_contrast(images: Given, factor: Given) -> None:
    require(images.rank >= 3, "'images' must have rank 3 or more")
    require_scalars(factor)
