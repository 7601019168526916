"""Stateless random ops as integer arithmetic, so that any backend draws TensorFlow's numbers.

StableHLO's own generator would not do: it leaves its output to the implementation.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tflower.dialect.dims import ceil_div
from tflower.dialect.scalars import codec
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    count_to,
    element,
    known,
    part,
    reshape,
    sized_count,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives

PHILOX_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
PHILOX_KEY_STEPS = 0x9E3779B9, 0xBB67AE85

_PHILOX, _AUTOMATIC = 1, 3
_SEEDING_KEY = 0x02461E29_3EC8F720
_SMALLEST_UNIFORM = 1e-7


def _halves(x: Val) -> tuple[Val, Val]:
    """The low and the high word of a ui64."""
    return cast(x, "ui32"), cast(tf.RightShift(x, 32), "ui32")


def _joined(low: Val, high: Val) -> Val:
    return tf.BitwiseOr(cast(low, "ui64"), tf.LeftShift(cast(high, "ui64"), 32))


def _philox(key: Val, lower: Val, upper: Val) -> list[Val]:
    """The four words that Philox4x32-10 makes of each counter, which is given in two halves."""
    (key_low, key_high), (a, b), (c, d) = _halves(key), _halves(lower), _halves(upper)
    for turn in range(10):
        low0, high0 = _halves(cast(a, "ui64") * PHILOX_MULTIPLIERS[0])
        low1, high1 = _halves(cast(c, "ui64") * PHILOX_MULTIPLIERS[1])
        a = tf.BitwiseXor(tf.BitwiseXor(high1, b), key_low + turn * PHILOX_KEY_STEPS[0] % 2**32)
        c = tf.BitwiseXor(tf.BitwiseXor(high0, d), key_high + turn * PHILOX_KEY_STEPS[1] % 2**32)
        b, d = low1, low0
    return [a, b, c, d]


@in_primitives(tf.StatelessRandomGetKeyCounter)
def key_and_counter(seed: Val) -> list[Val]:
    halves = tf.Bitcast(cast(seed, "i64"), type="ui64")
    a, b, c, d = _philox(constant(_SEEDING_KEY, "ui64"), element(halves, 0), element(halves, 1))
    return [reshape(_joined(a, b), [1]), tf.Pack([constant(0, "ui64"), _joined(c, d)])]


@in_primitives(tf.StatelessRandomGetAlg)
def algorithm() -> Val:
    return constant(_PHILOX, "i32")


@in_primitives(tf.StatelessRandomGetKeyCounterAlg)
def key_counter_and_algorithm(seed: Val) -> list[Val]:
    return [*tf.StatelessRandomGetKeyCounter(seed), constant(_PHILOX, "i32")]


def _words(key: Val, counter: Val, alg: Val, result: Spec) -> list[Val]:
    """Four vectors, with a word each for every block that the result needs."""
    is_philox = known(alg, "algorithm")[0] in (_PHILOX, _AUTOMATIC)
    require(is_philox, "its algorithm is not Philox; ask for alg='philox'")
    blocks = ceil_div(sized_count(result), 2 if result.dtype.endswith("64") else 4)
    start = element(counter, 0)
    lower = count_to(blocks, "ui64") + start
    return _philox(element(key, 0), lower, element(counter, 1) + cast(lower < start, "ui64"))


def _interleaved(columns: Sequence[Val], result: Spec) -> Val:
    flat = reshape(tf.Pack(list(columns), axis=1), [len(columns) * sized_shape(columns[0])[0]])
    wanted = part(flat, 0, 0, sized_count(result))
    return cast(reshape(wanted, sized_shape(result)), result.dtype)


def _unsigned(words: Sequence[Val], result: Spec) -> Val:
    if result.dtype.endswith("64"):
        words = [_joined(*words[:2]), _joined(*words[2:])]
    return _interleaved(words, result._replace(dtype=words[0].dtype))


def _fractions(words: Sequence[Val], dtype: str) -> list[Val]:
    """Numbers in [0, 1), each with as many random bits as `dtype` has in its fraction."""
    if dtype == "f64":
        words = [_joined(words[1], words[0]), _joined(words[3], words[2])]
    steps, exact = 2 ** (codec(dtype).precision - 1), "f64" if dtype == "f64" else "f32"
    return [cast(tf.BitwiseAnd(word, steps - 1), exact) * (1 / steps) for word in words]


@in_primitives(tf.StatelessRandomUniformV2)
def uniform(key: Val, counter: Val, alg: Val, result_spec: Spec) -> Val:
    words = _words(key, counter, alg, result_spec)
    return _interleaved(_fractions(words, result_spec.dtype), result_spec)


@in_primitives(tf.StatelessRandomNormalV2)
def normal(key: Val, counter: Val, alg: Val, result_spec: Spec) -> Val:
    """The Box-Muller transform."""
    words, columns = _words(key, counter, alg, result_spec), []
    fractions = _fractions(words, "f64" if result_spec.dtype == "f64" else "f32")
    for first, second in zip(fractions[::2], fractions[1::2], strict=True):
        radius = tf.Sqrt(tf.Log(tf.Maximum(first, _SMALLEST_UNIFORM)) * -2)
        angle = second * math.tau
        columns += [radius * tf.Sin(angle), radius * tf.Cos(angle)]
    return _interleaved(columns, result_spec)


@in_primitives(tf.StatelessRandomUniformFullIntV2)
def any_integer(key: Val, counter: Val, alg: Val, result_spec: Spec) -> Val:
    bits = _unsigned(_words(key, counter, alg, result_spec), result_spec)
    return tf.Bitcast(bits, type=result_spec.dtype)


@in_primitives(tf.StatelessRandomUniformIntV2)
def integer_between(
    key: Val, counter: Val, alg: Val, minval: Val, maxval: Val, result_spec: Spec
) -> Val:
    bits = _unsigned(_words(key, counter, alg, result_spec), result_spec)
    span = tf.Bitcast(maxval - minval, type=bits.dtype)
    return minval + tf.Bitcast(bits % span, type=minval.dtype)


@in_primitives(tf.StatelessRandomUniform, tf.StatelessRandomNormal)
def seeded_floats(shape: Val, seed: Val, op_name: str, result_spec: Spec) -> Val:
    is_normal = op_name == "StatelessRandomNormal"
    keyed = tf.StatelessRandomNormalV2 if is_normal else tf.StatelessRandomUniformV2
    key, counter = tf.StatelessRandomGetKeyCounter(seed)
    return keyed(shape, key, counter, _PHILOX, dtype=result_spec.dtype, result_spec=result_spec)


@in_primitives(tf.StatelessRandomUniformFullInt)
def seeded_integer(shape: Val, seed: Val, result_spec: Spec) -> Val:
    key, counter = tf.StatelessRandomGetKeyCounter(cast(seed, "i64"))
    return tf.StatelessRandomUniformFullIntV2(
        shape, key, counter, _PHILOX, dtype=result_spec.dtype, result_spec=result_spec
    )


@in_primitives(tf.StatelessRandomUniformInt)
def seeded_between(shape: Val, seed: Val, minval: Val, maxval: Val, result_spec: Spec) -> Val:
    key, counter = tf.StatelessRandomGetKeyCounter(seed)
    return tf.StatelessRandomUniformIntV2(
        shape, key, counter, _PHILOX, minval, maxval, result_spec=result_spec
    )


@in_primitives(tf.StatelessMultinomial)
def multinomial(logits: Val, seed: Val, result_spec: Spec) -> Val:
    scores, (rows, count) = cast(logits, "f64"), sized_shape(result_spec)
    finite = tf.IsFinite(scores)
    highest = tf.Max(tf.SelectV2(finite, scores, -math.inf), [1], keep_dims=True)
    totals = tf.Cumsum(tf.SelectV2(finite, tf.Exp(scores - highest), 0), 1)
    whole = broadcast(part(totals, 1, sized_shape(totals)[1] - 1, 1), (rows, count))
    draws = tf.StatelessRandomUniform([rows, count], seed, dtype="f64") * whole
    return tf.UpperBound(totals, draws, out_type=result_spec.dtype)
