"""Gradients of elementwise ops. For complex numbers, the derivative is conjugated."""

from __future__ import annotations

from tflower.dialect.types import COMPLEX
from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradient, Gradients, gradient, no_gradient
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import cast, conj, sum_to, zeros_like
from tflower.rewrite.values import Val

no_gradient(tf.Floor, tf.Ceil, tf.Round, tf.Rint, tf.FloorDiv, tf.TruncateDiv)
no_gradient(tf.ZerosLike, tf.OnesLike)


def _broadcast(x: Val, y: Val, dx: Val, dy: Val) -> Gradients:
    return sum_to(dx, x, y), sum_to(dy, y, x)


@gradient(tf.Add, tf.AddV2)
def add(dz: Val, x: Val, y: Val) -> Gradients:
    return _broadcast(x, y, dz, dz)


@gradient(tf.AddN, tf.AccumulateNV2)
def add_n(dy: Val, inputs: list[Val]) -> Gradient:
    return [dy] * len(inputs)


@gradient(tf.Sub)
def sub(dz: Val, x: Val, y: Val) -> Gradients:
    return sum_to(dz, x, y), -sum_to(dz, y, x)


@gradient(tf.Mul)
def mul(dz: Val, x: Val, y: Val) -> Gradients:
    return _broadcast(x, y, dz * conj(y), dz * conj(x))


@gradient(tf.MulNoNan)
def mul_no_nan(dz: Val, x: Val, y: Val) -> Gradients:
    return _broadcast(x, y, tf.MulNoNan(dz, conj(y)), tf.MulNoNan(conj(x), dz))


@gradient(tf.Div, tf.RealDiv, tf.DivNoNan)
def div(dz: Val, x: Val, y: Val, result: Val, op_name: str) -> Gradients:
    dx = (tf.DivNoNan if op_name == "DivNoNan" else tf.Div)(dz, conj(y))
    return sum_to(dx, x, y), -sum_to(dx * conj(result), y, x)


@gradient(tf.Xdivy)
def xdivy(dz: Val, x: Val, y: Val, result: Val) -> Gradients:
    dx = tf.Xdivy(cast(tf.NotEqual(x, 0) | tf.NotEqual(y, 0), x.dtype), y)  # 0 at 0 / 0
    return _broadcast(x, y, dz * conj(dx), -dz * conj(tf.Xdivy(result, y)))


@gradient(tf.Xlogy)
def xlogy(dz: Val, x: Val, y: Val) -> Gradients:
    return _broadcast(x, y, dz * conj(tf.Log(y)), dz * conj(tf.Xdivy(x, y)))


@gradient(tf.Xlog1py)
def xlog1py(dz: Val, x: Val, y: Val) -> Gradients:
    return _broadcast(x, y, dz * conj(tf.Log1p(y)), dz * conj(tf.Xdivy(x, y + 1)))


@gradient(tf.FloorMod)
def floor_mod(dz: Val, x: Val, y: Val) -> Gradients:
    return _broadcast(x, y, dz, -dz * (x // y))


@gradient(tf.Mod, tf.TruncateMod)
def truncate_mod(dz: Val, x: Val, y: Val, result: Val) -> Gradients:
    return _broadcast(x, y, dz, -dz * tf.Round((x - result) / y))


@gradient(tf.Pow)
def power(dz: Val, x: Val, y: Val, result: Val) -> Gradients:
    # Where the base has no logarithm, the exponent gets 0.
    has_log = tf.NotEqual(x, 0) if x.dtype in COMPLEX else x > 0
    log = tf.Log(tf.SelectV2(has_log, x, 1))
    return _broadcast(x, y, dz * conj(y * x ** (y - 1)), dz * conj(result * log))


@gradient(tf.SquaredDifference)
def squared_difference(dz: Val, x: Val, y: Val) -> Gradients:
    if x.dtype in COMPLEX:  # the result is the squared magnitude, and has no imaginary part
        dz = (dz + tf.Conj(dz)) * 0.5
    dx = dz * 2 * (x - y)
    return sum_to(dx, x, y), -sum_to(dx, y, x)


@gradient(tf.Maximum, tf.Minimum)
def extreme(dz: Val, x: Val, y: Val, op_name: str) -> Gradients:
    is_x = x >= y if op_name == "Maximum" else x <= y
    return _broadcast(x, y, tf.SelectV2(is_x, dz, 0), tf.SelectV2(is_x, 0, dz))


@gradient(tf.ClipByValue)
def clip(dy: Val, t: Val, clip_value_min: Val, clip_value_max: Val) -> Gradients:
    require(t.dtype not in COMPLEX, "complex numbers have no order")
    below = tf.Minimum(t, clip_value_max) < clip_value_min  # if the bounds cross, the lower wins
    above = (t > clip_value_max) & ~below
    return (
        tf.SelectV2(below | above, 0, dy),
        sum_to(tf.SelectV2(below, dy, 0), clip_value_min),
        sum_to(tf.SelectV2(above, dy, 0), clip_value_max),
    )


@gradient(tf.Select)
def select(dy: Val, condition: Val) -> Gradients:
    zeros = zeros_like(dy)
    return tf.Select(condition, dy, zeros), tf.Select(condition, zeros, dy)


@gradient(tf.SelectV2)
def select_v2(dy: Val, condition: Val, t: Val, e: Val) -> Gradients:
    dt, de = tf.SelectV2(condition, dy, 0), tf.SelectV2(condition, 0, dy)
    return sum_to(dt, t, condition, e), sum_to(de, e, condition, t)


@gradient(tf.Atan2)
def atan2(dz: Val, y: Val, x: Val) -> Gradients:
    scaled = dz / (tf.Square(x) + tf.Square(y))
    return _broadcast(y, x, x * scaled, -y * scaled)


@gradient(tf.Cast)
def convert(dy: Val, x: Val) -> Val:
    return cast(dy, x.dtype)


@gradient(tf.Neg)
def neg(dy: Val) -> Val:
    return -dy


@gradient(tf.Abs)
def absolute(dy: Val, x: Val) -> Val:
    return dy * tf.Sign(x)


@gradient(tf.Sign)
def sign(dy: Val, y: Val, x: Val) -> Gradient:
    if x.dtype not in COMPLEX:
        return None
    return tf.DivNoNan(dy - tf.Square(y) * tf.Conj(dy), 2 * x * tf.Conj(y))


@gradient(tf.Square)
def square(dy: Val, x: Val) -> Val:
    return dy * (conj(x) * 2)


@gradient(tf.Sqrt)
def sqrt(dy: Val, y: Val) -> Val:
    return tf.SqrtGrad(y, dy)


@gradient(tf.SqrtGrad)
def sqrt_grad(dz: Val, y: Val, result: Val) -> Gradients:
    return -conj(dz) * result / conj(y), 0.5 * dz / y


@gradient(tf.Rsqrt)
def rsqrt(dy: Val, y: Val) -> Val:
    return tf.RsqrtGrad(y, dy)


@gradient(tf.RsqrtGrad)
def rsqrt_grad(dz: Val, y: Val, dy: Val) -> Gradients:
    return -1.5 * conj(dz * tf.Square(y)) * dy, tf.RsqrtGrad(conj(y), dz)


@gradient(tf.Reciprocal, tf.Inv)
def reciprocal(dy: Val, y: Val) -> Val:
    return tf.ReciprocalGrad(y, dy)


@gradient(tf.ReciprocalGrad, tf.InvGrad)
def reciprocal_grad(dz: Val, y: Val, dy: Val) -> Gradients:
    return -2 * conj(dz * y) * dy, tf.ReciprocalGrad(conj(y), dz)


@gradient(tf.Exp)
def exp(dy: Val, y: Val) -> Val:
    return dy * conj(y)


@gradient(tf.Expm1)
def expm1(dy: Val, x: Val) -> Val:
    return dy * conj(tf.Exp(x))


@gradient(tf.Log)
def log(dy: Val, x: Val) -> Val:
    return dy / conj(x)


@gradient(tf.Log1p)
def log1p(dy: Val, x: Val) -> Val:
    return dy / conj(1 + x)


@gradient(tf.Tanh)
def tanh(dy: Val, y: Val) -> Val:
    return tf.TanhGrad(conj(y), dy)


@gradient(tf.TanhGrad)
def tanh_grad(dz: Val, y: Val, dy: Val) -> Gradients:
    return dz * conj(-2 * dy * y), tf.TanhGrad(conj(y), dz)


@gradient(tf.Sigmoid)
def sigmoid(dy: Val, y: Val) -> Val:
    return tf.SigmoidGrad(conj(y), dy)


@gradient(tf.SigmoidGrad)
def sigmoid_grad(dz: Val, y: Val, dy: Val) -> Gradients:
    return dz * conj(dy * (1 - 2 * y)), tf.SigmoidGrad(conj(y), dz)


@gradient(tf.Sin)
def sin(dy: Val, x: Val) -> Val:
    return dy * conj(tf.Cos(x))


@gradient(tf.Cos)
def cos(dy: Val, x: Val) -> Val:
    return -dy * conj(tf.Sin(x))


@gradient(tf.Tan)
def tan(dy: Val, y: Val) -> Val:
    return dy * conj(1 + tf.Square(y))


@gradient(tf.Sinh)
def sinh(dy: Val, x: Val) -> Val:
    return dy * conj(tf.Cosh(x))


@gradient(tf.Cosh)
def cosh(dy: Val, x: Val) -> Val:
    return dy * conj(tf.Sinh(x))


@gradient(tf.Asin)
def asin(dy: Val, x: Val) -> Val:
    return dy * tf.Rsqrt(1 - tf.Square(conj(x)))


@gradient(tf.Acos)
def acos(dy: Val, x: Val) -> Val:
    return -asin(dy, x)


@gradient(tf.Atan)
def atan(dy: Val, x: Val) -> Val:
    return dy / conj(1 + tf.Square(x))


@gradient(tf.Asinh)
def asinh(dy: Val, y: Val) -> Val:
    return dy / conj(tf.Cosh(y))


@gradient(tf.Acosh)
def acosh(dy: Val, y: Val) -> Val:
    return dy / conj(tf.Sinh(y))


@gradient(tf.Atanh)
def atanh(dy: Val, x: Val) -> Val:
    return dy / conj(1 - tf.Square(x))


def _complex(real: Val, imag: Val) -> Val:
    return tf.Complex(real, imag, Tout=f"complex<{real.dtype}>")


@gradient(tf.Complex)
def make_complex(dy: Val, real: Val, imag: Val) -> Gradients:
    return _broadcast(real, imag, tf.Real(dy, Tout=real.dtype), tf.Imag(dy, Tout=real.dtype))


@gradient(tf.Real)
def real_part(dy: Val) -> Val:
    return _complex(dy, zeros_like(dy))


@gradient(tf.Imag)
def imaginary_part(dy: Val) -> Val:
    return _complex(zeros_like(dy), dy)


@gradient(tf.Conj)
def conjugate(dy: Val) -> Val:
    return tf.Conj(dy)


@gradient(tf.ComplexAbs)
def complex_abs(dy: Val, y: Val, x: Val) -> Val:
    return real_part(tf.DivNoNan(dy, y)) * x


@gradient(tf.Angle)
def angle(dy: Val, input: Val) -> Val:
    return imaginary_part(dy) / tf.Conj(input)


@gradient(tf.NextAfter)
def next_after(dy: Val, x1: Val, x2: Val) -> Gradients:
    return sum_to(dy, x1, x2), None
