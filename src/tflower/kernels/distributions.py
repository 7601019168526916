"""Distributions with parameters. In most, each number has a stretch of the stream of its own."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, count
from operator import mul
from typing import Any

import numpy as np

from tflower.dialect.settings import COUNTS_PER_NUMBER
from tflower.kernels.checks import as_shape, check
from tflower.kernels.sampling import (
    Stream,
    keyed_stream,
    normal,
    reserved_stream,
    seeded_stream,
    uniform,
)
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array, dtype_name, numpy_dtype

_BLOCKS_AT_ONCE = 4
_SMALL_MEAN = 10
_COUNTS_PER_SMALL_BINOMIAL = 42
_WIDE_BOUND = 1.3
"""In standard deviations. With such a bound, enough of the plain normals lie inside."""
_SAMPLES_PER_ROW, _WORDS_PER_TRUNCATED = 100, 2000

_Block = tuple[list[float], list[float]]
"""What it gives as uniforms, and what as normals, each in the order of use."""


class _Stretch:
    """Uniforms and normals. Each kind takes the next block when it has used up its last."""

    def __init__(self, blocks: Iterator[_Block]) -> None:
        self.uniforms = (u for block in blocks for u in block[0])
        self.normals = (x for block in blocks for x in block[1])


def _stretches(stream: Stream, starts: Array) -> Iterator[_Stretch]:
    def blocks_from(firsts: Array | int) -> list[_Block]:
        offsets = np.add.outer(firsts, np.arange(_BLOCKS_AT_ONCE)).ravel()
        words = stream.blocks(offsets).ravel()
        kinds = (convert(words, "f64").reshape(len(offsets), -1) for convert in (uniform, normal))
        return list(zip(*(kind[:, ::-1].tolist() for kind in kinds), strict=True))

    ready = blocks_from(starts)
    for index, start in enumerate(starts.tolist()):
        later = map(blocks_from, count(start + _BLOCKS_AT_ONCE, _BLOCKS_AT_ONCE))
        first = ready[index * _BLOCKS_AT_ONCE : (index + 1) * _BLOCKS_AT_ONCE]
        yield _Stretch(chain(first, chain.from_iterable(later)))


def _check_ends_in(shape: tuple[int, ...], last: tuple[int, ...]) -> None:
    ends_so = len(shape) >= len(last) and shape[len(shape) - len(last) :] == last
    check(ends_so, f"the shape {list(shape)} must end in that of the parameters, {list(last)}")


def _each(
    draw: Callable[..., float],
    stream: Stream,
    shape: tuple[int, ...],
    parameters: Sequence[Array],
    strides: Array | int = COUNTS_PER_NUMBER,
) -> Array:
    """All the samples for one parameter are drawn before those for the next."""
    last = parameters[0].shape
    _check_ends_in(shape, last)
    if not (total := math.prod(shape)):
        return np.empty(shape)
    places = np.arange(total).reshape(math.prod(last), -1).T.reshape(shape)
    stretches = _stretches(stream, (places * strides).ravel())
    columns = (np.broadcast_to(x.astype(np.float64), shape).ravel() for x in parameters)
    return np.reshape(list(map(draw, stretches, *columns)), shape)


def _gamma(source: _Stretch, alpha: float) -> float:
    """The method of Marsaglia and Tsang."""
    if abs(alpha - 1) < math.ulp(1.0):
        return -math.log(1 - next(source.uniforms))
    d = alpha + (2 / 3 if alpha < 1 else -1 / 3)
    while d > 0:
        x = next(source.normals)
        if (v := (1 + x / math.sqrt(9 * d)) ** 3) <= 0:
            continue
        u = next(source.uniforms)
        if u < 1 - 0.0331 * x**4 or np.log(u) < x * x / 2 + d * (1 - v + math.log(v)):
            return float(d * v * (next(source.uniforms) ** (1 / alpha) if alpha < 1 else 1))
    return math.nan


@kernel("StatelessRandomGammaV2")
def seeded_gamma(shape: Array, seed: Array, alpha: Array) -> Array:
    return _each(_gamma, seeded_stream(seed), as_shape(shape), [alpha]).astype(alpha.dtype)


@kernel("StatelessRandomGammaV3")
def keyed_gamma(shape: Array, key: Array, counter: Array, alg: Array, alpha: Array) -> Array:
    stream = keyed_stream(key, counter, alg)
    return _each(_gamma, stream, as_shape(shape), [alpha]).astype(alpha.dtype)


@kernel("RandomGamma")
def gamma(shape: Array, alpha: Array, *, attrs: Attrs) -> Array:
    whole = as_shape(shape) + alpha.shape
    stream = reserved_stream(attrs, math.prod(whole) * COUNTS_PER_NUMBER)
    return _each(_gamma, stream, whole, [alpha]).astype(alpha.dtype)


def _candidates(source: _Stretch, a: float, b: float, centre: float) -> Iterator[tuple[float, ...]]:
    """For Hörmann's transformed rejection: a count, its distance from the edge, and a uniform."""
    for first, v in zip(source.uniforms, source.uniforms, strict=True):
        if edge := 0.5 - abs(first - 0.5):
            yield np.floor((2 * a / edge + b) * (first - 0.5) + centre), edge, v


def _poisson(source: _Stretch, rate: float) -> float:
    if rate < _SMALL_MEAN:
        products = accumulate(source.uniforms, mul)
        return next(k for k, product in enumerate(products) if product <= np.exp(-rate))
    if not math.isfinite(rate):
        return rate
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = 0.02483 * b - 0.059

    def fits(k: float, edge: float, v: float) -> bool:
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return True
        if k < 0 or (edge < 0.013 and v > edge):
            return False
        height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b))
        return bool(height <= k * math.log(rate) - rate - math.lgamma(k + 1))

    return next(found for found in _candidates(source, a, b, rate + 0.43) if fits(*found))[0]


def _poisson_counts(stream: Stream, shape: tuple[int, ...], rate: Array, dtype: str) -> Array:
    return _each(_poisson, stream, shape, [rate]).astype(numpy_dtype(dtype))


@kernel("StatelessRandomPoisson")
def seeded_poisson(shape: Array, seed: Array, lam: Array, *, dtype: str) -> Array:
    return _poisson_counts(seeded_stream(seed), as_shape(shape), lam, dtype)


@kernel("RandomPoissonV2")
def poisson(shape: Array, rate: Array, *, dtype: str, attrs: Attrs) -> Array:
    whole = as_shape(shape) + rate.shape
    stream = reserved_stream(attrs, math.prod(whole) * COUNTS_PER_NUMBER)
    return _poisson_counts(stream, whole, rate, dtype)


def _binomial(source: _Stretch, n: float, p: float) -> float:
    if n <= 0 or p <= 0:
        return 0
    if p > 0.5:
        return n - _binomial(source, n, 1 - p)
    if not math.isfinite(n * p):
        return math.nan
    if n * p < _SMALL_MEAN:
        trials = accumulate(np.ceil(np.log(u) / math.log1p(-p)) for u in source.uniforms)
        return next(k for k, used in enumerate(trials) if used > n)
    spread, mode = math.sqrt(n * p * (1 - p)), math.floor((n + 1) * p)
    b = 1.15 + 2.53 * spread
    a = 0.0248 * b + 0.01 * p - 0.0873

    def log_mass(k: float) -> float:
        return k * math.log(p / (1 - p)) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    def fits(k: float, edge: float, v: float) -> bool:
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return True
        height = np.log(v * (2.83 + 5.1 / b) * spread / (a / edge**2 + b))
        return bool(0 <= k <= n and height <= log_mass(k) - log_mass(mode))

    return next(found for found in _candidates(source, a, b, n * p + 0.5) if fits(*found))[0]


@kernel("StatelessRandomBinomial")
def binomial(shape: Array, seed: Array, counts: Array, probs: Array, *, dtype: str) -> Array:
    n, p = np.broadcast_arrays(counts.astype(np.float64), probs.astype(np.float64))
    is_small = n * np.minimum(p, 1 - p) < _SMALL_MEAN
    strides = np.where(is_small, _COUNTS_PER_SMALL_BINOMIAL, COUNTS_PER_NUMBER)
    drawn = _each(_binomial, seeded_stream(seed), as_shape(shape), [n, p], strides)
    return drawn.astype(numpy_dtype(dtype))


def _round(blocks: Iterator[Array], low: Any, high: Any) -> Any:
    """The standard normals between two bounds that the next blocks give.

    These are the proposals of Robert (1995). `high` is positive.
    """
    dtype, first = dtype_name(low.dtype), next(blocks)
    if low < -_WIDE_BOUND or (high > _WIDE_BOUND and low <= 0):
        z = normal(first, dtype)
        return z[(low <= z) & (z <= high)]
    root, u = np.sqrt(low * low + 4), uniform(first, dtype)
    check(np.isfinite(root), "the bounds are too far from the mean")
    if high - low < 2 * np.exp(0.5 + low * (low - root) / 4) / (low + root):
        z = u * (high - low) + low
        return z[uniform(next(blocks), dtype) <= np.exp((max(low, 0) ** 2 - z * z) / 2)]
    rate = (low + root) / 2
    z = low - np.log(u[::2]) / rate
    return z[(u[1::2] <= np.exp(-((rate - z) ** 2) / 2)) & (z < high)]


def _truncated_rows(stream: Stream, samples: int, parameters: Sequence[Array]) -> Array:
    """One row after another from one stream, as TensorFlow draws them on one thread."""
    rows = np.empty((parameters[0].size, samples), parameters[0].dtype)
    blocks = chain.from_iterable(stream.blocks(np.arange(256) + at) for at in count(0, 256))
    for row, mean, scale, start, end in zip(rows, *map(np.ravel, parameters), strict=True):
        is_valid = scale > 0 and start < end and (np.isfinite(start) or np.isfinite(end))
        check(
            is_valid, "it needs a positive deviation, and minval below maxval, one of them finite"
        )
        if start == -np.inf or end < mean:
            start, end, scale = end, start, -scale
        low, high = (start - mean) / scale, (end - mean) / scale
        check(low < high, "the bounds are too far from the mean")
        drawn: list[Any] = []
        while len(drawn) < samples:
            drawn += list(_round(blocks, low, high))
        row[:] = np.array(drawn[:samples], row.dtype) * scale + mean
    return rows


@kernel("StatelessParameterizedTruncatedNormal")
def seeded_truncated_normal(shape: Array, seed: Array, *given: Array) -> Array:
    sizes, parameters = as_shape(shape), np.broadcast_arrays(*given)
    _check_ends_in(sizes, parameters[0].shape)
    if 0 in sizes:
        return np.empty(sizes, given[0].dtype)
    samples = math.prod(sizes) // parameters[0].size
    return _truncated_rows(seeded_stream(seed), samples, parameters).T.reshape(sizes)


@kernel("ParameterizedTruncatedNormal")
def truncated_normal(shape: Array, *given: Array, attrs: Attrs) -> Array:
    sizes = as_shape(shape)
    check(sizes, "the shape cannot be empty")
    check(all(x.ndim <= 1 for x in given), "each parameter must be a scalar or a vector")
    rows, samples, total = sizes[0], math.prod(sizes[1:]), math.prod(sizes)
    if all(x.ndim == 0 for x in given):
        rows, samples = math.ceil(total / _SAMPLES_PER_ROW), _SAMPLES_PER_ROW
    parameters = [np.broadcast_to(x, rows) for x in given]
    stream = reserved_stream(attrs, rows * _WORDS_PER_TRUNCATED * (samples + 3) // 4)
    return _truncated_rows(stream, samples, parameters).ravel()[:total].reshape(sizes)
