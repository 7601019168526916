"""Distributions with parameters, by rejection.

In most, each number has a stretch of the stream of its own. Those work in f64 on a matrix with a
row for each sample and a column for each parameter, and loop until the slowest number is drawn.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

from tflower.dialect.dims import Dim, product
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    count_to,
    full_like,
    rank_of,
    reshape,
    size_of,
    sized_count,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.sampling import (
    COUNTS_PER_NUMBER,
    PHILOX,
    Stream,
    normals,
    uniforms,
)
from tflower.rules.primitives.static import in_primitives

_SMALL_MEAN = 10
"""Below it, a count is found by adding up waiting times, and from it on by rejection."""
_COUNTS_PER_SMALL_BINOMIAL = 42
_WIDE_BOUND = 1.3
"""In standard deviations. With such a bound, enough of the plain normals lie inside."""


def _grid(samples: Dim, parameter: Val) -> tuple[Val, Val]:
    """The parameter of each number, and its place in the order in which TensorFlow draws."""
    columns = size_of(parameter)
    firsts = count_to(columns, "ui64") * cast(samples, "ui64")
    places = tf.ExpandDims(count_to(samples, "ui64"), 1) + firsts
    return tf.BroadcastTo(tf.Reshape(cast(parameter, "f64"), [columns]), [samples, columns]), places


def _samples_of_each(parameter: Val, result: Spec) -> Dim:
    shape = sized_shape(result)
    return product(shape[: len(shape) - rank_of(parameter)])


def _as_result(drawn: Val, result: Spec) -> Val:
    return reshape(cast(drawn, result.dtype), sized_shape(result))


def _while_open(step: Callable[..., list[Val]], is_open: Val, *state: Val) -> list[Val]:
    return while_loop(lambda flags, *_: tf.Any(flags, [0, 1]), step, [is_open, *state])[1:]


class _Pair(NamedTuple):
    """A block gives two numbers, of which the second is used first."""

    has_spare: Val
    spare: Val

    def take(self, wanted: Val, block: Sequence[Val], offsets: Val) -> tuple[Val, _Pair, Val]:
        """A number, what is left, and the offsets of the next unused blocks."""
        opens = wanted & ~self.has_spare
        left = _Pair(tf.NotEqual(wanted, self.has_spare), tf.SelectV2(opens, block[0], self.spare))
        return tf.SelectV2(opens, block[1], self.spare), left, offsets + cast(opens, "ui64")


@in_primitives(tf.StatelessRandomGammaV3)
def gamma(key: Val, counter: Val, alg: Val, alpha: Val, result_spec: Spec) -> Val:
    """The method of Marsaglia and Tsang."""
    stream = Stream.of(key, counter, alg)
    alpha, places = _grid(_samples_of_each(alpha, result_spec), alpha)
    is_exponential = tf.Abs(alpha - 1) < math.ulp(1.0)
    d = alpha + tf.SelectV2(alpha < 1, constant(2 / 3, "f64"), -1 / 3)

    def attempt(is_open: Val, offsets: Val, drawn: Val, *pairs: Val) -> list[Val]:
        block = normals(stream.words(offsets), "f64")
        x, normal, offsets = _Pair(*pairs[:2]).take(is_open, block, offsets)
        root = 1 + x / (3 * tf.Sqrt(d))
        v, is_tried = root * root * root, is_open & (root > 0)
        block = uniforms(stream.words(offsets), "f64")
        u, uniform, offsets = _Pair(*pairs[2:]).take(is_tried, block, offsets)
        is_squeezed = u < 1 - 0.0331 * tf.Square(x * x)
        fits = is_tried & (is_squeezed | (tf.Log(u) < x * x / 2 + d * (1 - v + tf.Log(v))))
        return [is_open & ~fits, offsets, tf.SelectV2(fits, d * v, drawn), *normal, *uniform]

    nothing = _Pair(full_like(alpha, False, "i1"), full_like(alpha, 0))
    start = [places * COUNTS_PER_NUMBER, full_like(alpha, math.nan), *nothing, *nothing]
    offsets, drawn, *pairs = _while_open(attempt, (d > 0) & ~is_exponential, *start)
    block = uniforms(stream.words(offsets), "f64")
    u, _, _ = _Pair(*pairs[2:]).take(~nothing.has_spare, block, offsets)
    drawn = tf.SelectV2(alpha < 1, drawn * u ** (1 / alpha), drawn)
    return _as_result(tf.SelectV2(is_exponential, -tf.Log(1 - u), drawn), result_spec)


@in_primitives(tf.StatelessRandomGammaV2)
def seeded_gamma(shape: Val, seed: Val, alpha: Val, result_spec: Spec) -> Val:
    key, counter = tf.StatelessRandomGetKeyCounter(seed)
    return tf.StatelessRandomGammaV3(shape, key, counter, PHILOX, alpha, result_spec=result_spec)


class _Uniforms(NamedTuple):
    """Those of each number's stretch. The numbers of a block are used from the last."""

    stream: Stream
    starts: Val

    def at(self, offsets: Val) -> list[Val]:
        return uniforms(self.stream.words(offsets), "f64")[::-1]

    def arrivals(
        self, wanted: Val, wait: Callable[[Val], Val], is_due: Callable[[Val], Val]
    ) -> Val:
        """How many waiting times can be added up while their sum is still due."""

        def add_block(is_open: Val, offsets: Val, count: Val, time: Val) -> list[Val]:
            for u in self.at(offsets):
                time += wait(u)
                is_open &= is_due(time)
                count += cast(is_open, "f64")
            return [is_open, offsets + 1, count, time]

        zeros = full_like(wanted, 0, "f64")
        return _while_open(add_block, wanted, self.starts, zeros, zeros)[1]

    def accepted(self, wanted: Val, attempt: Callable[[Val, Val], tuple[Val, Val]]) -> Val:
        """The first candidate that fits. `attempt` makes one of two uniforms, and judges it."""

        def try_block(is_open: Val, offsets: Val, drawn: Val) -> list[Val]:
            u, v = self.at(offsets)
            candidate, fits = attempt(u - 0.5, v)
            return [is_open & ~fits, offsets + 1, tf.SelectV2(is_open, candidate, drawn)]

        return _while_open(try_block, wanted, self.starts, full_like(wanted, 0, "f64"))[1]


def poisson(stream: Stream, samples: Dim, rate: Val) -> Val:
    """Hörmann's transformed rejection, but for small rates. It needs no static shape."""
    rate, places = _grid(samples, rate)
    source = _Uniforms(stream, places * COUNTS_PER_NUMBER)
    b = 0.931 + 2.53 * tf.Sqrt(rate)
    a = 0.02483 * b - 0.059

    def attempt(u: Val, v: Val) -> tuple[Val, Val]:
        edge = 0.5 - tf.Abs(u)
        k = tf.Floor((2 * a / edge + b) * u + rate + 0.43)
        is_sure = (edge >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
        height = tf.Log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b))
        is_below = height <= k * tf.Log(rate) - rate - tf.Lgamma(k + 1)
        return k, is_sure | ((k >= 0) & ((edge >= 0.013) | (v <= edge)) & is_below)

    is_small, is_large = rate < _SMALL_MEAN, (rate >= _SMALL_MEAN) & tf.IsFinite(rate)
    few = source.arrivals(is_small, lambda u: -tf.Log(u), lambda time: time < rate)
    return tf.SelectV2(
        is_small, few, tf.SelectV2(is_large, source.accepted(is_large, attempt), rate)
    )


@in_primitives(tf.StatelessRandomPoisson)
def seeded_poisson(seed: Val, lam: Val, result_spec: Spec) -> Val:
    stream = Stream.of(*tf.StatelessRandomGetKeyCounter(seed))
    return _as_result(poisson(stream, _samples_of_each(lam, result_spec), lam), result_spec)


@in_primitives(tf.StatelessRandomBinomial)
def binomial(seed: Val, counts: Val, probs: Val, result_spec: Spec) -> Val:
    """Hörmann's transformed rejection, but for small means. It counts the rarer outcome."""
    stream = Stream.of(*tf.StatelessRandomGetKeyCounter(seed))
    shape = sized_shape(counts + probs)
    counts, probs = broadcast(counts, shape), broadcast(probs, shape)
    samples = _samples_of_each(counts, result_spec)
    (n, places), (chance, _) = _grid(samples, counts), _grid(samples, probs)
    p = tf.Minimum(chance, 1 - chance)
    spread, mode = tf.Sqrt(n * p * (1 - p)), tf.Floor((n + 1) * p)
    b = 1.15 + 2.53 * spread
    a = 0.0248 * b + 0.01 * p - 0.0873

    def log_mass(k: Val) -> Val:
        return k * tf.Log(p / (1 - p)) - tf.Lgamma(k + 1) - tf.Lgamma(n - k + 1)

    def attempt(u: Val, v: Val) -> tuple[Val, Val]:
        edge = 0.5 - tf.Abs(u)
        k = tf.Floor((2 * a / edge + b) * u + n * p + 0.5)
        is_sure = (edge >= 0.07) & (v <= 0.92 - 4.2 / b)
        height = tf.Log(v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b))
        return k, is_sure | ((k >= 0) & (k <= n) & (height <= log_mass(k) - log_mass(mode)))

    is_drawn = (n > 0) & (p > 0) & tf.IsFinite(n)
    is_small = n * p < _SMALL_MEAN
    few = _Uniforms(stream, places * _COUNTS_PER_SMALL_BINOMIAL).arrivals(
        is_drawn & is_small, lambda u: tf.Ceil(tf.Log(u) / tf.Log1p(-p)), lambda time: time <= n
    )
    many = _Uniforms(stream, places * COUNTS_PER_NUMBER).accepted(is_drawn & ~is_small, attempt)
    rare = tf.SelectV2(is_drawn | (p <= 0), tf.SelectV2(is_small, few, many), math.nan)
    drawn = tf.SelectV2(chance > 0.5, n - rare, rare)
    return _as_result(tf.SelectV2(n <= 0, 0, drawn), result_spec)


def _proposals(stream: Stream, at: Val, rounds: Val, low: Val, high: Val) -> tuple[Val, Val, Val]:
    """Standard normals by Robert's methods, whether each is kept, and the blocks of one round.

    The first two have a row for each of `rounds`. Invalid bounds give NaN, so that loops end.
    """

    def block(convert: Callable[..., list[Val]], offsets: Val) -> Val:
        return cast(tf.Pack(convert(stream.words(offsets), low.dtype), axis=1), low.dtype)

    root = tf.Sqrt(low * low + 4)
    is_wide = (low < -_WIDE_BOUND) | ((high > _WIDE_BOUND) & (low <= 0))
    is_narrow = ~is_wide & (high - low < 2 * tf.Exp(0.5 + low * (low - root) / 4) / (low + root))
    stride = 1 + cast(is_narrow, "ui64")
    offsets = at + rounds * stride
    u, plain = block(uniforms, offsets), block(normals, offsets)
    flat, rate = u * (high - low) + low, (low + root) / 2
    tail, columns = low - tf.Log(u) / rate, range(2 if low.dtype == "f64" else 4)
    height = tf.Exp((tf.Square(tf.Maximum(low, 0)) - flat * flat) / 2)
    # In the tail, each even column proposes a number, and the next judges it.
    judges = tf.GatherV2(u, [column | 1 for column in columns], 1)
    fits_tail = (judges <= tf.Exp(-tf.Square(rate - tail) / 2)) & (tail < high)
    fits_tail &= constant([column % 2 == 0 for column in columns], "i1")
    fits = tf.SelectV2(is_narrow, block(uniforms, offsets + 1) <= height, fits_tail)
    fits = tf.SelectV2(is_wide, (low <= plain) & (plain <= high), fits)
    z = tf.SelectV2(is_wide, plain, tf.SelectV2(is_narrow, flat, tail))
    is_valid = (low < high) & (is_wide | tf.IsFinite(root))
    return tf.SelectV2(is_valid, z, math.nan), fits | ~is_valid, stride


def truncated_rows(stream: Stream, rows: Dim, samples: Dim, *parameters: Val) -> Val:
    """One row after another from one stream, as TensorFlow draws them on one thread.

    The mean, the deviation and the bounds broadcast to `rows`. It needs no static shape.
    """
    mean, scale, start, end = (tf.BroadcastTo(x, [rows]) for x in parameters)
    is_mirrored = tf.Equal(start, -math.inf) | (end < mean)
    start, end = tf.SelectV2(is_mirrored, end, start), tf.SelectV2(is_mirrored, start, end)
    scale = tf.SelectV2(scale > 0, tf.SelectV2(is_mirrored, -scale, scale), math.nan)
    lows, highs = (start - mean) / scale, (end - mean) / scale
    width, count, total = 2 if mean.dtype == "f64" else 4, cast(samples, "i32"), rows * samples
    rounds = count_to(samples // width + 1, "ui64")

    def draw_more(filled: Val, at: Val, drawn: Val) -> list[Val]:
        row, missing = filled // count, count - filled % count
        bounds = (tf.GatherV2(x, row, 0) for x in (lows, highs))
        z, fits, stride = _proposals(stream, at, rounds, *bounds)
        flags = cast(tf.Reshape(fits, [-1]), "i32")
        before = tf.Cumsum(flags, 0, exclusive=True)
        is_needed = before < missing
        places = tf.SelectV2(is_needed & (flags > 0), filled + before, cast(total, "i32"))
        drawn = tf.TensorScatterUpdate(drawn, tf.ExpandDims(places, 1), tf.Reshape(z, [-1]))
        used = (tf.Sum(cast(is_needed, "i32"), 0) + (width - 1)) // width
        filled += tf.Minimum(tf.Sum(flags, 0), missing)
        return [filled, at + cast(used, "ui64") * stride, drawn]

    # One more place takes all that is not kept.
    initial = [
        constant(0, "i32"),
        constant(0, "ui64"),
        tf.Fill([total + 1], constant(0, mean.dtype)),
    ]
    drawn = while_loop(lambda filled, *_: filled < cast(total, "i32"), draw_more, initial)[2]
    standard = tf.Reshape(tf.Slice(drawn, [0], [total]), [rows, samples])
    return standard * tf.ExpandDims(scale, 1) + tf.ExpandDims(mean, 1)


@in_primitives(tf.StatelessParameterizedTruncatedNormal)
def truncated_normal_between(*operands: Val, result_spec: Spec) -> Val:
    _, seed, *given = operands
    stream, joint = Stream.of(*tf.StatelessRandomGetKeyCounter(seed)), reduce(add, given)
    rows, samples = sized_count(joint), _samples_of_each(joint, result_spec)
    parameters = (reshape(broadcast(x, sized_shape(joint)), [rows]) for x in given)
    return _as_result(
        tf.Transpose(truncated_rows(stream, rows, samples, *parameters), [1, 0]), result_spec
    )
