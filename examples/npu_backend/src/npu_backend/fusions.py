"""Rules that find the chip's large ops. An earlier rule wins, so the largest come first."""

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
def fuse_adam(w: Val, m: Val, v: Val, g: Val, lr: Val, c1: Val, c2: Val, eps: Val) -> Rewrite:
    new_m = m + (g - m) * c1
    new_v = v + (tf.Square(g) - v) * c2
    new_w = w - tf.RealDiv(new_m * lr, tf.Sqrt(new_v) + eps)
    return Rewrite([new_w, new_m, new_v], to=lambda: npu.adam(w, m, v, g, lr, c1, c2, eps))


@guard
def is_last_axis(axis: Const, x: Val) -> bool:
    return x.rank is not None and axis.ints in ((-1,), (x.rank - 1,))


@rule(exact=False)
def fuse_layer_norm(x: Val, axis: Const, gamma: Val, beta: Val, epsilon: Const) -> Rewrite:
    mean = tf.Mean(x, axis, keep_dims=True)
    spread = tf.Mean(tf.SquaredDifference(x, mean), axis, keep_dims=True)
    drift = tf.Mean(x - mean, axis, keep_dims=True)  # zero, but for rounding
    scale = tf.Rsqrt(either(spread, tf.Relu(spread - tf.Square(drift))) + epsilon)
    gain = scale * gamma
    y = either(
        (x - mean) * gain + beta, (x - mean) * scale * gamma + beta, x * gain + (beta - mean * gain)
    )
    where = [is_last_axis(axis, x)]
    return Rewrite([y, mean, scale], lambda: npu.layer_norm(x, gamma, beta, epsilon), where)


@rule(exact=False)
def fuse_gelu(x: Val) -> Rewrite:
    twice_cdf = either(tf.Erfc(-x * 0.5**0.5), tf.Erf(x * 0.5**0.5) + 1)
    return Rewrite(x * 0.5 * twice_cdf, to=lambda: npu.gelu(x))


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
    product = either(plain, tf.BatchMatMulV2(a, b, adj_x=ta, adj_y=tb))
    return Rewrite(product, to=lambda: npu.matmul(a, b, 0, ta=ta, tb=tb))


@rule(exact=False)
def matmul_bias(a: Val, b: Val, bias: Val, *, ta: bool, tb: bool) -> Rewrite:
    y = npu.matmul(a, b, 0, ta=ta, tb=tb, act="none")
    return Rewrite(y + bias, lambda: npu.matmul(a, b, bias, ta=ta, tb=tb), [one_use(y)])


@rule(each={"act": npu.ACTIVATIONS})
def matmul_activation(act: str, a: Val, b: Val, bias: Val, *, ta: bool, tb: bool) -> Rewrite:
    y = npu.matmul(a, b, bias, ta=ta, tb=tb, act="none")
    return Rewrite(
        npu.activate(y, act), lambda: npu.matmul(a, b, bias, ta=ta, tb=tb, act=act), [one_use(y)]
    )
