"""Gradients of normalization, in plain ops, so that they can be differentiated again."""

from __future__ import annotations

from tflower.dialect.dims import maximum, minimum
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import cast, dims_of, size_of, zeros_like
from tflower.rewrite.values import Val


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
    rank = x.rank or len(data_format)
    channel = 1 if data_format.startswith("NC") else rank - 1
    axes = [axis for axis in range(rank) if axis != channel]

    def spread(vector: Val) -> Val:
        return vector if channel == rank - 1 else tf.Reshape(vector, [-1, *[1] * (rank - 2)])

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


@gradient(tf.LRN)
def local_response(
    dy: Val, y: Val, input: Val, depth_radius: int, bias: float, alpha: float, beta: float
) -> Val:
    depth = dims_of(input)[-1]
    reach = minimum(depth, depth_radius)
    near = tf.MatrixBandPart(tf.Fill([depth, depth], constant(1, dy.dtype)), reach, reach)
    norm = bias + alpha * tf.BatchMatMulV2(tf.Square(input), near)
    return dy * norm**-beta - 2 * alpha * beta * input * tf.BatchMatMulV2(dy * y / norm, near)
