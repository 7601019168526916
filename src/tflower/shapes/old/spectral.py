"""Shapes of Fourier transforms."""

from __future__ import annotations

from tflower.dialect.types import Shape
from tflower.shapes.old.dims import chain, ints_of, part
from tflower.shapes.old.table import Operand, shape_rule


@shape_rule("FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D")
def on_complex(x: Operand) -> Shape:
    return x.shape


@shape_rule("IRFFT", "IRFFT2D", "IRFFT3D")
def to_real(x: Operand, fft_length: Operand) -> Shape:
    lengths = ints_of(fft_length)
    return chain(part(x.shape, 0, -len(lengths)), lengths) if lengths else None


@shape_rule("RFFT", "RFFT2D", "RFFT3D")
def from_real(x: Operand, fft_length: Operand) -> Shape:
    full = to_real(x, fft_length)
    return full and (*full[:-1], full[-1] and full[-1] // 2 + 1)
