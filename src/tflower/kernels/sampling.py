"""Stateless random ops. Their numbers follow from their seeds, as on TensorFlow's CPU."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tflower.kernels.checks import as_int, as_shape, check, check_rank, check_shape
from tflower.kernels.philox import PHILOX, philox
from tflower.kernels.precision import FRACTION_BITS
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, numpy_dtype

_AUTOMATIC = 3
_SEEDING_KEY = 0x02461E29_3EC8F720
_SMALLEST_UNIFORM = 1e-7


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


def _uniform(words: Array, dtype: str) -> Array:
    bits = words[::2] << 32 | words[1::2] if dtype == "f64" else words
    steps = 1 << FRACTION_BITS[dtype]
    return np.asarray(bits % steps / steps, numpy_dtype(dtype))


def _normal(words: Array, dtype: str) -> Array:
    """The Box-Muller transform."""
    first, second = _uniform(words, "f64" if dtype == "f64" else "f32").reshape(-1, 2).T
    radius = np.sqrt(-2 * np.log(np.maximum(first, _SMALLEST_UNIFORM)))
    angle = (2 * np.pi * second.astype(np.float64)).astype(second.dtype)
    pairs = np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1)
    return pairs.ravel().astype(numpy_dtype(dtype))


def _distribution(
    seeded_op: str, keyed_op: str, convert: Callable[..., Array]
) -> Callable[..., Array]:
    """Registers the op that takes a seed, and its V2 that takes a key and a counter."""

    @kernel(keyed_op)
    def keyed(
        shape: Array, key: Array, counter: Array, alg: Array, *ends: Array, dtype: str
    ) -> Array:
        check(as_int(alg, "alg") in (PHILOX, _AUTOMATIC), f"algorithm {alg} is not Philox")
        check_shape(key, (1,), "the key")
        check(counter.ndim == 1 and counter.size >= 2, "the counter must have 2 or more elements")
        sizes = as_shape(shape)
        count = math.prod(sizes)
        if not count:
            return np.empty(sizes, numpy_dtype(dtype))
        blocks = math.ceil(count / (2 if dtype.endswith("64") else 4))
        words = philox(int(key[0]), _joined(counter), blocks).ravel()
        return convert(words, dtype, *ends)[:count].reshape(sizes)

    @kernel(seeded_op)
    def seeded(shape: Array, seed: Array, *ends: Array, dtype: str) -> Array:
        return keyed(shape, *key_counter_and_algorithm(seed), *ends, dtype=dtype)

    return seeded


_seeded_uniform = _distribution("StatelessRandomUniform", "StatelessRandomUniformV2", _uniform)
_distribution("StatelessRandomNormal", "StatelessRandomNormalV2", _normal)
_distribution("StatelessRandomUniformInt", "StatelessRandomUniformIntV2", _between)
_distribution("StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2", _full_range)


@kernel("StatelessMultinomial")
def multinomial(logits: Array, num_samples: Array, seed: Array, *, output_dtype: str) -> Any:
    """A logit that is not finite is never drawn."""
    check_rank(logits, 2, "logits")
    check(logits.shape[1], "there must be at least one class")
    shape = np.array([len(logits), as_int(num_samples, "num_samples")])
    draws = _seeded_uniform(shape, seed, dtype="f64")
    scores = logits.astype(np.float64)
    finite = np.isfinite(scores)
    highest = scores.max(axis=1, keepdims=True, where=finite, initial=-np.inf)
    totals = np.where(finite, np.exp(scores - highest), 0).cumsum(axis=1)
    chosen = np.empty(draws.shape, numpy_dtype(output_dtype))
    for row, running in enumerate(totals):
        chosen[row] = np.searchsorted(running, draws[row] * running[-1], side="right")
    return chosen
