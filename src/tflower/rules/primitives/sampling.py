"""Stateless random ops as integer arithmetic, so that any backend draws TensorFlow's numbers.

StableHLO's own generator would not do: it leaves its output to the implementation.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tflower.dialect.dims import ceil_div
from tflower.dialect.scalars import codec
from tflower.dialect.settings import COUNTS_PER_NUMBER, PHILOX
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import (
    cast,
    count_to,
    element,
    full_like,
    known,
    part,
    reshape,
    row_at,
    sized_count,
    sized_shape,
    with_row,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.rejection import needs_lanes, while_open
from tflower.rules.primitives.static import in_primitives

PHILOX_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
PHILOX_KEY_STEPS = 0x9E3779B9, 0xBB67AE85

_AUTOMATIC = 3
_ROUNDS, _ROUNDS_PER_ITERATION = 10, 2
_SEEDING_KEY = 0x02461E29_3EC8F720
_SMALLEST_UNIFORM = 1e-7
_TRUNCATION = 2


def _low(x: Val) -> Val:
    return tf.BitwiseAnd(x, 2**32 - 1)


def _high(x: Val) -> Val:
    return tf.RightShift(x, 32)


def _joined(low: Val, high: Val) -> Val:
    return tf.BitwiseOr(cast(low, "ui64"), tf.LeftShift(cast(high, "ui64"), 32))


def _philox(key: Val, lower: Val, upper: Val) -> list[Val]:
    """The four words that Philox4x32-10 makes of each counter, which is given in two halves.

    The loop makes a backend store them. XLA would compute straight code again for each use of a
    word, and so derive a key from its seed once for every number.
    """

    def some_rounds(_turn: Val, key_low: Val, key_high: Val, lower: Val, upper: Val) -> list[Val]:
        # A word is the low half of a ui64, whatever the high half holds. Casts would cost more.
        a, b, c, d = lower, _high(lower), upper, _high(upper)
        for _ in range(_ROUNDS_PER_ITERATION):
            first, second = _low(a) * PHILOX_MULTIPLIERS[0], _low(c) * PHILOX_MULTIPLIERS[1]
            a = tf.BitwiseXor(tf.BitwiseXor(_high(second), b), key_low)
            c = tf.BitwiseXor(tf.BitwiseXor(_high(first), d), key_high)
            b, d = second, first
            key_low, key_high = key_low + PHILOX_KEY_STEPS[0], key_high + PHILOX_KEY_STEPS[1]
        return [key_low, key_high, _joined(_low(a), b), _joined(_low(c), d)]

    start = [key, _high(key), lower, upper]
    *_, lower, upper = for_loop(_ROUNDS // _ROUNDS_PER_ITERATION, some_rounds, start)
    return [cast(word, "ui32") for word in (lower, _high(lower), upper, _high(upper))]


@in_primitives(tf.StatelessRandomGetKeyCounter)
def key_and_counter(seed: Val) -> list[Val]:
    halves = tf.Bitcast(cast(seed, "i64"), type="ui64")
    a, b, c, d = _philox(constant(_SEEDING_KEY, "ui64"), element(halves, 0), element(halves, 1))
    return [reshape(_joined(a, b), [1]), tf.Pack([constant(0, "ui64"), _joined(c, d)])]


@in_primitives(tf.StatelessRandomGetAlg)
def algorithm() -> Val:
    return constant(PHILOX, "i32")


@in_primitives(tf.StatelessRandomGetKeyCounterAlg)
def key_counter_and_algorithm(seed: Val) -> list[Val]:
    return [*tf.StatelessRandomGetKeyCounter(seed), constant(PHILOX, "i32")]


class Stream(NamedTuple):
    """The blocks of Philox from a counter onwards. All three are scalars."""

    key: Val
    lower: Val
    upper: Val

    @staticmethod
    def of(key: Val, counter: Val, alg: Val | None = None) -> Stream:
        is_philox = alg is None or known(alg, "algorithm")[0] in (PHILOX, _AUTOMATIC)
        require(is_philox, "its algorithm is not Philox; ask for alg='philox'")
        return Stream(element(key, 0), element(counter, 0), element(counter, 1))

    def words(self, offsets: Val) -> list[Val]:
        """The four of each block that lies so many counts ahead."""
        lower = offsets + self.lower
        return _philox(self.key, lower, self.upper + cast(lower < self.lower, "ui64"))


def _blocks(result: Spec) -> Val:
    return count_to(ceil_div(sized_count(result), 2 if result.dtype.endswith("64") else 4))


def _words(key: Val, counter: Val, alg: Val, result: Spec) -> list[Val]:
    """Four vectors, with a word each for every block that the result needs."""
    return Stream.of(key, counter, alg).words(cast(_blocks(result), "ui64"))


def _interleaved(columns: Sequence[Val], result: Spec) -> Val:
    flat = reshape(tf.Pack(list(columns), axis=1), [len(columns) * sized_shape(columns[0])[0]])
    wanted = part(flat, 0, 0, sized_count(result))
    return cast(reshape(wanted, sized_shape(result)), result.dtype)


def _unsigned(words: Sequence[Val], result: Spec) -> Val:
    if result.dtype.endswith("64"):
        words = [_joined(*words[:2]), _joined(*words[2:])]
    return _interleaved(words, result._replace(dtype=words[0].dtype))


def uniforms(words: Sequence[Val], dtype: str) -> list[Val]:
    """Numbers in [0, 1), each with as many random bits as `dtype` has in its fraction."""
    if dtype == "f64":
        words = [_joined(words[1], words[0]), _joined(words[3], words[2])]
    steps, exact = 2 ** (codec(dtype).precision - 1), "f64" if dtype == "f64" else "f32"
    return [cast(tf.BitwiseAnd(word, steps - 1), exact) * (1 / steps) for word in words]


@in_primitives(tf.StatelessRandomUniformV2)
def uniform(key: Val, counter: Val, alg: Val, result_spec: Spec) -> Val:
    words = _words(key, counter, alg, result_spec)
    return _interleaved(uniforms(words, result_spec.dtype), result_spec)


def _sines_and_cosines(angles: Sequence[Val]) -> list[Val]:
    return [side(angle) for angle in angles for side in (tf.Sin, tf.Cos)]


def _stored_sines_and_cosines(angles: Sequence[Val]) -> list[Val]:
    """XLA would compute a sine again for each use, but stores a loop's state.

    It finds both parts of a complex number in one call.
    """
    dtype = angles[0].dtype
    points = [tf.Complex(tf.Sin(x), tf.Cos(x), Tout=f"complex<{dtype}>") for x in angles]
    points = for_loop(2, lambda _, *carried: [-z for z in carried], points)
    return [side(z, Tout=dtype) for z in points for side in (tf.Real, tf.Imag)]


def normals(words: Sequence[Val], dtype: str, are_reused: bool = True) -> list[Val]:
    """The Box-Muller transform."""
    wide = "f64" if dtype == "f64" else "f32"
    fractions = uniforms(words, wide)
    radii = [tf.Sqrt(tf.Log(tf.Maximum(u, _SMALLEST_UNIFORM)) * -2) for u in fractions[::2]]
    # An angle is rounded once, as by the kernel.
    angles = [cast(cast(u, "f64") * math.tau, wide) for u in fractions[1::2]]
    sides = _stored_sines_and_cosines(angles) if are_reused else _sines_and_cosines(angles)
    return [radii[index // 2] * side for index, side in enumerate(sides)]


@in_primitives(tf.StatelessRandomNormalV2)
def normal(key: Val, counter: Val, alg: Val, result_spec: Spec) -> Val:
    words = _words(key, counter, alg, result_spec)
    return _interleaved(normals(words, result_spec.dtype, are_reused=False), result_spec)


@in_primitives(tf.StatelessTruncatedNormalV2)
def truncated_normal(key: Val, counter: Val, alg: Val, result_spec: Spec) -> Val:
    """Each group of as many numbers as one block gives draws from a stretch of its own."""
    stream, groups = Stream.of(key, counter, alg), _blocks(result_spec)
    wide, size = ("f64", 2) if result_spec.dtype == "f64" else ("f32", 4)

    def draw_block(given: Sequence[Val], _is_open: Val, *state: Val) -> list[Val]:
        (groups,), (*columns, filled, used) = given, state
        offsets = cast(groups, "ui64") * (size * COUNTS_PER_NUMBER // 4) + used
        for drawn in normals(stream.words(offsets), wide):
            fits = tf.Abs(drawn) < _TRUNCATION
            for index, column in enumerate(columns):
                columns[index] = tf.SelectV2(fits & tf.Equal(filled, index), drawn, column)
            filled += cast(fits, "i32")
        return [filled < size, *columns, filled, used + 1]

    is_open, columns = full_like(groups, True, "i1"), [full_like(groups, 0, wide)] * size
    filled, used = full_like(groups, 0), full_like(groups, 0, "ui64")
    if needs_lanes(groups):  # most groups are full after one block, and then need no lane
        is_open, *columns, filled, used = draw_block([groups], is_open, *columns, filled, used)
    columns = while_open(draw_block, [groups], is_open, columns, filled, used)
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


_KEYED = {
    "StatelessRandomUniform": tf.StatelessRandomUniformV2,
    "StatelessRandomNormal": tf.StatelessRandomNormalV2,
    "StatelessTruncatedNormal": tf.StatelessTruncatedNormalV2,
}


@in_primitives(*ops_named(_KEYED))
def seeded_floats(shape: Val, seed: Val, op_name: str, result_spec: Spec) -> Val:
    keyed = _KEYED[op_name]
    key, counter = tf.StatelessRandomGetKeyCounter(seed)
    return keyed(shape, key, counter, PHILOX, dtype=result_spec.dtype, result_spec=result_spec)


@in_primitives(tf.StatelessRandomUniformFullInt)
def seeded_integer(shape: Val, seed: Val, result_spec: Spec) -> Val:
    key, counter = tf.StatelessRandomGetKeyCounter(cast(seed, "i64"))
    return tf.StatelessRandomUniformFullIntV2(
        shape, key, counter, PHILOX, dtype=result_spec.dtype, result_spec=result_spec
    )


@in_primitives(tf.StatelessRandomUniformInt)
def seeded_between(shape: Val, seed: Val, minval: Val, maxval: Val, result_spec: Spec) -> Val:
    key, counter = tf.StatelessRandomGetKeyCounter(seed)
    return tf.StatelessRandomUniformIntV2(
        shape, key, counter, PHILOX, minval, maxval, result_spec=result_spec
    )


def classes(logits: Val, fractions: Val, dtype: str) -> Val:
    """The class in whose share of its row each fraction lies."""
    scores = cast(logits, "f64")
    finite = tf.IsFinite(scores)
    highest = tf.Max(tf.SelectV2(finite, scores, -math.inf), [1], keep_dims=True)
    totals = tf.Cumsum(tf.SelectV2(finite, tf.Exp(scores - highest), 0), 1)
    return tf.UpperBound(totals, fractions * tf.Max(totals, [1], keep_dims=True), out_type=dtype)


@in_primitives(tf.StatelessMultinomial)
def multinomial(logits: Val, seed: Val, result_spec: Spec) -> Val:
    fractions = tf.StatelessRandomUniform(list(sized_shape(result_spec)), seed, dtype="f64")
    return classes(logits, fractions, result_spec.dtype)


@in_primitives(tf.StatelessShuffle)
def shuffle(value: Val, key: Val, counter: Val, alg: Val) -> Val:
    """The Fisher-Yates shuffle of the row numbers, one swap in each iteration."""
    if not value.rank:
        return value
    rows = sized_shape(value)[0]
    words = tf.StatelessRandomUniformFullIntV2([rows], key, counter, alg, dtype="ui32")
    places = count_to(rows)
    others = places + cast(words % cast(cast(rows, "i32") - places, "ui32"), "i32")

    def swap(place: Val, order: Val) -> Val:
        other = row_at(others, place)
        first, second = row_at(order, place), row_at(order, other)
        return with_row(with_row(order, place, second), other, first)

    # With a spare place, the swap compiles even if there are no rows.
    (order,) = for_loop(cast(rows, "i32") - 1, swap, [count_to(rows + 1)])
    return tf.GatherV2(value, part(order, 0, 0, rows), 0)


@in_primitives(tf.StochasticCastToInt)
def stochastic_cast(input: Val, key: Val, counter: Val, alg: Val, Tout: str) -> Val:
    x, limit = cast(input, "f64"), 2 ** (8 * codec(Tout).size - 1)
    shape = constant(list(sized_shape(x)), "i32")
    draws = tf.StatelessRandomUniformV2(shape, key, counter, alg, dtype="f64")
    whole = tf.Floor(tf.Abs(x))
    rounded = tf.Sign(x) * (whole + cast(draws < tf.Abs(x) - whole, "f64"))
    return cast(tf.SelectV2(tf.IsNan(x), 0, tf.ClipByValue(rounded, -limit, limit - 1)), Tout)
