"""Algebra: signs, divisions, logarithms, clamps and sums."""

from __future__ import annotations

import math

from xdsl.ir import SSAValue

from tflower.dialect import ir
from tflower.dialect.ops import attr_value, constant_of
from tflower.dialect.types import FLOATS, NUMBERS
from tflower.rewrite import tf
from tflower.rewrite.guards import (
    guard,
    is_complex,
    is_filled_with,
    is_float,
    is_static,
    keeps_shape,
    require,
)
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.tensors import TfOp
from tflower.rewrite.values import Const, Val
from tflower.rules.canonical.uses import last_digit_decides_nothing, shows_sign_of_zero

# The powers of two between which a number and its reciprocal both keep all of their digits.
_SAFE_EXPONENT = {"f16": 14, "bf16": 126, "f32": 126, "f64": 1022}
_MAX_DIVISORS = 1 << 20


@guard
def is_one_number(c: Const) -> bool:
    return c.constant is not None and c.constant.spec.shape == ()


@guard
def has_dtype(x: Val, *dtypes: str) -> bool:
    return x.dtype in dtypes


def _magnitudes(value: SSAValue) -> tuple[float, float] | None:
    """The least and the greatest of a constant that is a splat, or not too large to look at."""
    from tflower.kernels.tensors import to_array

    dense = constant_of(value)
    if dense is not None and dense.is_splat:
        magnitude = abs(dense.stored_elements()[0])
        return magnitude, magnitude
    if dense is None or not 0 < (dense.spec.size or 0) <= _MAX_DIVISORS:
        return None
    magnitudes = abs(to_array(dense))
    return float(magnitudes.min()), float(magnitudes.max())


@guard
def has_no_zero(c: Const) -> bool:
    bounds = c.ask(_magnitudes)
    return bounds is not None and bounds[0] > 0


@guard
def has_safe_reciprocal(c: Const) -> bool:
    bounds, limit = c.ask(_magnitudes), 2.0 ** _SAFE_EXPONENT[c.dtype]
    return bounds is not None and 1 / limit <= bounds[0] and bounds[1] <= limit


@guard
def is_power_of_two(c: Const) -> bool:
    bounds = c.ask(_magnitudes)
    return bounds is not None and bounds[0] == bounds[1] and math.frexp(bounds[0])[0] == 0.5


def is_on_gpu(value: SSAValue) -> bool:
    op = ir.producer(value)
    return op is not None and "GPU:" in attr_value(op, "device", "").upper()


@guard
def has_relu_kernel(result: Val) -> bool:
    return result.dtype != "i32" or not result.ask(is_on_gpu)


@rule
def add_of_negation(x: Val, y: Val) -> Rewrite:
    return Rewrite(-x + y, to=lambda: y - x)


@rule
def subtract_negation(x: Val, y: Val) -> Rewrite:
    return Rewrite(x - -y, to=lambda: x + y)


@rule
def square_of_difference(x: Val, y: Val) -> Rewrite:
    """Of complex numbers, SquaredDifference gives the squared magnitude."""
    return Rewrite(
        tf.Square(x - y),
        to=lambda: tf.SquaredDifference(x, y),
        where=[has_dtype(x, *sorted(FLOATS), "i32", "i64")],
    )


@rule(exact=False, each={"op": [tf.Div, tf.RealDiv]})
def divide_by_root(op: TfOp, x: Val, y: Val) -> Rewrite:
    """TensorFlow's complex Rsqrt is infinite at tiny numbers whose root is not zero."""
    quotient = op(x, tf.Sqrt(y))
    where = [is_float(x), last_digit_decides_nothing(quotient)]
    return Rewrite(quotient, to=lambda: x * tf.Rsqrt(y), where=where)


@rule(exact=False)
def xdivy_by_root(x: Val, y: Val) -> Rewrite:
    quotient = tf.Xdivy(x, tf.Sqrt(y))
    where = [is_float(x), last_digit_decides_nothing(quotient)]
    return Rewrite(quotient, to=lambda: tf.MulNoNan(tf.Rsqrt(y), x), where=where)


@rule(exact=False)
def divide_by_constant(x: Val, c: Const) -> Rewrite:
    """47 times the reciprocal of 47 is below 1."""
    quotient = tf.RealDiv(x, c)
    is_harmless = is_power_of_two(c) | last_digit_decides_nothing(quotient)
    return Rewrite(
        quotient,
        to=lambda: x * tf.Reciprocal(c),
        where=[is_float(c), has_safe_reciprocal(c), is_harmless],
    )


@rule(each={"op": [tf.MulNoNan, tf.DivNoNan], "plain": [tf.Mul, tf.Div]})
def no_nan_without_zero(op: TfOp, plain: TfOp, x: Val, c: Const) -> Rewrite:
    return Rewrite(op(x, c), to=lambda: plain(x, c), where=[is_float(c), has_no_zero(c)])


@rule(exact=False, each={"op": [tf.MulNoNan, tf.DivNoNan], "plain": [tf.Mul, tf.Div]})
def complex_no_nan_without_zero(op: TfOp, plain: TfOp, x: Val, c: Const) -> Rewrite:
    return Rewrite(op(x, c), to=lambda: plain(x, c), where=[is_complex(c), has_no_zero(c)])


@rule(exact=False)
def log_of_softmax(x: Val) -> Rewrite:
    return Rewrite(tf.Log(tf.Softmax(x)), to=lambda: tf.LogSoftmax(x))


@rule(exact=False)
def log_of_one_plus(x: Val, one: Const) -> Rewrite:
    return Rewrite(
        tf.Log(x + one),
        to=lambda: tf.Log1p(x),
        where=[is_float(x), is_filled_with(one, 1), is_one_number(one), keeps_shape(x, one)],
    )


@rule(exact=False)
def maximum_with_zero(x: Val, zero: Const) -> Rewrite:
    """Inexact in the sign of zero, and in the gradient there."""
    result = tf.Maximum(x, zero)
    where = [is_filled_with(zero, 0), keeps_shape(x, zero), has_relu_kernel(result)]
    return Rewrite(
        result,
        to=lambda: tf.Relu(x),
        where=[*where, ~is_float(x) | ~shows_sign_of_zero(result)],
    )


@rule(exact=False)
def relu_of_minimum_with_six(x: Val, six: Const) -> Rewrite:
    """Inexact in the gradient at 6."""
    return Rewrite(
        tf.Relu(tf.Minimum(x, six)),
        to=lambda: tf.Relu6(x),
        where=[is_filled_with(six, 6), keeps_shape(x, six)],
    )


@rule
def sum_of_one_term(x: Val) -> Rewrite:
    return Rewrite(tf.AddN([x]), to=lambda: x)


@rule(exact=False)
def sum_of_one_term_and_zeros(inputs: list[Val]) -> Rewrite:
    total = tf.AddN(inputs)

    def only_term() -> Val:
        require(total.dtype in NUMBERS, "the terms are not numbers")
        terms = [x for x in inputs if not is_filled_with(x, 0)] or inputs[:1]
        require(len(terms) == 1, "several terms may be other than zero")
        require(is_static(terms[0]))
        require(~shows_sign_of_zero(total))
        return terms[0]

    return Rewrite(total, to=only_term)
