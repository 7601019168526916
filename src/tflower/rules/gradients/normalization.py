"""Gradients of normalization, in plain ops, so that they can be differentiated again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tflower.dialect.dims import maximum, minimum
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast, dims_of, size_of, sum_all, zeros_like
from tflower.rewrite.values import Val


def _layout(x: Val, data_format: str) -> tuple[list[int], Callable[[Val], Val]]:
    """All axes but that of the channels, and what shapes a vector to broadcast along that."""
    rank = x.rank or len(data_format)
    channel = 1 if data_format.startswith("NC") else rank - 1

    def spread(vector: Val) -> Val:
        return vector if channel == rank - 1 else tf.Reshape(vector, [-1, *[1] * (rank - 2)])

    return [axis for axis in range(rank) if axis != channel], spread


@gradient(tf.FusedBatchNorm, tf.FusedBatchNormV2, tf.FusedBatchNormV3)
def batch_norm(
    dy: list[Val | None],
    x: Val,
    scale: Val,
    mean: Val,
    variance: Val,
    epsilon: float,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
) -> Gradients:
    """The results after `y` are the running mean and variance, then those that `y` used."""
    axes, spread = _layout(x, data_format)
    image = cast(x, scale.dtype)
    centered = image - spread(tf.Mean(image, axes) if is_training else mean)
    used_variance = tf.Mean(tf.Square(centered), axes) if is_training else variance
    inverse = tf.Rsqrt(used_variance + epsilon)
    flow = zeros_like(image) if dy[0] is None else cast(dy[0], scale.dtype)
    d_offset, d_scale = tf.Sum(flow, axes), tf.Sum(flow * centered, axes) * inverse
    dx = flow * spread(scale * inverse)
    d_mean = _plus(-d_offset * scale * inverse, dy[3])
    d_variance = _plus(-0.5 * d_scale * scale * tf.Square(inverse), dy[4])
    if not is_training:
        return cast(dx, x.dtype), d_scale, d_offset, _plus(d_mean, dy[1]), _plus(d_variance, dy[2])

    share = exponential_avg_factor
    count = cast(size_of(x) // maximum(size_of(scale), 1), scale.dtype)
    d_mean = _plus(d_mean, dy[1], share)
    d_variance = _plus(d_variance, dy[2], share * count / tf.Maximum(count - 1, 1))
    dx += spread(d_mean / count) + centered * spread(d_variance * 2 / count)
    d_running = [None if d is None or share == 1 else d * (1 - share) for d in dy[1:3]]
    return cast(dx, x.dtype), d_scale, d_offset, *d_running


def _plus(total: Val, part: Val | None, weight: Val | float | None = None) -> Val:
    if part is None:
        return total
    return total + (part if weight is None else part * weight)


@gradient(tf.FusedBatchNormGrad, tf.FusedBatchNormGradV2, tf.FusedBatchNormGradV3)
def batch_norm_grad(
    dy: list[Val],
    y: list[Val],
    y_backprop: Val,
    x: Val,
    scale: Val,
    reserve_space_1: Val,
    reserve_space_2: Val,
    op_name: str,
    attrs: dict[str, Any],
) -> Gradients:
    """What goes to the mean and the variance reaches `x` through the op that gave them."""
    axes, spread = _layout(x, attrs["data_format"])
    flow, image, d_dx = (cast(each, scale.dtype) for each in (y_backprop, x, dy[0]))
    inverse = tf.Rsqrt(reserve_space_2 + attrs["epsilon"])
    centered = image - spread(reserve_space_1)
    normalized, d_rest = centered * spread(inverse), d_dx * spread(scale * inverse)
    rest, d_weighted, d_total, d_normalized = flow, dy[1], dy[2], None
    if attrs["is_training"]:  # the op takes the parts along ones and along `normalized` out
        count = cast(size_of(x) // maximum(size_of(scale), 1), scale.dtype)
        rest = flow - spread(y[2] / count) - normalized * spread(y[1] / count)
        d_weighted -= tf.Mean(d_rest * normalized, axes)
        d_total -= tf.Mean(d_rest, axes)
        d_normalized = -d_rest * spread(y[1] / count)
    d_normalized = _plus(flow * spread(d_weighted), d_normalized)
    d_flow = d_rest + normalized * spread(d_weighted) + spread(d_total)
    d_factor, dx = tf.Sum(d_dx * rest, axes), d_normalized * spread(inverse)
    d_variance = -0.5 * inverse**3 * (d_factor * scale + tf.Sum(d_normalized * centered, axes))
    found = (
        cast(d_flow, x.dtype),
        cast(dx, x.dtype),
        d_factor * inverse,
        -tf.Sum(dx, axes),
        d_variance,
    )
    return (*found, None) if op_name == "FusedBatchNormGradV3" else found


@gradient(tf.AdjustContrastv2)
def adjust_contrast(dy: Val, images: Val, contrast_factor: Val) -> Gradients:
    centered = widen(images) - tf.Mean(widen(images), [-3, -2], keep_dims=True)
    return tf.AdjustContrastv2(dy, contrast_factor), sum_all(widen(dy) * centered)


@gradient(tf.LRN)
def local_response(
    dy: Val, y: Val, input: Val, depth_radius: int, bias: float, alpha: float, beta: float
) -> Val:
    depth = dims_of(input)[-1]
    reach = minimum(depth, depth_radius)
    near = tf.MatrixBandPart(tf.Fill([depth, depth], constant(1, dy.dtype)), reach, reach)
    norm = bias + alpha * tf.BatchMatMulV2(tf.Square(input), near)
    return dy * norm**-beta - 2 * alpha * beta * input * tf.BatchMatMulV2(dy * y / norm, near)
