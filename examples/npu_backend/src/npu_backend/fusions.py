"""Rules that find the chip's large ops. An earlier rule wins, so products come last."""

from functools import partial

import tflower
from npu_backend import npu
from tflower import Const, Rewrite, Val, decomposition, either, guard, one_use, require, rule, tf


@decomposition(tf.StopGradient, keeps_gradient=False)
def drop_stop_gradient(x: Val, /) -> Val:
    return x


@decomposition(tf.BiasAdd)
def bias_as_sum(value: Val, bias: Val, data_format: str) -> Val:
    require(data_format == "NHWC", "the channels are not last")
    return value + bias


@rule(exact=False)
def fuse_adam(w: Val, m: Val, v: Val, grad: Val, lr: Val, c1: Val, c2: Val, eps: Val) -> Rewrite:
    new_m = m + (grad - m) * c1
    new_v = v + (tf.Square(grad) - v) * c2
    new_w = w - either(tf.RealDiv, tf.Div)(new_m * lr, tf.Sqrt(new_v) + eps)
    return Rewrite([new_w, new_m, new_v], to=lambda: npu.adam(w, m, v, grad, lr, c1, c2, eps))


@guard
def is_last(axis: Const, x: Val) -> bool:
    return x.rank is not None and axis.ints in ((-1,), (x.rank - 1,))


@rule(exact=False)
def fuse_layer_norm(x: Val, axis: Const, gamma: Val, beta: Val, eps: Const) -> Rewrite:
    mean = tf.Mean(x, axis, keep_dims=True)
    variance = tf.Mean(tf.SquaredDifference(x, mean), axis, keep_dims=True)
    drift = tf.Mean(x - mean, axis, keep_dims=True)  # zero, but for rounding
    scale = tf.Rsqrt(either(variance, tf.Relu(variance - tf.Square(drift))) + eps)
    gain = scale * gamma
    scaled = either((x - mean) * gain, (x - mean) * scale * gamma)
    y = either(scaled + beta, x * gain + (beta - mean * gain))
    where = [is_last(axis, x)]
    return Rewrite([y, mean, scale], to=lambda: npu.layer_norm(x, gamma, beta, eps), where=where)


@rule(exact=False)
def fuse_gelu(x: Val) -> Rewrite:
    y = x * 0.5 * either(tf.Erfc(-x * 0.5**0.5), tf.Erf(x * 0.5**0.5) + 1)
    return Rewrite(y, to=lambda: npu.gelu(x), where=[tflower.keeps_shape(x, y)])


@rule(exact=False, examples=[{"a": (2, 2, 3, 3), "b": (2, 2, 3, 3)}])
def swap_factors(a: Val, b: Val, *, ta: bool, tb: bool) -> Rewrite:
    y = tf.Transpose(tf.BatchMatMulV2(a, b, adj_x=ta, adj_y=tb), [0, 1, 3, 2])
    where = [tflower.is_float(a)]
    return Rewrite(y, to=lambda: tf.BatchMatMulV2(b, a, adj_x=not tb, adj_y=not ta), where=where)


@rule(exact=False)
def fuse_attention(q: Val, k: Val, v: Val, scale: Val, *, tq: bool, tk: bool) -> Rewrite:
    scores = tf.BatchMatMulV2(q, k, adj_x=tq, adj_y=tk)
    weights = tf.Softmax(either(scores * scale, scores))
    y = tf.BatchMatMulV2(weights, v, adj_x=False, adj_y=False)
    factor = 1 if scale is None else scale
    return Rewrite([y, weights], to=lambda: npu.attention(q, k, v, factor, tq=tq, tk=tk))


@rule(exact=False)
def to_matmul(a: Val, b: Val, *, ta: bool, tb: bool) -> Rewrite:
    plain = tf.MatMul(a, b, transpose_a=ta, transpose_b=tb)
    y = either(plain, tf.BatchMatMulV2(a, b, adj_x=ta, adj_y=tb))
    return Rewrite(y, to=lambda: npu.matmul(a, b, 0, ta=ta, tb=tb))


@rule
def bias_before_reshape(x: Val, shape: Const, bias: Val) -> Rewrite:
    y = tf.Reshape(x, shape)
    where = [tflower.has_rank(bias, 1), tflower.keeps_shape(x, bias), tflower.keeps_shape(y, bias)]
    return Rewrite(y + bias, to=lambda: tf.Reshape(x + bias, shape), where=[*where, one_use(y)])


@rule(exact=False)
def matmul_bias(a: Val, b: Val, bias: Val, *, ta: bool, tb: bool) -> Rewrite:
    y = npu.matmul(a, b, 0, ta=ta, tb=tb, act="none")
    return Rewrite(y + bias, to=lambda: npu.matmul(a, b, bias, ta=ta, tb=tb), where=[one_use(y)])


@rule(each={"act": npu.ACTIVATIONS})
def matmul_activation(act: npu.Act, a: Val, b: Val, bias: Val, *, ta: bool, tb: bool) -> Rewrite:
    matmul = partial(npu.matmul, a, b, bias, ta=ta, tb=tb)
    y = matmul(act="none")
    return Rewrite(npu.activate(y, act), to=lambda: matmul(act=act), where=[one_use(y)])
