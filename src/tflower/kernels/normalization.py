"""Batch normalization and local response normalization, with their gradients."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tflower.kernels.checks import (
    check,
    check_min_rank,
    check_rank,
    check_same_shapes,
    check_scalar,
    check_shape,
)
from tflower.kernels.precision import widen, widened
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array


def _channels_last(x: Array, data_format: str) -> tuple[Array, tuple[int, ...], int]:
    """`x` widened and with its channels last, its other axes, and their number of elements."""
    check(x.ndim in (4, 5), f"the input must have rank 4 or 5, not the shape {list(x.shape)}")
    moved = np.moveaxis(widen(x), _channel_axis(data_format), -1)
    return moved, tuple(range(x.ndim - 1)), math.prod(moved.shape[:-1])


def _channel_axis(data_format: str) -> int:
    return 1 if data_format.startswith("NC") else -1


def _check_per_channel(image: Array, **vectors: Array) -> None:
    for name, vector in vectors.items():
        check_shape(vector, image.shape[-1:], name)


@kernel("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def batch_norm(x: Array, *vectors: Array, op_name: str, attrs: Attrs) -> tuple[Array, ...]:
    scale, offset, mean, variance = vectors
    data_format, is_training = attrs["data_format"], attrs["is_training"]
    share = attrs["exponential_avg_factor"]
    image, axes, count = _channels_last(x, data_format)
    _check_per_channel(image, scale=scale, offset=offset)
    check(mean.ndim == variance.ndim == 1, "mean and variance must be vectors")
    if not is_training or share != 1:
        _check_per_channel(image, mean=mean, variance=variance)
    running = [mean, variance]
    if is_training:
        mean = image.sum(axes) / count
        variance = np.square(image - mean).sum(axes) / count
        observed = [mean, variance * (count / max(count - 1, 1))]
        running = [
            new if share == 1 else (1 - share) * old + share * new
            for old, new in zip(running, observed, strict=True)
        ]
    y = (image - mean) * (scale / np.sqrt(variance + attrs["epsilon"])) + offset
    y = np.moveaxis(y, -1, _channel_axis(data_format)).astype(x.dtype)
    workspace = [np.zeros((), scale.dtype)] if op_name == "FusedBatchNormV3" else []
    return y, *running, mean, variance, *workspace


@kernel("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def batch_norm_grad(
    dy: Array,
    x: Array,
    scale: Array,
    mean: Array,
    variance: Array,
    *_workspace: Array,
    attrs: Attrs,
) -> tuple[Array, ...]:
    data_format = attrs["data_format"]
    check_same_shapes(dy, x)
    image, axes, count = _channels_last(x, data_format)
    flow = _channels_last(dy, data_format)[0]
    _check_per_channel(image, scale=scale, reserve_space_1=mean, reserve_space_2=variance)
    deviation = np.sqrt(variance + attrs["epsilon"])
    normalized = (image - mean) / deviation
    d_scale, d_offset = (flow * normalized).sum(axes), flow.sum(axes)
    if attrs["is_training"]:  # the statistics depend on x too
        flow = flow - (d_offset + normalized * d_scale) / count
    dx = np.moveaxis(flow * (scale / deviation), -1, _channel_axis(data_format))
    return dx.astype(x.dtype), d_scale, d_offset, scale[:0], scale[:0]


def _neighbour_sums(x: Array, radius: int) -> Any:
    check_rank(x, 4, "the input")
    check(radius >= 0, "depth_radius must not be negative")
    depth = x.shape[3]
    radius = min(radius, depth)
    padded = np.pad(x, [(0, 0)] * 3 + [(radius, radius)])
    return sum(padded[..., start : start + depth] for start in range(2 * radius + 1))


@kernel("LRN")
@widened
def local_response(x: Array, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Any:
    return x * (bias + alpha * _neighbour_sums(x * x, depth_radius)) ** -beta


@kernel("LRNGrad")
@widened
def local_response_grad(
    dy: Array, x: Array, y: Array, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Any:
    check_same_shapes(dy, x, y)
    norm = bias + alpha * _neighbour_sums(x * x, depth_radius)
    return dy * norm**-beta - 2 * alpha * beta * x * _neighbour_sums(dy * y / norm, depth_radius)


@kernel("AdjustContrastv2")
@widened
def adjust_contrast(images: Array, factor: Array) -> Any:
    check_min_rank(images, 3, "the images")
    check_scalar(factor, "contrast_factor")
    mean = images.sum(axis=(-3, -2), keepdims=True) / (images.shape[-3] * images.shape[-2])
    return (images - mean) * factor + mean
