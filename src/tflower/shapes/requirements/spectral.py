"""Requirements of Fourier transforms."""

from __future__ import annotations

from tflower.shapes.requirements.table import (
    Given,
    require_at_least,
    require_min_rank,
    require_shape,
    require_that,
    requirement,
)


def _transforms(suffix: str, rank: int) -> None:
    @requirement(f"FFT{suffix}", f"IFFT{suffix}")
    def on_complex(x: Given) -> None:
        require_min_rank(x, rank)

    def covers(x: Given, fft_length: Given, halved: bool) -> None:
        on_complex(x)
        require_shape(fft_length, [rank])
        require_at_least(fft_length, 1)
        if fft_length.known:
            *outer, last = fft_length.known
            least = [*outer, last // 2 + 1 if halved else last]
            fits = all(have >= size for have, size in zip(x.shape[-rank:], least, strict=True))
            require_that(x, fits, f"end in sizes of at least {least}")

    requirement(f"RFFT{suffix}")(lambda x, fft_length: covers(x, fft_length, halved=False))
    requirement(f"IRFFT{suffix}")(lambda x, fft_length: covers(x, fft_length, halved=True))


for _rank, _suffix in enumerate(("", "2D", "3D"), 1):
    _transforms(_suffix, _rank)
