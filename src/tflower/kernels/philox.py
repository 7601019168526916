"""Philox4x32-10, the generator of TensorFlow's CPU kernels. NumPy has only its 64-bit form."""

from __future__ import annotations

import numpy as np

from tflower.kernels.tensors import Array

_WORD = 1 << 32


def philox(key: int, counter: int, count: int) -> Array:
    """`count` blocks of four 32-bit words, held as ui64, from a 128-bit counter onwards."""
    return philox_at(key, counter, np.arange(count))


def philox_at(key: int, counter: int, offsets: Array) -> Array:
    """The blocks that lie some counts after the counter."""
    key_high, key_low = divmod(key % _WORD**2, _WORD)
    upper, lower = (np.uint64(half) for half in divmod(counter % _WORD**4, _WORD**2))
    counts = offsets.astype(np.uint64) + lower
    (b, a), (d, c) = np.divmod(counts, _WORD), np.divmod(upper + (counts < lower), _WORD)
    for _ in range(10):
        high0, low0 = np.divmod(0xD2511F53 * a, _WORD)
        high1, low1 = np.divmod(0xCD9E8D57 * c, _WORD)
        a, b, c, d = high1 ^ b ^ key_low, low1, high0 ^ d ^ key_high, low0
        key_low, key_high = (key_low + 0x9E3779B9) % _WORD, (key_high + 0xBB67AE85) % _WORD
    return np.stack([a, b, c, d], axis=1)
