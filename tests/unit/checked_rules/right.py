"""Each of these changes only rounding, or no more than it says."""

import math

from tflower import (
    Const,
    Rewrite,
    Val,
    decomposition,
    is_filled_with,
    is_float,
    is_static,
    keeps_shape,
    require,
    rule,
    tf,
)

from .shared import dense, gelu, only, plain_matrices, scale, through

# Regrouping


@rule(exact=False)
def regroups_a_sum(x: Val, y: Val, z: Val):
    return Rewrite(x + y + z, to=lambda: x + (y + z))


@rule(exact=False)
def regroups_a_product(x: Val, y: Val, z: Val):
    return Rewrite(x * y * z, to=lambda: x * (y * z))


@rule(exact=False)
def merges_divisors(x: Val, y: Val, z: Val):
    return Rewrite(x / y / z, to=lambda: x / (y * z), where=[is_float(x)])


@rule(exact=False)
def factors_out(x: Val, y: Val, z: Val):
    return Rewrite(x * y + x * z, to=lambda: x * (y + z))


@rule(exact=False)
def cancels_a_term(x: Val, y: Val):
    return Rewrite(x + y - y, to=lambda: x, where=[keeps_shape(x, y)])


@rule(exact=False)
def multiplies_by_reciprocal(x: Val, c: Const):
    return Rewrite(x / c, to=lambda: x * (1 / c), where=[is_float(x)])


@rule(exact=False)
def regroups_matrices(a: Val, b: Val, c: Val):
    plain = {"transpose_a": False, "transpose_b": False}
    product = tf.MatMul(tf.MatMul(a, b, **plain), c, **plain)
    return Rewrite(product, to=lambda: tf.MatMul(a, tf.MatMul(b, c)))


@decomposition(tf.Mean, exact=False)
def mean_by_sum(input: Val, reduction_indices: Val, keep_dims: bool):
    require(is_float(input) and is_static(input) and reduction_indices.ints, "it is not plain")
    count = math.prod(input.shape[axis] for axis in reduction_indices.ints)
    return tf.Sum(input, reduction_indices, keep_dims=keep_dims) / count


@decomposition(tf.L2Loss, exact=False)
def half_sum_of_squares(t: Val):
    return tf.Sum(tf.Reshape(t * t, [-1]), [0]) * 0.5


@decomposition(tf.MatMul, exact=False)
def splits_k(a: Val, b: Val, transpose_a: bool, transpose_b: bool):
    plain_matrices(a, b, transpose_a, transpose_b)
    require(a.shape[1] > 0 and a.shape[1] % 128 == 0, "K is not a multiple of 128")
    halves = zip(tf.Split(1, a, num_split=2), tf.Split(0, b, num_split=2), strict=True)
    return tf.AddN([tf.MatMul(x, y) for x, y in halves])


@decomposition(tf.MatMul, exact=False)
def sums_f16_products(a: Val, b: Val, transpose_a: bool, transpose_b: bool):
    require(not transpose_a and not transpose_b, "an operand is transposed")
    only(a, "f16")
    return tf.Sum(tf.ExpandDims(a, 2) * b, [1])


@decomposition(tf.BiasAddGrad, exact=False)
def sums_in_tiles(out_backprop: Val):
    require(out_backprop.rank == 2 and out_backprop.shape[0], "it is not a matrix")
    rows = out_backprop.shape[0]
    tiles = [tf.Slice(out_backprop, [i, 0], [min(16, rows - i), -1]) for i in range(0, rows, 16)]
    return tf.AddN([tf.Sum(tile, [0]) for tile in tiles])


@rule(exact=False)
def times_a_rare_number(x: Val, c: Const):
    where = [is_float(x), is_filled_with(c, 13), keeps_shape(x, c)]
    return Rewrite(x * c, to=lambda: x * 12 + x, where=where)


# Other formulas


@decomposition(tf.Sigmoid, exact=False)
def sigmoid_by_tanh(x: Val):
    require(is_float(x))
    return 0.5 * tf.Tanh(0.5 * x) + 0.5


@decomposition(tf.Sigmoid, exact=False)
def sigmoid_by_exp(x: Val):
    require(is_float(x))
    return 1 / (1 + tf.Exp(-x))


@decomposition(tf.Tanh, exact=False)
def tanh_by_sigmoid(x: Val):
    require(is_float(x))
    return 2 * tf.Sigmoid(2 * x) - 1


@rule(exact=False)
def gate_by_tanh(x: Val, y: Val):
    gated = y * tf.Sigmoid(x)
    return Rewrite(gated, to=lambda: y * (0.5 * tf.Tanh(0.5 * x) + 0.5), where=[is_float(x)])


@decomposition(tf.Elu, exact=False)
def elu_by_exp(features: Val):
    return tf.SelectV2(features > 0, features, tf.Exp(features) - 1)


@decomposition(tf.Erfc, exact=False)
def erfc_by_erf(x: Val):
    return 1 - tf.Erf(x)


@decomposition(tf.Sin, exact=False)
def sine_by_cosine(x: Val):
    require(is_float(x))
    return tf.Cos(x - math.pi / 2)


@decomposition(tf.Tan, exact=False)
def tangent_by_quotient(x: Val):
    require(is_float(x))
    return tf.Sin(x) / tf.Cos(x)


@decomposition(tf.Rsqrt, exact=False)
def rsqrt_by_division(x: Val):
    return 1 / tf.Sqrt(x)


@decomposition(tf.Exp, exact=False)
def exp_by_power_of_two(x: Val):
    require(is_float(x))
    return tf.Pow(2, x * math.log2(math.e))


@decomposition(tf.Softsign, exact=False)
def softsign_by_division(features: Val):
    return features / (1 + tf.Abs(features))


@decomposition(tf.Tanh, exact=False)
def tanh_in_a_wider_type(x: Val):
    only(x, "f16")
    return tf.Cast(tf.Tanh(tf.Cast(x, DstT="f32")), DstT="f16")


@decomposition(tf.Softplus, exact=False)
def stable_softplus(features: Val):
    return tf.Relu(features) + tf.Log(1 + tf.Exp(-tf.Abs(features)))


@decomposition(tf.LogSoftmax, exact=False)
def minus_log_sum_exp(logits: Val):
    peak = tf.Max(logits, [-1], keep_dims=True)
    return logits - (peak + tf.Log(tf.Sum(tf.Exp(logits - peak), [-1], keep_dims=True)))


@decomposition(tf.Softmax, exact=False)
def softmax_by_log_softmax(logits: Val):
    return tf.Exp(tf.LogSoftmax(logits))


@rule(exact=False)
def log_sigmoid(x: Val):
    return Rewrite(tf.Log(tf.Sigmoid(x)), to=lambda: -tf.Softplus(-x), where=[is_float(x)])


@rule(exact=False)
def to_softplus(x: Val, one: Const):
    where = [is_float(x), is_filled_with(one, 1), keeps_shape(x, one)]
    return Rewrite(tf.Log(tf.Exp(x) + one), to=lambda: tf.Softplus(x), where=where)


@rule(exact=False)
def merges_exponentials(x: Val, y: Val):
    return Rewrite(tf.Exp(x) / tf.Exp(y), to=lambda: tf.Exp(x - y), where=[is_float(x)])


@rule(exact=False)
def abs_for_root_of_square(x: Val):
    return Rewrite(tf.Sqrt(tf.Square(x)), to=lambda: tf.Abs(x), where=[is_float(x)])


@rule(exact=False)
def drops_log_of_exp(x: Val):
    return Rewrite(tf.Log(tf.Exp(x)), to=lambda: x, where=[is_float(x)])


# Composites


@decomposition(gelu, exact=False)
def gelu_by_sigmoid(x: Val):
    return x * tf.Sigmoid(x * (1.5957691216057308 + 0.07135481627260025 * x * x))


@rule(exact=False)
def absorbs_a_sign(x: Val, *, factor: float, negate: bool):
    scaled = scale(-x, factor=factor, negate=negate)
    return Rewrite(scaled, to=lambda: scale(x, factor=factor, negate=not negate))


@rule(exact=False)
def negates_a_layer(x: Val, w: Val, bias: Val):
    return Rewrite(-dense(x, w, bias), to=lambda: dense(-x, w, -bias))


# Tolerances


@decomposition(tf.Erf, exact=False, tolerance=1e-3)
def erf_by_tanh(x: Val):
    return tf.Tanh(x * (1.128379 + 0.100911 * x * x))


@decomposition(tf.MatMul, exact=False, tolerance=1e-2)
def product_in_bf16(a: Val, b: Val, attrs: dict):
    only(a, "f32")
    narrow = tf.MatMul(tf.Cast(a, DstT="bf16"), tf.Cast(b, DstT="bf16"), **attrs)
    return tf.Cast(narrow, DstT="f32")


@decomposition(tf.Tanh, exact=False, tolerance=1e-3)
def declared_tanh_in_f16(x: Val):
    only(x, "f32")
    return through(tf.Tanh(x), "f16")
