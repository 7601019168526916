"""Rules that take images from NHWC to NCHW, and fuse a convolution with what follows it."""

from functools import partial

from npu_backend import npu
from npu_backend.npu import ACTIVATIONS, Ints, activate
from tflower import Rewrite, Val, decomposition, guard, one_use, require, rule, tf

to_nchw = partial(tf.Transpose, perm=[0, 3, 1, 2])
to_nhwc = partial(tf.Transpose, perm=[0, 2, 3, 1])


@decomposition(tf.Conv2D, exact=False)
def to_conv(
    x: Val, w: Val, /, strides: Ints, padding: str, dilations: Ints, data_format: str
) -> Val:
    require(data_format == "NHWC" and max(dilations) == 1, "it is dilated, or not NHWC")
    return to_nhwc(npu.conv(to_nchw(x), w, 1, 0, step=strides[1:3], pad=padding, act="none"))


@decomposition(tf.MaxPool)
def to_max_pool(x: Val, /, ksize: Ints, strides: Ints, padding: str, data_format: str) -> Val:
    require(data_format == "NHWC" and ksize[3] == 1, "it pools channels, or is not NHWC")
    return to_nhwc(npu.max_pool(to_nchw(x), size=ksize[1:3], step=strides[1:3], pad=padding))


@rule
def cancel_transposes(x: Val) -> Rewrite:
    return Rewrite(to_nchw(to_nhwc(x)), to=lambda: x)


@rule(each={"act": ACTIVATIONS})
def activate_in_nchw(act: str, x: Val) -> Rewrite:
    return Rewrite(activate(to_nhwc(x), act), to=lambda: to_nhwc(activate(x, act)))


@rule
def add_in_nchw(x: Val, y: Val) -> Rewrite:
    return Rewrite(to_nhwc(x) + to_nhwc(y), to=lambda: to_nhwc(x + y))


@guard
def is_per_channel(c: Val, y: Val) -> bool:
    return c.shape == () or (y.shape is not None and c.shape == y.shape[-1:] != (None,))


@rule(exact=False, each={"op": [tf.Mul, tf.AddV2]})
def conv_batch_norm(
    op, x: Val, w: Val, scale: Val, bias: Val, c: Val, *, step: Ints, pad: str
) -> Rewrite:
    conv = partial(npu.conv, x, w, step=step, pad=pad, act="none")
    y = to_nhwc(conv(scale, bias))
    where = [one_use(y), is_per_channel(c, y)]
    return Rewrite(
        op(y, c), lambda: to_nhwc(conv(scale * c if op is tf.Mul else scale, op(bias, c))), where
    )


@rule(each={"act": ACTIVATIONS})
def conv_activation(
    act: str, x: Val, w: Val, scale: Val, bias: Val, *, step: Ints, pad: str
) -> Rewrite:
    conv = partial(npu.conv, x, w, scale, bias, step=step, pad=pad)
    y = conv(act="none")
    return Rewrite(activate(y, act), to=lambda: conv(act=act), where=[one_use(y)])
