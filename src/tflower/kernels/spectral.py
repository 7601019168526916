"""Fourier transforms over the last one, two or three axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tflower.kernels.checks import as_shape, check, check_min_rank, check_shape
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, numpy_dtype


def _check_covered(x: Array, sizes: Sequence[int]) -> None:
    check_min_rank(x, len(sizes), "the input")
    covered = all(have >= size for have, size in zip(x.shape[-len(sizes) :], sizes, strict=True))
    check(covered, f"the last sizes of {list(x.shape)} must be at least {list(sizes)}")


def _on_complex(transform: Callable[..., Any], rank: int, x: Array) -> Any:
    check_min_rank(x, rank, "the input")
    return transform(x, axes=range(-rank, 0)).astype(x.dtype) if x.size else x


def _lengths(fft_length: Array, rank: int) -> tuple[int, ...]:
    check_shape(fft_length, (rank,), "fft_length")
    return as_shape(fft_length, "fft_length")


def _transforms(rank: int, forward: str, inverse: str, from_real: str, to_real: str) -> None:
    kernel(forward)(partial(_on_complex, np.fft.fftn, rank))
    kernel(inverse)(partial(_on_complex, np.fft.ifftn, rank))

    @kernel(from_real)
    def real_forward(x: Array, fft_length: Array, *, Tcomplex: str) -> Any:
        lengths = _lengths(fft_length, rank)
        _check_covered(x, lengths)
        return np.fft.rfftn(x, lengths, range(-rank, 0)).astype(numpy_dtype(Tcomplex))

    @kernel(to_real)
    def real_inverse(x: Array, fft_length: Array, *, Treal: str) -> Any:
        lengths = _lengths(fft_length, rank)
        _check_covered(x, (*lengths[:-1], lengths[-1] // 2 + 1))
        return np.fft.irfftn(x, lengths, range(-rank, 0)).astype(numpy_dtype(Treal))


_transforms(1, "FFT", "IFFT", "RFFT", "IRFFT")
_transforms(2, "FFT2D", "IFFT2D", "RFFT2D", "IRFFT2D")
_transforms(3, "FFT3D", "IFFT3D", "RFFT3D", "IRFFT3D")
