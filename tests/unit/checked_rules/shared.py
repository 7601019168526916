"""Guards and composites for the wrong and the right rules."""

from tflower import Val, composite, guard, require, tf


@guard
def is_f32(x: Val):
    return x.dtype == "f32"


def only(x: Val, dtype: str):
    require(x.dtype == dtype, f"it is not {dtype}")


def through(x: Val, dtype: str):
    return tf.Cast(tf.Cast(x, DstT=dtype), DstT=x.dtype)


def plain_matrices(a: Val, b: Val, transpose_a: bool, transpose_b: bool):
    require(not transpose_a and not transpose_b, "an operand is transposed")
    require(a.spec.static_shape and b.spec.static_shape, "a size is unknown")
    only(a, "f32")


def tanh_gelu(x: Val, scale: float):
    return 0.5 * x * (1 + tf.Tanh(scale * (x + 0.044715 * x * x * x)))


@composite("CheckedGelu")
def gelu(x: Val) -> Val:
    return tanh_gelu(x, 0.7978845608028654)


@composite("CheckedScale")
def scale(x: Val, *, factor: float = 2.0, negate: bool = False) -> Val:
    return x * (-factor if negate else factor)


@composite("CheckedDense", examples=[{"x": (2, 5), "w": (5, 7), "bias": (7,)}])
def dense(x: Val, w: Val, bias: Val) -> Val:
    return tf.BiasAdd(tf.MatMul(x, w), bias)
