"""Operands of the layers of a network: convolution, pooling, normalization, losses, images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from tflower.check.rules.instances import Dims, Draw
from tflower.check.samples.operands.linalg import fused_bias
from tflower.check.samples.operands.table import operands
from tflower.dialect.types import FLOATS

_T = TypeVar("_T")
_POSITIVE = (0.2, 2.0)


def _channels_first(d: Draw) -> bool:
    return "data_format" in d.definition.attrs and d.attr("data_format").startswith("NC")


def _laid_out(d: Draw, batch: _T, spatial: Sequence[_T], channels: _T) -> tuple[_T, ...]:
    return (batch, channels, *spatial) if _channels_first(d) else (batch, *spatial, channels)


def _channels(d: Draw, shape: Dims) -> int:
    return shape[1 if _channels_first(d) else -1]


def _image_shape(d: Draw) -> Dims:
    spatial = [d.or_long(d.between(2, 5), most=40) for _ in range(3 if "3D" in d.name else 2)]
    return _laid_out(d, d.or_long(d.between(1, 2), most=20), spatial, d.size())


def _window(d: Draw, rank: int, most: int) -> tuple[int, ...]:
    return _laid_out(d, 1, [d.between(1, most) for _ in range(rank - 2)], 1)


def _padding(d: Draw, rank: int) -> None:
    if d.attr("padding") == "EXPLICIT":
        edges = [(d.between(0, 1), d.between(0, 1)) for _ in range(rank - 2)]
        d.attr("explicit_paddings", sum(_laid_out(d, (0, 0), edges, (0, 0)), ()))


@operands(
    *("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter", "_FusedConv2D"),
    *("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"),
    *(f"DepthwiseConv2dNative{form}" for form in ("", "BackpropInput", "BackpropFilter")),
)
def convolution(d: Draw) -> None:
    d.only(FLOATS)
    if "BackpropInput" in d.name:
        shape = tuple(d.put("input_sizes", _image_shape(d)).tolist())
    else:
        shape = d.tensor("input", _image_shape(d)).shape
    rank, depthwise, depth = len(shape), d.name.startswith("Depthwise"), _channels(d, shape)
    groups = 2 if depth % 2 == 0 and not depthwise and d.chance(0.15) else 1
    sizes = [*(d.between(1, 3) for _ in range(rank - 2)), depth // groups, d.size() * groups]
    if "BackpropFilter" in d.name:
        sizes = d.put("filter_sizes", sizes).tolist()
    else:
        sizes = list(d.tensor("filter", sizes).shape)
    stride = 3 if min(shape[2:-1]) > 5 and d.chance(0.3) else d.pick(1, 2)
    d.attr("strides", _laid_out(d, 1, [stride] * 2, 1) if depthwise else _window(d, rank, stride))
    d.attr("dilations", _window(d, rank, d.pick(1, 1, 2)))
    _padding(d, rank)
    if "Backprop" in d.name:
        forward = d.name.partition("Backprop")[0]
        d.tensor("out_backprop", d.result_of(forward, np.zeros(shape), np.zeros(sizes))[0].shape)
    if d.name == "_FusedConv2D":
        d.attr("filter_format", "HWIO")
        fused_bias(d, sizes[-1])


@operands(
    *("AvgPool", "AvgPool3D", "AvgPoolGrad", "AvgPool3DGrad", "MaxPoolWithArgmax"),
    *(f"MaxPool{form}{grad}" for form in ("", "3D") for grad in ("", "Grad", "GradGrad")),
    *("MaxPoolV2", "MaxPoolGradV2", "MaxPoolGradGradV2", "MaxPoolGradWithArgmax"),
)
def pooling(d: Draw) -> None:
    d.only(FLOATS)
    first, grads = d.definition.inputs[0].name, d.name.count("Grad")
    if first == "orig_input_shape":
        image = np.zeros(d.put(first, _image_shape(d)))
    else:
        image = d.tensor(first, _image_shape(d))
    ksize, strides = (
        tuple(d.put(name, window).tolist()) if d.name.endswith("V2") else d.attr(name, window)
        for name, window in (
            ("ksize", _window(d, image.ndim, 3)),
            ("strides", _window(d, image.ndim, 2)),
        )
    )
    _padding(d, image.ndim)
    if grads:
        (pooled,) = d.result_of(d.name.partition("Grad")[0], image, ksize=ksize, strides=strides)
        if "Max" in d.name and "Argmax" not in d.name:
            d.put("orig_output", pooled, constant=0.1)
        d.tensor("grad", pooled.shape if grads == 1 else image.shape)
        if "Argmax" in d.name:
            d.indices("argmax", pooled.shape, max(image[:1].size, 1))


@operands("BiasAdd", "BiasAddV1")
def bias_add(d: Draw) -> None:
    d.tensor("bias", [_channels(d, d.tensor("value", d.shape(2)).shape)])


@operands("BiasAddGrad", "MatrixDiagPart")
def at_least_matrix(d: Draw) -> None:
    d.tensor(d.definition.inputs[0].name, d.shape(2))


@operands("Softmax", "LogSoftmax")
def softmax(d: Draw) -> None:
    d.tensor("logits", d.shape(1))


@operands("SoftmaxCrossEntropyWithLogits")
def cross_entropy(d: Draw) -> None:
    shape = d.tensor("features", d.shape(2, 2)).shape
    d.tensor("labels", d.pick(shape, shape, (1, shape[1])), (0, 1))


@operands("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(d: Draw) -> None:
    batch, classes = d.tensor("features", d.shape(2, 2)).shape
    d.indices("labels", [batch], classes)


@operands(*(f"FusedBatchNorm{grad}{n}" for grad in ("", "Grad") for n in ("", "V2", "V3")))
def batch_norm(d: Draw) -> None:
    d.attr("epsilon", d.pick(0.25, 0.0009765625))
    if "U" in d.definition.attrs:
        d.attr("U", "f32")
    shape = d.tensor("x", d.shape(*[len(d.attr("data_format"))] * 2)).shape
    for arg in d.definition.inputs:
        if arg.name == "y_backprop":
            d.tensor(arg.name, shape)
        elif arg.name != "x":
            is_variance = arg.name in ("variance", "reserve_space_2")
            d.tensor(arg.name, [_channels(d, shape)], _POSITIVE if is_variance else None)


@operands("LRN", "LRNGrad")
def local_response_norm(d: Draw) -> None:
    for name, value in (("bias", d.pick(1.0, 2.0)), ("alpha", 0.5), ("beta", d.pick(0.5, 0.75))):
        d.attr(name, value)
    d.attr("depth_radius", d.between(0, 2))
    image = d.tensor("input" if d.name == "LRN" else "input_image", d.shape(4, 4))
    if d.name == "LRNGrad":
        d.tensor("input_grads", image.shape)
        d.put("output_image", d.result_of("LRN", image)[0], constant=0.1)


@operands("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeNearestNeighborGrad")
def resize(d: Draw) -> None:
    d.tensor(d.definition.inputs[0].name, _image_shape(d))
    d.put("size", [d.between(1, 6), d.between(1, 6)])


@operands("ResizeBilinearGrad", "ResizeBicubicGrad")
def resize_grad(d: Draw) -> None:
    batch, _, _, depth = d.tensor("original_image", _image_shape(d)).shape
    d.tensor("grads", (batch, d.between(1, 6), d.between(1, 6), depth))


@operands(
    *(
        f"FakeQuantWithMinMax{form}{grad}"
        for form in ("Args", "Vars", "VarsPerChannel")
        for grad in ("", "Gradient")
    )
)
def fake_quant(d: Draw) -> None:
    shape = d.tensor("inputs", d.shape(1, 4)).shape
    d.attr("num_bits", d.pick(8, 4, 2))
    for name, ends in (("min", (-1.0, 0.0, -0.375)), ("max", (1.0, 6.0, 0.625))):
        if "Args" in d.name:
            d.attr(name, d.pick(*ends))
        else:
            d.put(name, np.full(shape[-1:] if "Channel" in d.name else (), d.pick(*ends)), 0.5)
    if d.name.endswith("Gradient"):
        d.tensor("gradients", shape)


@operands("NonMaxSuppressionV3", "NonMaxSuppressionV4")
def suppression(d: Draw) -> None:
    count = d.between(1, 6)
    d.tensor("boxes", (count, 4), (0.0, 1.0))
    d.tensor("scores", (count,), (0.0, 1.0))
    d.put("max_output_size", d.between(1, 4))
    d.put("iou_threshold", d.pick(0.5, 0.1))
    d.put("score_threshold", d.pick(0.0, 0.3))
