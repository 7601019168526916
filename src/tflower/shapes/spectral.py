"""Shapes of Fourier transforms over the last `rank` axes."""

from __future__ import annotations

from functools import partial

from tflower.dialect.dims import Dims
from tflower.shapes.axes import chain, dim_at, part
from tflower.shapes.checks import expect_at_least, expect_min_rank, expect_that, stated_dims
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def on_complex(rank: int, x: Operand) -> Result:
    expect_min_rank(x, rank)
    return x.shape


def _real_and_complex_sizes(rank: int, fft_length: Operand) -> tuple[Dims, Dims]:
    expect_at_least(fft_length, 1)
    lengths = stated_dims(fft_length, rank)
    return lengths, (*lengths[:-1], lengths[-1] // 2 + 1)


def _transformed(x: Operand, read: Dims, written: Dims) -> Result:
    expect_min_rank(x, len(read))
    for axis, size in enumerate(read, -len(read)):
        expect_that(x, dim_at(x.shape, axis) >= size, f"end in sizes of at least {list(read)}")
    return chain(part(x.shape, 0, -len(read)), written)


def from_real(rank: int, x: Operand, fft_length: Operand) -> Result:
    real, halved = _real_and_complex_sizes(rank, fft_length)
    return _transformed(x, real, halved)


def to_real(rank: int, x: Operand, fft_length: Operand) -> Result:
    real, halved = _real_and_complex_sizes(rank, fft_length)
    return _transformed(x, halved, real)


shape_rule("FFT", "IFFT")(partial(on_complex, 1))
shape_rule("FFT2D", "IFFT2D")(partial(on_complex, 2))
shape_rule("FFT3D", "IFFT3D")(partial(on_complex, 3))
shape_rule("RFFT")(partial(from_real, 1))
shape_rule("RFFT2D")(partial(from_real, 2))
shape_rule("RFFT3D")(partial(from_real, 3))
shape_rule("IRFFT")(partial(to_real, 1))
shape_rule("IRFFT2D")(partial(to_real, 2))
shape_rule("IRFFT3D")(partial(to_real, 3))
