"""Fourier transforms."""

from __future__ import annotations

from tflower.dialect.dims import Dims
from tflower.dialect.types import Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import known, part, rank_of, sized_shape, static
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import lowering

_COMPLEX_TRANSFORMS = {
    "FFT": ("FFT", 1),
    "FFT2D": ("FFT", 2),
    "FFT3D": ("FFT", 3),
    "IFFT": ("IFFT", 1),
    "IFFT2D": ("IFFT", 2),
    "IFFT3D": ("IFFT", 3),
}


def _transformed(x: Val, kind: str, lengths: Dims, result: Spec) -> Val:
    spec = result.with_shape(sized_shape(result))
    return stablehlo.fft(x, fft_type=kind, fft_length=lengths, result_spec=spec)


def _cropped(x: Val, sizes: Dims) -> Val:
    for axis, size in enumerate(sizes, rank_of(x) - len(sizes)):
        x = part(x, axis, 0, size)
    return x


@lowering(*ops_named(_COMPLEX_TRANSFORMS))
def fourier(input: Val, op_name: str) -> Val:
    kind, rank = _COMPLEX_TRANSFORMS[op_name]
    return _transformed(input, kind, static(*sized_shape(input)[-rank:]), input.spec)


@lowering(tf.RFFT, tf.RFFT2D, tf.RFFT3D)
def fourier_of_reals(input: Val, fft_length: Val, result_spec: Spec) -> Val:
    lengths = known(fft_length, "length")
    return _transformed(_cropped(input, lengths), "RFFT", lengths, result_spec)


@lowering(tf.IRFFT, tf.IRFFT2D, tf.IRFFT3D)
def fourier_to_reals(input: Val, fft_length: Val, result_spec: Spec) -> Val:
    lengths = known(fft_length, "length")
    half = _cropped(input, (*lengths[:-1], lengths[-1] // 2 + 1))
    return _transformed(half, "IRFFT", lengths, result_spec)
