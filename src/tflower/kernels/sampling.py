"""Random ops. Their numbers follow from their seeds, as on TensorFlow's CPU."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tflower.dialect.generators import STATE_NAME, own_seed
from tflower.dialect.settings import COUNTS_PER_NUMBER, PHILOX
from tflower.kernels.checks import as_int, as_shape, check, check_rank, check_shape
from tflower.kernels.handles import Variable
from tflower.kernels.philox import philox, philox_at
from tflower.kernels.precision import FRACTION_BITS, finite_range
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array, numpy_dtype

_AUTOMATIC = 3
_SEEDING_KEY = 0x02461E29_3EC8F720
_MIN_UNIFORM = 1e-7
_TRUNCATION = 2


def _joined(halves: Array) -> int:
    low, high = (int(half) % 2**64 for half in halves[:2])
    return high << 64 | low


@kernel("StatelessRandomGetKeyCounter")
def key_and_counter(seed: Array) -> tuple[Array, Array]:
    check_shape(seed, (2,), "the seed")
    key, upper = _full_range(philox(_SEEDING_KEY, _joined(seed), 1).ravel(), "ui64")
    return np.array([key], np.uint64), np.array([0, upper], np.uint64)


@kernel("StatelessRandomGetAlg")
def algorithm() -> Array:
    return np.array(PHILOX, np.int32)


@kernel("StatelessRandomGetKeyCounterAlg")
def key_counter_and_algorithm(seed: Array) -> tuple[Array, ...]:
    return (*key_and_counter(seed), algorithm())


def _full_range(words: Array, dtype: str) -> Array:
    wide = dtype.endswith("64")
    return (words[1::2] << 32 | words[::2] if wide else words).astype(numpy_dtype(dtype))


def _between(words: Array, dtype: str, low: Array, high: Array) -> Array:
    span = as_int(high, "maxval") - as_int(low, "minval")
    check(span > 0, f"minval {low} must be below maxval {high}")
    offsets = _full_range(words, "u" + dtype.lstrip("u")) % span
    return np.asarray(offsets.astype(low.dtype) + low)


def uniform(words: Array, dtype: str) -> Array:
    bits = words[::2] << 32 | words[1::2] if dtype == "f64" else words
    steps = 1 << FRACTION_BITS[dtype]
    return np.asarray(bits % steps / steps, numpy_dtype(dtype))


def normal(words: Array, dtype: str) -> Array:
    """The Box-Muller transform."""
    first, second = uniform(words, "f64" if dtype == "f64" else "f32").reshape(-1, 2).T
    radius = np.sqrt(-2 * np.log(np.maximum(first, _MIN_UNIFORM)))
    angle = (2 * np.pi * second.astype(np.float64)).astype(second.dtype)
    pairs = np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1)
    return pairs.ravel().astype(numpy_dtype(dtype))


class Stream(NamedTuple):
    key: int
    counter: int

    def words(self, count: int) -> Array:
        """At least so many, in whole blocks."""
        return philox(self.key, self.counter, math.ceil(count / 4)).ravel()

    def blocks(self, offsets: Array) -> Array:
        return philox_at(self.key, self.counter, offsets)


def keyed_stream(key: Array, counter: Array, alg: Array) -> Stream:
    check(as_int(alg, "alg") in (PHILOX, _AUTOMATIC), f"algorithm {alg} is not Philox")
    check_shape(key, (1,), "the key")
    check(counter.ndim == 1 and counter.size >= 2, "the counter must have 2 or more elements")
    return Stream(int(key[0]), _joined(counter))


def seeded_stream(seed: Array) -> Stream:
    return keyed_stream(*key_counter_and_algorithm(seed))


def reserved_stream(attrs: Attrs, blocks: int) -> Stream:
    """The next blocks of an op's own generator, whose name and variable an engine gives."""
    name, state = attrs.get(STATE_NAME) or ("", Variable(np.zeros(2, np.int64)))
    used, run_seed = state.read().tolist()
    state.value = state.read() + np.array([blocks, 0])
    key, upper = attrs["seed"], attrs["seed2"]
    if key == upper == 0:
        key = run_seed ^ own_seed(name)
    return Stream(key, _joined(np.array([used, upper])))


_Draw = Callable[..., Array]
"""From a stream, a count, a dtype and any more operands to a vector of at least that count."""


def _from_words(convert: Callable[..., Array]) -> _Draw:
    def draw(stream: Stream, count: int, dtype: str, *ends: Array) -> Array:
        return convert(stream.words(count * (2 if dtype.endswith("64") else 1)), dtype, *ends)

    return draw


def _truncated_normal(stream: Stream, count: int, dtype: str) -> Array:
    """Each group of as many numbers as one block gives draws from a stretch of its own."""
    wide, size = ("f64", 2) if dtype == "f64" else ("f32", 4)
    starts = np.arange(math.ceil(count / size)) * (size * COUNTS_PER_NUMBER // 4)
    drawn, filled = np.empty((len(starts), size), numpy_dtype(wide)), np.zeros(len(starts), int)
    while (groups := np.flatnonzero(filled < size)).size:
        for column in normal(stream.blocks(starts[groups]).ravel(), wide).reshape(-1, size).T:
            fits = (np.abs(column) < _TRUNCATION) & (filled[groups] < size)
            drawn[groups[fits], filled[groups[fits]]] = column[fits]
            filled[groups[fits]] += 1
        starts += 1
    return drawn.ravel().astype(numpy_dtype(dtype))


def _shaped(draw: _Draw, stream: Stream, shape: Array, dtype: str, *ends: Array) -> Array:
    sizes = as_shape(shape)
    if not (count := math.prod(sizes)):
        return np.empty(sizes, numpy_dtype(dtype))
    return draw(stream, count, dtype, *ends)[:count].reshape(sizes)


def _distribution(draw: _Draw, seeded_op: str, keyed_op: str, *own_generator: str) -> None:
    """Registers the op that takes a seed, the one that takes a key and a counter, and any third."""

    @kernel(seeded_op)
    def seeded(shape: Array, seed: Array, *ends: Array, dtype: str) -> Array:
        return _shaped(draw, seeded_stream(seed), shape, dtype, *ends)

    @kernel(keyed_op)
    def keyed(
        shape: Array, key: Array, counter: Array, alg: Array, *ends: Array, dtype: str
    ) -> Array:
        return _shaped(draw, keyed_stream(key, counter, alg), shape, dtype, *ends)

    @kernel(*own_generator)
    def next_numbers(shape: Array, *ends: Array, attrs: Attrs) -> Array:
        stream = reserved_stream(attrs, math.prod(as_shape(shape)) * COUNTS_PER_NUMBER)
        return _shaped(draw, stream, shape, attrs["Tout" if ends else "dtype"], *ends)


_uniforms, _normals = _from_words(uniform), _from_words(normal)
_distribution(_uniforms, "StatelessRandomUniform", "StatelessRandomUniformV2", "RandomUniform")
_distribution(_normals, "StatelessRandomNormal", "StatelessRandomNormalV2", "RandomStandardNormal")
_distribution(
    _truncated_normal, "StatelessTruncatedNormal", "StatelessTruncatedNormalV2", "TruncatedNormal"
)
_distribution(
    _from_words(_between),
    "StatelessRandomUniformInt",
    "StatelessRandomUniformIntV2",
    "RandomUniformInt",
)
_distribution(
    _from_words(_full_range), "StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2"
)


def _classes(stream: Stream, logits: Array, num_samples: Array, dtype: str) -> Array:
    """A logit that is not finite is never drawn."""
    check_rank(logits, 2, "logits")
    check(logits.shape[1], "there must be at least one class")
    shape = np.array([len(logits), as_int(num_samples, "num_samples")])
    draws = _shaped(_uniforms, stream, shape, "f64")
    scores = logits.astype(np.float64)
    finite = np.isfinite(scores)
    highest = scores.max(axis=1, keepdims=True, where=finite, initial=-np.inf)
    totals = np.where(finite, np.exp(scores - highest), 0).cumsum(axis=1)
    chosen = np.empty(draws.shape, numpy_dtype(dtype))
    for row, running in enumerate(totals):
        chosen[row] = np.searchsorted(running, draws[row] * running[-1], side="right")
    return chosen


@kernel("StatelessMultinomial")
def seeded_multinomial(
    logits: Array, num_samples: Array, seed: Array, *, output_dtype: str
) -> Array:
    return _classes(seeded_stream(seed), logits, num_samples, output_dtype)


@kernel("Multinomial")
def multinomial(logits: Array, num_samples: Array, *, output_dtype: str, attrs: Attrs) -> Array:
    check_rank(logits, 2, "logits")
    words_per_row = math.ceil(as_int(num_samples, "num_samples") / 4) * 4 * 2
    stream = reserved_stream(attrs, len(logits) * words_per_row * COUNTS_PER_NUMBER)
    return _classes(stream, logits, num_samples, output_dtype)


def _swaps(value: Array) -> int:
    return len(value) - 1 if value.size > 1 else 0


def _shuffled(stream: Stream, value: Array) -> Array:
    """The Fisher-Yates shuffle of the rows."""
    if not (swaps := _swaps(value)):
        return value
    order = list(range(len(value)))
    for place, word in enumerate(stream.words(swaps)[:swaps].tolist()):
        other = place + word % (len(order) - place)
        order[place], order[other] = order[other], order[place]
    return value[order]


@kernel("StatelessShuffle")
def keyed_shuffle(value: Array, key: Array, counter: Array, alg: Array) -> Array:
    return _shuffled(keyed_stream(key, counter, alg), value)


@kernel("RandomShuffle")
def shuffle(value: Array, *, attrs: Attrs) -> Array:
    return _shuffled(reserved_stream(attrs, math.ceil(_swaps(value) / 4)), value)


@kernel("StochasticCastToInt")
def stochastic_cast(x: Array, key: Array, counter: Array, alg: Array, *, Tout: str) -> Array:
    """It rounds away from zero as often as the fraction says, and saturates."""
    draws = _shaped(_uniforms, keyed_stream(key, counter, alg), np.array(x.shape, int), "f64")
    fraction, whole = np.modf(np.nan_to_num(x.astype(np.float64)))
    rounded = whole + np.sign(fraction) * (draws < np.abs(fraction))
    return np.asarray(np.clip(rounded, *finite_range(numpy_dtype(Tout))), numpy_dtype(Tout))
