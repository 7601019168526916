"""Fourier transforms over the last one, two or three axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tflower.kernels.checks import as_shape, check, check_min_rank, check_shape
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, numpy_dtype


def _check_covered(x: Array, sizes: Sequence[int]) -> None:
    check_min_rank(x, len(sizes), "the input")
    covered = all(have >= size for have, size in zip(x.shape[-len(sizes) :], sizes, strict=True))
    check(covered, f"the last sizes of {list(x.shape)} must be at least {list(sizes)}")


def _transforms(suffix: str, rank: int) -> None:
    axes = range(-rank, 0)

    def on_complex(transform: Callable[..., Any]) -> Callable[[Array], Any]:
        def run(x: Array) -> Any:
            check_min_rank(x, rank, "the input")
            return transform(x, axes=axes).astype(x.dtype) if x.size else x

        return run

    def lengths_in(fft_length: Array) -> tuple[int, ...]:
        check_shape(fft_length, (rank,), "fft_length")
        return as_shape(fft_length, "fft_length")

    kernel(f"FFT{suffix}")(on_complex(np.fft.fftn))
    kernel(f"IFFT{suffix}")(on_complex(np.fft.ifftn))

    @kernel(f"RFFT{suffix}")
    def from_real(x: Array, fft_length: Array, *, Tcomplex: str) -> Any:
        lengths = lengths_in(fft_length)
        _check_covered(x, lengths)
        return np.fft.rfftn(x, lengths, axes).astype(numpy_dtype(Tcomplex))

    @kernel(f"IRFFT{suffix}")
    def to_real(x: Array, fft_length: Array, *, Treal: str) -> Any:
        lengths = lengths_in(fft_length)
        _check_covered(x, (*lengths[:-1], lengths[-1] // 2 + 1))
        return np.fft.irfftn(x, lengths, axes).astype(numpy_dtype(Treal))


for _rank, _suffix in enumerate(("", "2D", "3D"), 1):
    _transforms(_suffix, _rank)
