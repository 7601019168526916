"""The chip's ops. Each formula gives its op's types, verifier, values and gradient."""

from typing import Literal, get_args

from tflower import Dialect, Val, is_float, is_static, keeps_shape, require, tf

dialect = Dialect("npu")
Act = Literal["none", "Relu", "Relu6", "Tanh", "Sigmoid"]
ACTIVATIONS = get_args(Act)[1:]
Ints = tuple[int, ...]
Three = tuple[Val, Val, Val]
IMAGE = {"x": (1, 2, 4, 4), "step": [1, 2], "pad": "SAME"}


def activate(x: Val, act: Act) -> Val:
    return x if act == "none" else getattr(tf, act)(x)


@dialect.op(examples=[{"a": (2, 3, 3), "b": (3, 3), "bias": (3,)}])
def matmul(a: Val, b: Val, bias: Val, *, ta: bool, tb: bool, act: Act = "none") -> Val:
    require(is_float(a))
    product = tf.BatchMatMulV2(a, b, adj_x=ta, adj_y=tb)
    require(keeps_shape(product, bias))
    return activate(product + bias, act)


@dialect.op(examples=[IMAGE | {"w": (2, 2, 2, 3), "scale": (3,), "bias": (3,)}])
def conv(x: Val, w: Val, scale: Val, bias: Val, *, step: Ints, pad: str, act: Act) -> Val:
    y = tf.Conv2D(x, w, strides=[1, 1, *step], padding=pad, data_format="NCHW")
    return activate(y * tf.Reshape(scale, [-1, 1, 1]) + tf.Reshape(bias, [-1, 1, 1]), act)


@dialect.op(examples=[IMAGE | {"size": [2, 2]}])
def pool(x: Val, *, fn: Literal["MaxPool", "AvgPool"], size: Ints, step: Ints, pad: str) -> Val:
    window = {"ksize": [1, 1, *size], "strides": [1, 1, *step], "padding": pad}
    return getattr(tf, fn)(x, **window, data_format="NCHW")


@dialect.op
def layer_norm(x: Val, gamma: Val, beta: Val, eps: Val) -> Three:
    require(is_float(x))
    mean = tf.Mean(x, -1, keep_dims=True)
    scale = tf.Rsqrt(tf.Mean(tf.Square(x - mean), -1, keep_dims=True) + eps)
    return (x - mean) * (scale * gamma) + beta, mean, scale


@dialect.op
def gelu(x: Val) -> Val:
    return x * 0.5 * tf.Erfc(-x * 0.5**0.5)


@dialect.op(examples=[{"q": (2, 3, 3), "k": (2, 3, 3), "v": (2, 3, 2), "scale": ()}])
def attention(q: Val, k: Val, v: Val, scale: Val, *, tq: bool, tk: bool) -> tuple[Val, Val]:
    weights = tf.Softmax(tf.BatchMatMulV2(q, k, adj_x=tq, adj_y=tk) * scale)
    return tf.BatchMatMulV2(weights, v), weights


@dialect.op
def adam(w: Val, m: Val, v: Val, grad: Val, lr: Val, c1: Val, c2: Val, eps: Val) -> Three:
    m = m + (grad - m) * c1
    v = v + (tf.Square(grad) - v) * c2
    return w - m * lr / (tf.Sqrt(v) + eps), m, v


@dialect.op(examples=[{"xs": [(2, 3), (3,)], "fn": "Mul"}])
def map_(xs: list[Val], *, fn: str) -> Val:
    require(all(is_static(x) for x in xs), "it needs static shapes")
    return getattr(tf, fn)(*xs)


@dialect.op(examples=[{"x": (2, 3), "axes": [1], "fn": "Sum"}])
def reduce(x: Val, *, fn: Literal["Sum", "Mean", "Max", "ArgMax"], axes: Ints) -> Val:
    return getattr(tf, fn)(x, axes[0] if fn == "ArgMax" else axes)


@dialect.op(examples=[{"x": (2, 3), "by": [1, 0], "fn": "Transpose"}])
def move(x: Val, *, fn: Literal["Reshape", "Transpose", "Tile"], by: Ints) -> Val:
    return getattr(tf, fn)(x, by)


@dialect.op(examples=[{"x": (2, 3), "to": "f64", "bits": False}])
def cast(x: Val, *, to: str, bits: bool = False) -> Val:
    return tf.Bitcast(x, type=to) if bits else tf.Cast(x, DstT=to)
