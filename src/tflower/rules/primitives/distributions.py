"""Distributions with parameters, by rejection.

In most, each number has a stretch of the stream of its own. Those work in f64 on a matrix with a
row for each sample and a column for each parameter.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

from tflower.dialect.dims import Dim, product
from tflower.dialect.settings import COUNTS_PER_NUMBER, PHILOX
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    count_to,
    full_like,
    part,
    rank_of,
    reshape,
    row_at,
    size_of,
    sized_count,
    sized_shape,
    static_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.expansions import log_factorial, stirling
from tflower.rules.primitives.rejection import while_open
from tflower.rules.primitives.sampling import (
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
_ROWS_AT_ONCE, _BLOCKS_AT_ONCE = 128, 8192


def _grid(samples: Dim, parameter: Val) -> tuple[Val, Val]:
    """The parameter of each number, and its place in the order in which TensorFlow draws."""
    columns = size_of(parameter)
    places = tf.ExpandDims(count_to(samples), 1) + count_to(columns) * cast(samples, "i32")
    return tf.BroadcastTo(tf.Reshape(parameter, [columns]), [samples, columns]), places


def _samples_of_each(parameter: Val, result: Spec) -> Dim:
    shape = sized_shape(result)
    return product(shape[: len(shape) - rank_of(parameter)])


def _as_result(drawn: Val, result: Spec) -> Val:
    return reshape(cast(drawn, result.dtype), sized_shape(result))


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
    alpha, places = _grid(_samples_of_each(alpha, result_spec), cast(alpha, "f64"))
    is_exponential = tf.Abs(alpha - 1) < math.ulp(1.0)
    d = alpha + tf.SelectV2(alpha < 1, constant(2 / 3, "f64"), -1 / 3)

    def attempt(given: Sequence[Val], is_open: Val, *state: Val) -> list[Val]:
        """Up to an `alpha` of 1, a last step takes one more uniform."""
        (d, is_boosted), (drawn, last, is_ending, offsets, *pairs) = given, state
        is_trying, ends = is_open & ~is_ending, is_open & is_ending
        block = normals(stream.words(offsets), "f64")
        x, normal, offsets = _Pair(*pairs[:2]).take(is_trying, block, offsets)
        root = 1 + x / (3 * tf.Sqrt(d))
        v, is_tried = root * root * root, is_trying & (root > 0)
        block = uniforms(stream.words(offsets), "f64")
        u, uniform, offsets = _Pair(*pairs[2:]).take(is_tried | ends, block, offsets)
        is_squeezed = u < 1 - 0.0331 * tf.Square(x * x)
        fits = is_tried & (is_squeezed | (u < tf.Exp(x * x / 2 + d * (1 - v + tf.Log(v)))))
        results = tf.SelectV2(fits, d * v, drawn), tf.SelectV2(ends, u, last)
        return [is_trying & (is_boosted | ~fits), *results, fits, offsets, *normal, *uniform]

    nothing = _Pair(full_like(alpha, False, "i1"), full_like(alpha, 0))
    blank = [full_like(alpha, math.nan), full_like(alpha, 0)]
    start = [is_exponential, cast(places, "ui64") * COUNTS_PER_NUMBER, *nothing, *nothing]
    drawn, u = while_open(attempt, [d, alpha < 1], d > 0, blank, *start)
    drawn = tf.SelectV2(alpha < 1, drawn * u ** (1 / alpha), drawn)
    return _as_result(tf.SelectV2(is_exponential, -tf.Log(1 - u), drawn), result_spec)


@in_primitives(tf.StatelessRandomGammaV2)
def seeded_gamma(shape: Val, seed: Val, alpha: Val, result_spec: Spec) -> Val:
    key, counter = tf.StatelessRandomGetKeyCounter(seed)
    return tf.StatelessRandomGammaV3(shape, key, counter, PHILOX, alpha, result_spec=result_spec)


class _Uniforms(NamedTuple):
    """Those of each number's stretch. The numbers of a block are used from the last.

    The methods take functions, whose last arguments are the `parameters`, in f64. The tensors of
    the loops stay narrow, since XLA splits each access to a large one among its threads.
    """

    stream: Stream
    stretch: int
    places: Val
    parameters: Sequence[Val]

    def _repeat(self, step: Callable[..., list[Val]], wanted: Val, result: Val, *state: Val) -> Val:
        """Gives `step` one block after another, and then the parameters and its own results."""

        def next_block(given: Sequence[Val], *carried: Val) -> list[Val]:
            (places, *parameters), (*own, used) = given, carried
            words = self.stream.words(cast(places, "ui64") * self.stretch + used)
            wide = [cast(x, "f64") for x in parameters]
            return [*step(uniforms(words, "f64")[::-1], wide, *own), used + 1]

        given, unused = [self.places, *self.parameters], full_like(wanted, 0, "ui64")
        return while_open(next_block, given, wanted, [result], *state, unused)[0]

    def arrivals(self, wanted: Val, start: float, wait: Callable[..., tuple[Val, Val]]) -> Val:
        """How many arrivals are in time. `wait` moves a clock on by a uniform, and judges it."""

        def add_block(
            block: Sequence[Val], given: Sequence[Val], is_open: Val, count: Val, clock: Val
        ) -> list[Val]:
            for u in block:
                clock, is_due = wait(clock, u, *given)
                is_open &= is_due
                count += cast(is_open, "i32")
            return [is_open, count, clock]

        count, clock = full_like(wanted, 0, "i32"), full_like(wanted, start, "f64")
        return cast(self._repeat(add_block, wanted, count, clock), "f64")

    def accepted(self, wanted: Val, attempt: Callable[..., tuple[Val, Val]]) -> Val:
        """The first candidate that fits. `attempt` makes one of two uniforms, and judges it."""

        def try_block(
            block: Sequence[Val], given: Sequence[Val], is_open: Val, drawn: Val
        ) -> list[Val]:
            u, v = block
            candidate, fits = attempt(u - 0.5, v, *given)
            return [is_open & ~fits, tf.SelectV2(is_open, candidate, drawn)]

        return self._repeat(try_block, wanted, full_like(wanted, 0, "f64"))


def _poisson_wait(product: Val, u: Val, rate: Val) -> tuple[Val, Val]:
    product *= u
    return product, product > tf.Exp(-rate)


def _poisson_attempt(u: Val, v: Val, rate: Val) -> tuple[Val, Val]:
    b = 0.931 + 2.53 * tf.Sqrt(rate)
    a = 0.02483 * b - 0.059
    edge = 0.5 - tf.Abs(u)
    k = tf.Floor((2 * a / edge + b) * u + rate + 0.43)
    is_sure = (edge >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
    height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
    is_below = height <= tf.Exp(k * tf.Log(rate) - rate - log_factorial(k))
    return k, is_sure | ((k >= 0) & ((edge >= 0.013) | (v <= edge)) & is_below)


def poisson(stream: Stream, samples: Dim, rate: Val) -> Val:
    """Hörmann's transformed rejection, but for small rates. It needs no static shape."""
    rate, places = _grid(samples, rate)
    source = _Uniforms(stream, COUNTS_PER_NUMBER, places, [rate])
    rate = cast(rate, "f64")
    is_small, is_large = rate < _SMALL_MEAN, (rate >= _SMALL_MEAN) & tf.IsFinite(rate)
    few = source.arrivals(is_small, 1, _poisson_wait)
    many = source.accepted(is_large, _poisson_attempt)
    return tf.SelectV2(is_small, few, tf.SelectV2(is_large, many, rate))


@in_primitives(tf.StatelessRandomPoisson)
def seeded_poisson(seed: Val, lam: Val, result_spec: Spec) -> Val:
    stream = Stream.of(*tf.StatelessRandomGetKeyCounter(seed))
    return _as_result(poisson(stream, _samples_of_each(lam, result_spec), lam), result_spec)


def _binomial_wait(time: Val, u: Val, n: Val, p: Val) -> tuple[Val, Val]:
    time += tf.Ceil(tf.Log(u) / tf.Log1p(-p))
    return time, time <= n


def _binomial_attempt(u: Val, v: Val, n: Val, p: Val) -> tuple[Val, Val]:
    spread, mode = tf.Sqrt(n * p * (1 - p)), tf.Floor((n + 1) * p)
    b = 1.15 + 2.53 * spread
    a = 0.0248 * b + 0.01 * p - 0.0873
    edge = 0.5 - tf.Abs(u)
    k = tf.Floor((2 * a / edge + b) * u + n * p + 0.5)
    is_sure = (edge >= 0.07) & (v <= 0.92 - 4.2 / b)
    height = v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b)
    log_orders = (stirling(mode) - log_factorial(k)) + (stirling(n - mode) - log_factorial(n - k))
    is_below = height <= tf.Exp(log_orders + (k - mode) * tf.Log(p / (1 - p)))
    return k, is_sure | ((k >= 0) & (k <= n) & is_below)


@in_primitives(tf.StatelessRandomBinomial)
def binomial(seed: Val, counts: Val, probs: Val, result_spec: Spec) -> Val:
    """Hörmann's transformed rejection, but for small means. It counts the rarer outcome."""
    stream = Stream.of(*tf.StatelessRandomGetKeyCounter(seed))
    shape = sized_shape(counts + probs)
    counts, probs = broadcast(counts, shape), broadcast(probs, shape)
    samples = _samples_of_each(counts, result_spec)
    (n, places), (chance, _) = _grid(samples, counts), _grid(samples, probs)
    given = n, tf.Minimum(chance, 1 - chance)  # the difference is exact if it is the smaller
    n, p, chance = (cast(x, "f64") for x in (*given, chance))
    is_drawn = (n > 0) & (p > 0) & tf.IsFinite(n)
    is_small = n * p < _SMALL_MEAN
    source = _Uniforms(stream, _COUNTS_PER_SMALL_BINOMIAL, places, given)
    few = source.arrivals(is_drawn & is_small, 0, _binomial_wait)
    source = _Uniforms(stream, COUNTS_PER_NUMBER, places, given)
    many = source.accepted(is_drawn & ~is_small, _binomial_attempt)
    rare = tf.SelectV2(is_drawn | (p <= 0), tf.SelectV2(is_small, few, many), math.nan)
    drawn = tf.SelectV2(chance > 0.5, n - rare, rare)
    return _as_result(tf.SelectV2(n <= 0, 0, drawn), result_spec)


def _is_wide(low: Val, high: Val) -> Val:
    return (low < -_WIDE_BOUND) | ((high > _WIDE_BOUND) & (low <= 0))


def _strides(low: Val, high: Val) -> Val:
    """The blocks of one round. Between narrow bounds, a second block judges the first."""
    root = tf.Sqrt(low * low + 4)
    is_narrow = high - low < 2 * tf.Exp(0.5 + low * (low - root) / 4) / (low + root)
    return 1 + cast(is_narrow & ~_is_wide(low, high), "ui64")


def _blocks(convert: Callable[..., list[Val]], words: Sequence[Val], dtype: str) -> Val:
    """The numbers of each block in a row."""
    return cast(tf.Pack(convert(words, dtype), axis=1), dtype)


def _proposals(
    u: Val, plain: Val, next_u: Val, low: Val, high: Val, stride: Val
) -> tuple[Val, Val]:
    """Standard normals by Robert's methods, and whether each is kept.

    A row is a round, which has the uniforms and the normals of one block and the uniforms of the
    next. Invalid bounds give NaN, so that loops end.
    """
    root, is_wide, is_narrow = tf.Sqrt(low * low + 4), _is_wide(low, high), stride > 1
    flat, rate = u * (high - low) + low, (low + root) / 2
    tail, columns = low - tf.Log(u) / rate, range(2 if low.dtype == "f64" else 4)
    height = tf.Exp((tf.Square(tf.Maximum(low, 0)) - flat * flat) / 2)
    # In the tail, each even column proposes a number, and the next judges it.
    judges = tf.GatherV2(u, [column | 1 for column in columns], 1)
    fits_tail = (judges <= tf.Exp(-tf.Square(rate - tail) / 2)) & (tail < high)
    fits_tail &= constant([column % 2 == 0 for column in columns], "i1")
    fits = tf.SelectV2(is_narrow, next_u <= height, fits_tail)
    fits = tf.SelectV2(is_wide, (low <= plain) & (plain <= high), fits)
    z = tf.SelectV2(is_wide, plain, tf.SelectV2(is_narrow, flat, tail))
    is_valid = (low < high) & (is_wide | tf.IsFinite(root))
    return tf.SelectV2(is_valid, z, math.nan), fits | ~is_valid


def _one_in_each_row(stream: Stream, rows: int, lows: Val, highs: Val) -> Val:
    """Nearly every row needs one round, so the following rows are drawn at once on that guess.

    Those before the first row that finds no number are right, and the next turn starts there.
    A block is the same whichever row gets it, so an outer loop makes the blocks for many turns.
    """
    reach, stock = min(rows, _ROWS_AT_ONCE), min(4 * rows, _BLOCKS_AT_ONCE)
    lanes, strides = count_to(reach), cast(_strides(lows, highs), "i32")
    earliest = tf.Cumsum(strides, 0, exclusive=True)

    def use_stock(row: Val, start: Val, drawn: Val) -> list[Val]:
        words = stream.words(start + count_to(stock, "ui64"))
        u, plain = (_blocks(convert, words, lows.dtype) for convert in (uniforms, normals))
        _, width = static_shape(u)

        def has_stock(row: Val, used: Val, _drawn: Val) -> Val:
            return (row < rows) & (used + 2 * reach <= stock)

        def draw_more(row: Val, used: Val, drawn: Val) -> list[Val]:
            window = tf.Minimum(row + lanes, rows - 1)
            at = used + row_at(earliest, window) - row_at(earliest, row)
            given = (tf.ExpandDims(row_at(x, window), 1) for x in (lows, highs, strides))
            z, fits = _proposals(row_at(u, at), row_at(plain, at), row_at(u, at + 1), *given)
            choices = tf.Min(tf.SelectV2(fits, count_to(width), width), 1)
            first = tf.GatherV2(z, tf.Minimum(choices, width - 1), 1, batch_dims=1)
            drawn = tf.XlaDynamicUpdateSlice(drawn, first, tf.Pack([row]))
            done = tf.Min(tf.SelectV2(choices < width, reach, lanes), 0)
            ends = at + row_at(strides, window)
            return [row + done, row_at(ends, tf.Minimum(done, reach - 1)), drawn]

        row, used, drawn = while_loop(has_stock, draw_more, [row, 0, drawn])
        return [row, start + cast(used, "ui64"), drawn]

    initial = [constant(0), constant(0, "ui64"), constant(0, lows.dtype, [rows + reach])]
    drawn = while_loop(lambda row, *_: row < rows, use_stock, initial)[2]
    return part(drawn, 0, 0, rows)


def _row_by_row(stream: Stream, rows: Dim, samples: Dim, lows: Val, highs: Val) -> Val:
    width, count, total = 2 if lows.dtype == "f64" else 4, cast(samples, "i32"), rows * samples
    rounds = count_to(samples // width + 1, "ui64")

    def draw_more(filled: Val, at: Val, drawn: Val) -> list[Val]:
        row, missing = filled // count, count - filled % count
        low, high = row_at(lows, row), row_at(highs, row)
        stride = _strides(low, high)
        words, next_words = (stream.words(at + rounds * stride + i) for i in (0, 1))
        u, next_u = (_blocks(uniforms, x, low.dtype) for x in (words, next_words))
        z, fits = _proposals(u, _blocks(normals, words, low.dtype), next_u, low, high, stride)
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
        tf.Fill([total + 1], constant(0, lows.dtype)),
    ]
    drawn = while_loop(lambda filled, *_: filled < cast(total, "i32"), draw_more, initial)[2]
    return tf.Slice(drawn, [0], [total])


def truncated_rows(stream: Stream, rows: Dim, samples: Dim, *parameters: Val) -> Val:
    """One row after another from one stream, as TensorFlow draws them on one thread.

    The mean, the deviation and the bounds broadcast to `rows`. It needs no static shape.
    """
    mean, scale, start, end = (tf.BroadcastTo(x, [rows]) for x in parameters)
    is_mirrored = tf.Equal(start, -math.inf) | (end < mean)
    start, end = tf.SelectV2(is_mirrored, end, start), tf.SelectV2(is_mirrored, start, end)
    scale = tf.SelectV2(scale > 0, tf.SelectV2(is_mirrored, -scale, scale), math.nan)
    lows, highs = (start - mean) / scale, (end - mean) / scale
    if samples == 1 and isinstance(rows, int) and rows > 1:
        drawn = _one_in_each_row(stream, rows, lows, highs)
    else:
        drawn = _row_by_row(stream, rows, samples, lows, highs)
    standard = tf.Reshape(drawn, [rows, samples])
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
