"""Rules that take images from NHWC to NCHW, and fuse a convolution with what follows it."""

from functools import partial

import tflower
from npu_backend import npu
from npu_backend.npu import ACTIVATIONS, Act, Ints, activate
from tflower import Rewrite, Val, decomposition, either, one_use, require, rule, tf

to_nchw = partial(tf.Transpose, perm=[0, 3, 1, 2])
to_nhwc = partial(tf.Transpose, perm=[0, 2, 3, 1])


@rule(exact=False)
def batch_norm(x: Val, gamma: Val, beta: Val, mean: Val, variance: Val, *, eps: float) -> Rewrite:
    norm = partial(tf.FusedBatchNormV3, epsilon=eps, is_training=False, data_format="NHWC")

    def affine() -> Val:
        require(x.dtype == gamma.dtype, "it mixes precisions")
        return (x - mean) * (tf.Rsqrt(variance + eps) * gamma) + beta

    return Rewrite(norm(x, gamma, beta, mean, variance)[0], to=affine)


@decomposition(tf.Conv2D, exact=False)
def to_conv(x: Val, w: Val, /, strides: Ints, padding: str, dilations: Ints, data_format: str):
    require(data_format == "NHWC" and max(dilations) == 1, "it is dilated, or is not NHWC")
    return to_nhwc(npu.conv(to_nchw(x), w, 1, 0, step=strides[1:3], pad=padding, act="none"))


@decomposition(tf.MaxPool, tf.AvgPool, exact=False)
def to_pool(x: Val, /, op_name: str, ksize: Ints, strides: Ints, padding: str, data_format: str):
    require(data_format == "NHWC" and ksize[3] == 1, "it pools channels, or is not NHWC")
    y = npu.pool(to_nchw(x), fn=op_name, size=ksize[1:3], step=strides[1:3], pad=padding)
    return to_nhwc(y)


@rule
def cancel_transposes(x: Val) -> Rewrite:
    return Rewrite(to_nchw(to_nhwc(x)), to=lambda: x)


@rule(each={"act": ACTIVATIONS})
def activate_in_nchw(act: Act, x: Val) -> Rewrite:
    return Rewrite(activate(to_nhwc(x), act), to=lambda: to_nhwc(activate(x, act)))


@rule
def add_in_nchw(x: Val, y: Val) -> Rewrite:
    return Rewrite(to_nhwc(x) + to_nhwc(y), to=lambda: to_nhwc(x + y))


@rule(exact=False)
def conv_affine(x: Val, w: Val, scale: Val, bias: Val, c: Val, *, step: Ints, pad: str) -> Rewrite:
    conv = partial(npu.conv, x, w, step=step, pad=pad, act="none")
    y, op = to_nhwc(conv(scale, bias)), either(tf.Mul, tf.AddV2, tf.Sub)

    def fused() -> Val:
        return to_nhwc(conv(scale * c, bias * c) if op is tf.Mul else conv(scale, op(bias, c)))

    per_channel = [tflower.has_rank(c, 0) | tflower.has_rank(c, 1), tflower.keeps_shape(y, c)]
    return Rewrite(op(y, c), to=fused, where=[one_use(y), *per_channel])


@rule(each={"act": ACTIVATIONS})
def conv_act(act: Act, x: Val, w: Val, scale: Val, bias: Val, *, step: Ints, pad: str) -> Rewrite:
    conv = partial(npu.conv, x, w, scale, bias, step=step, pad=pad)
    y = conv(act="none")
    return Rewrite(activate(y, act), to=lambda: conv(act=act), where=[one_use(y)])
