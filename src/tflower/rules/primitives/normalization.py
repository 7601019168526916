"""Batch normalization and local response normalization, with their gradients."""

from __future__ import annotations

from functools import partial
from typing import Any

from tflower.dialect.dims import Dim, maximum, product
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import widen, widened
from tflower.rewrite.tensors import cast, pad_axis, part, rank_of, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.primitives.nn import channel_axis, per_channel
from tflower.rules.primitives.static import in_primitives, tabulated


def _batch_axes(x: Val, data_format: str) -> tuple[list[int], Dim]:
    """All axes but that of the channels, and their number of elements."""
    axes = [axis for axis in range(rank_of(x)) if axis != channel_axis(x, data_format)]
    return axes, product(sized_shape(x)[axis] for axis in axes)


def _bessel_correction(count: Dim, dtype: str) -> Val | float:
    if isinstance(count, int):
        return count / max(count - 1, 1)
    return cast(count, dtype) / maximum(count - 1, 1)


def normalize(
    x: Val, scale: Val, offset: Val, mean: Val, variance: Val, epsilon: float, data_format: str
) -> Val:
    spread = partial(per_channel, image=x, data_format=data_format)
    return (x - spread(mean)) * spread(scale * tf.Rsqrt(variance + epsilon)) + spread(offset)


@in_primitives(tf.FusedBatchNorm, tf.FusedBatchNormV2, tf.FusedBatchNormV3)
def batch_norm(x: Val, /, *vectors: Val, op_name: str, attrs: dict[str, Any]) -> list[Val]:
    scale, offset, mean, variance = vectors
    epsilon, data_format = attrs["epsilon"], attrs["data_format"]
    image, running = widen(x), [mean, variance]
    if attrs["is_training"]:
        (axes, count), share = _batch_axes(x, data_format), attrs["exponential_avg_factor"]
        mean = tf.Mean(image, axes)
        variance = tf.Mean(tf.Square(image - per_channel(mean, x, data_format)), axes)
        observed = [mean, variance * _bessel_correction(count, variance.dtype)]
        running = [
            new if share == 1 else (1 - share) * old + share * new
            for old, new in zip(running, observed, strict=True)
        ]
    y = normalize(image, scale, offset, mean, variance, epsilon, data_format)
    workspace = [constant(0, scale.dtype)] if op_name == "FusedBatchNormV3" else []
    return [cast(y, x.dtype), *running, mean, variance, *workspace]


@in_primitives(tf.FusedBatchNormGrad, tf.FusedBatchNormGradV2, tf.FusedBatchNormGradV3)
def batch_norm_grad(
    dy: Val, x: Val, scale: Val, mean: Val, variance: Val, /, attrs: dict[str, Any]
) -> list[Val]:
    epsilon, data_format = attrs["epsilon"], attrs["data_format"]
    spread = partial(per_channel, image=x, data_format=data_format)
    (axes, count), flow = _batch_axes(x, data_format), widen(dy)
    precision = tf.Rsqrt(variance + epsilon)
    normalized = (widen(x) - spread(mean)) * spread(precision)
    d_scale, d_offset = tf.Sum(flow * normalized, axes), tf.Sum(flow, axes)
    if attrs["is_training"]:  # the statistics depend on x too
        flow = flow - (spread(d_offset) + normalized * spread(d_scale)) / count
    unused = [constant([], scale.dtype), constant([], scale.dtype)]
    return [cast(flow * spread(scale * precision), x.dtype), d_scale, d_offset, *unused]


def _neighbour_sums(x: Val, radius: int) -> Val:
    depth = sized_shape(x)[3]
    radius = min(radius, depth) if isinstance(depth, int) else radius
    padded = pad_axis(x, 3, radius, radius)
    return tf.AddN([part(padded, 3, start, depth) for start in range(tabulated(2 * radius + 1))])


@in_primitives(tf.LRN)
@widened
def local_response(x: Val, /, depth_radius: int, bias: float, alpha: float, beta: float) -> Val:
    return x * (bias + alpha * _neighbour_sums(x * x, depth_radius)) ** -beta


@in_primitives(tf.LRNGrad)
@widened
def local_response_grad(
    dy: Val, x: Val, y: Val, /, depth_radius: int, bias: float, alpha: float, beta: float
) -> Val:
    norm = bias + alpha * _neighbour_sums(x * x, depth_radius)
    return dy * norm**-beta - 2 * alpha * beta * x * _neighbour_sums(dy * y / norm, depth_radius)


@in_primitives(tf.AdjustContrastv2)
@widened
def adjust_contrast(images: Val, factor: Val, /) -> Val:
    mean = tf.Mean(images, [-3, -2], keep_dims=True)
    return (images - mean) * factor + mean
