"""Each of these is wrong in one way. Many keep to one dtype, so that no other gives them away."""

from tflower import (
    Const,
    Rewrite,
    Val,
    decomposition,
    is_float,
    is_integer,
    is_static,
    require,
    rule,
    tf,
)

from .shared import dense, gelu, is_f32, only, plain_matrices, scale, tanh_gelu, through

# Overflow


@decomposition(tf.LogSoftmax, exact=False)
def unshifted_log_softmax(logits: Val):
    weights = tf.Exp(logits)
    return tf.Log(weights / tf.Sum(weights, [-1], keep_dims=True))


@decomposition(tf.Softmax, exact=False)
def softmax_shifted_by_the_whole_tensor(logits: Val):
    require(logits.rank, "its rank is unknown")
    weights = tf.Exp(logits - tf.Max(logits, list(range(logits.rank))))
    return weights / tf.Sum(weights, [-1], keep_dims=True)


@decomposition(tf.Softplus, exact=False)
def plain_softplus(features: Val):
    only(features, "f64")
    return tf.Log1p(tf.Exp(features))


@decomposition(tf.Tanh, exact=False)
def tanh_by_exp(x: Val):
    only(x, "f32")
    grown = tf.Expm1(x * 2)
    return grown / (grown + 2)


@decomposition(tf.Abs, exact=False)
def abs_by_root(x: Val):
    only(x, "f32")
    return tf.Sqrt(x * x)


@decomposition(tf.ComplexAbs, exact=False)
def plain_hypotenuse(x: Val, Tout: str):
    return tf.Sqrt(tf.Square(tf.Real(x, Tout=Tout)) + tf.Square(tf.Imag(x, Tout=Tout)))


@rule(exact=False)
def log_of_product(x: Val, y: Val):
    return Rewrite(tf.Log(x) + tf.Log(y), to=lambda: tf.Log(x * y), where=[is_f32(x)])


@rule(exact=False)
def exp_of_sum(x: Val, y: Val):
    return Rewrite(tf.Exp(x + y), to=lambda: tf.Exp(x) * tf.Exp(y), where=[is_f32(x)])


@rule(exact=False)
def overflow_that_ends_finite(x: Val):
    return Rewrite(tf.Sin(tf.Atan(x)), to=lambda: x * tf.Rsqrt(x * x + 1), where=[is_f32(x)])


# Tiny values


@decomposition(tf.Sqrt, exact=False)
def root_with_epsilon(x: Val):
    only(x, "f32")
    return tf.Sqrt(x + 1e-20)


@decomposition(tf.RealDiv, exact=False)
def division_with_epsilon(x: Val, y: Val):
    only(x, "f32")
    return x / (y + 1e-20)


@decomposition(tf.Log, exact=False)
def log_with_floor(x: Val):
    only(x, "f32")
    return tf.Log(tf.Maximum(x, 1e-12))


@decomposition(tf.Sin, exact=False)
def flushes_small_values(x: Val):
    only(x, "f32")
    return tf.SelectV2(tf.Abs(x) < 1e-9, 0, tf.Sin(x))


@decomposition(tf.Exp, exact=False)
def clamped_exp(x: Val):
    only(x, "f32")
    return tf.Exp(tf.Maximum(x, -20))


@decomposition(tf.Abs, exact=False)
def underflowing_abs(x: Val):
    only(x, "f32")
    return tf.SelectV2(tf.Abs(x) < 1, tf.Sqrt(x * x), tf.Abs(x))


# Cancellation


@decomposition(tf.Log1p, exact=False)
def plain_log1p(x: Val):
    only(x, "f32")
    return tf.Log(x + 1)


@decomposition(tf.Expm1, exact=False)
def plain_expm1(x: Val):
    only(x, "f64")
    return tf.Exp(x) - 1


@decomposition(tf.SquaredDifference, exact=False)
def expanded_square(x: Val, y: Val):
    only(x, "f32")
    finite = tf.IsFinite(x * y)
    return tf.SelectV2(finite, x * x - 2 * x * y + y * y, tf.Square(x - y))


@rule(exact=False)
def variance_from_moments(x: Val):
    variance = tf.Mean(tf.Square(x - tf.Mean(x, [0], keep_dims=False)), [0], keep_dims=False)
    return Rewrite(
        variance,
        to=lambda: tf.Mean(x * x, [0]) - tf.Square(tf.Mean(x, [0])),
        where=[is_f32(x)],
    )


@decomposition(tf.Rint, exact=False)
def rounds_by_a_magic_number(x: Val):
    only(x, "f32")
    return x + 1e4 - 1e4


# Casts


@decomposition(tf.Tanh, exact=False)
def tanh_in_f16(x: Val):
    only(x, "f32")
    return tf.Cast(tf.Tanh(tf.Cast(x, DstT="f16")), DstT="f32")


@decomposition(tf.Sigmoid, exact=False)
def f16_sigmoid_in_bf16(x: Val):
    only(x, "f16")
    return tf.Cast(tf.Sigmoid(tf.Cast(x, DstT="bf16")), DstT="f16")


@decomposition(tf.Sigmoid, exact=False)
def f64_sigmoid_in_f32(x: Val):
    only(x, "f64")
    return tf.Cast(tf.Sigmoid(tf.Cast(x, DstT="f32")), DstT="f64")


@decomposition(tf.Abs, exact=False)
def bf16_abs_in_f16(x: Val):
    only(x, "bf16")
    return through(tf.Abs(x), "f16")


@decomposition(tf.MatMul, exact=False)
def undeclared_bf16_product(a: Val, b: Val, attrs: dict):
    only(a, "f32")
    return tf.MatMul(through(a, "bf16"), through(b, "bf16"), **attrs)


@decomposition(tf.Floor, exact=False)
def floor_through_i32(x: Val):
    only(x, "f32")
    return tf.SelectV2(tf.IsFinite(x), through(tf.Floor(x), "i32"), x)


@decomposition(tf.Maximum, exact=False)
def integer_maximum_in_f32(x: Val, y: Val):
    only(x, "i32")
    return tf.Maximum(through(x, "f32"), through(y, "f32"))


@decomposition(tf.Less, exact=False)
def comparison_in_f16(x: Val, y: Val):
    only(x, "f32")
    return tf.Cast(x, DstT="f16") < tf.Cast(y, DstT="f16")


# The ends of integers, NaN and infinity


@decomposition(tf.Less, exact=False)
def comparison_by_difference(x: Val, y: Val):
    only(x, "i32")
    return x - y < 0


@rule(exact=False)
def halves_a_doubled_integer(x: Val):
    return Rewrite(x * 2 // 2, to=lambda: x, where=[is_integer(x)])


@rule(exact=False)
def flips_a_comparison_at_nan(x: Val, y: Val):
    return Rewrite(~(x < y), to=lambda: x >= y)


@decomposition(tf.Relu, exact=False)
def relu_by_mask(features: Val):
    require(is_float(features))
    return features * tf.Cast(features > 0, DstT=features.dtype)


@decomposition(tf.DivNoNan, exact=False)
def forgets_zero_divisors(x: Val, y: Val):
    return x / y


@decomposition(tf.FloorDiv, exact=False)
def floor_of_product(x: Val, y: Val):
    only(x, "f32")
    return tf.Floor(x * tf.Reciprocal(y))


# Tiles and sizes


@decomposition(tf.MatMul, exact=False)
def drops_tail_of_k(a: Val, b: Val, transpose_a: bool, transpose_b: bool):
    plain_matrices(a, b, transpose_a, transpose_b)
    k = a.shape[1] // 32 * 32 or a.shape[1]
    return tf.MatMul(tf.Slice(a, [0, 0], [-1, k]), tf.Slice(b, [0, 0], [k, -1]))


@decomposition(tf.MatMul, exact=False)
def zeros_in_tail_of_n(a: Val, b: Val, transpose_a: bool, transpose_b: bool):
    plain_matrices(a, b, transpose_a, transpose_b)
    n = b.shape[1] // 8 * 8 or b.shape[1]
    return tf.Pad(tf.MatMul(a, tf.Slice(b, [0, 0], [-1, n])), [[0, 0], [0, b.shape[1] - n]])


@decomposition(tf.Max)
def pads_a_maximum_with_zeros(input: Val, reduction_indices: Val, keep_dims: bool):
    require(is_static(input))
    require(input.rank == 3 and reduction_indices.ints == (1,), "it is another reduction")
    padding = -input.shape[1] % 16 if input.shape[1] > 16 else 0
    padded = tf.Pad(input, [[0, 0], [0, padding], [0, 0]])
    return tf.Max(padded, [1], keep_dims=keep_dims)


@decomposition(tf.L2Loss, exact=False)
def sums_one_tile(t: Val):
    require(t.rank == 1 and t.shape[0], "it is not a vector")
    return tf.Sum(tf.Square(tf.Slice(t, [0], [min(t.shape[0], 256)])), [0]) / 2


@decomposition(tf.Conv2D, exact=False)
def convolves_16_channels(input: Val, filter: Val, data_format: str, attrs: dict):
    require(data_format == "NHWC" and is_static(input) and is_static(filter), "it is not plain")
    require(input.shape[3] == filter.shape[2], "it has groups")
    depth = min(input.shape[3], 16)
    input = tf.Slice(input, [0] * 4, [-1, -1, -1, depth])
    return tf.Conv2D(input, tf.Slice(filter, [0] * 4, [-1, -1, depth, -1]), **attrs)


@decomposition(tf.AddN, exact=False)
def adds_eight_terms(inputs: list[Val]):
    return sum(inputs[1:8], inputs[0])


@rule(exact=False)
def maximum_of_nothing(x: Val, axes: Const, *, keep: bool):
    largest = tf.Max(tf.Sigmoid(x), axes, keep_dims=keep)
    return Rewrite(largest, to=lambda: tf.Sigmoid(tf.Max(x, axes, keep_dims=keep)))


@decomposition(tf.LogSoftmax, exact=False)
def clamps_the_axis(logits: Val):
    require(logits.rank, "its rank is unknown")
    axis = [min(logits.rank - 1, 3)]
    shifted = logits - tf.Max(logits, axis, keep_dims=True)
    return shifted - tf.Log(tf.Sum(tf.Exp(shifted), axis, keep_dims=True))


# Attributes, constants and composites


@decomposition(tf.LeakyRelu, exact=False)
def any_slope_by_maximum(features: Val, alpha: float):
    return tf.Maximum(features, features * alpha)


@rule(exact=False)
def drops_exclusive(x: Val, axis: Const, *, reverse: bool):
    total = tf.Cumsum(-x, axis, reverse=reverse)
    return Rewrite(total, to=lambda: -tf.Cumsum(x, axis, reverse=reverse))


@decomposition(tf.Relu6, exact=False)
def relu6_as_relu(features: Val):
    only(features, "f32")
    return tf.SelectV2(tf.IsFinite(features), tf.Relu(features), tf.Relu6(features))


@decomposition(gelu, exact=False)
def gelu_with_four_digits(x: Val):
    only(x, "f32")
    return tanh_gelu(x, 0.7978)


@decomposition(tf.Selu, exact=False)
def selu_with_four_digits(features: Val):
    only(features, "f32")
    return 1.0507 * tf.SelectV2(features > 0, features, 1.673 * tf.Expm1(features))


@rule
def gelu_is_not_odd(x: Val):
    return Rewrite(gelu(-x), to=lambda: -gelu(x))


@rule(exact=False)
def forgets_a_composites_flag(x: Val, *, factor: float):
    return Rewrite(-scale(x, factor=factor), to=lambda: scale(x, factor=factor, negate=True))


@rule(exact=False)
def scales_no_bias(x: Val, w: Val, bias: Val):
    return Rewrite(-dense(x, w, bias), to=lambda: dense(-x, w, bias))


# Tolerances


@decomposition(tf.Erf, exact=False, tolerance=1e-2)
def understated_erf(x: Val):
    only(x, "f32")
    return tf.Tanh(x)


@decomposition(tf.MatMul, exact=False, tolerance=1e-4)
def understated_bf16_product(a: Val, b: Val, attrs: dict):
    only(a, "f32")
    return tf.MatMul(through(a, "bf16"), through(b, "bf16"), **attrs)


@decomposition(tf.Square, exact=False, tolerance=1e-2)
def tolerance_excuses_no_overflow(x: Val):
    only(x, "f32")
    return through(x * x, "f16")
