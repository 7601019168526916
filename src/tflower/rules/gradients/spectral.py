"""Gradients of Fourier transforms. The adjoint of one is its inverse, up to a factor."""

from __future__ import annotations

from tflower.dialect.dims import Dims, product
from tflower.dialect.types import PARTS
from tflower.rewrite import tf
from tflower.rewrite.gradients import gradient
from tflower.rewrite.tensors import TfOp, as_dim, cast, count_to, dims_of, real_part
from tflower.rewrite.values import Val


def _padded(x: Val, sizes: Dims) -> Val:
    """With zeros at the ends of its last axes, which then have these sizes."""
    dims = dims_of(x)
    wanted = (*dims[: -len(sizes)], *sizes)
    if wanted == dims:
        return x
    return tf.Pad(x, [[0, size - dim] for dim, size in zip(dims, wanted, strict=True)])


def _transforms(rank: int, forward: TfOp, inverse: TfOp, from_real: TfOp, to_real: TfOp) -> None:
    def count_of(x: Val) -> Val:
        return cast(product(dims_of(x)[-rank:]), PARTS.get(x.dtype, x.dtype))

    @gradient(forward)
    def of_forward(dy: Val) -> Val:
        dx: Val = inverse(dy)
        return dx * cast(count_of(dy), dy.dtype)

    @gradient(inverse)
    def of_inverse(dy: Val) -> Val:
        dx: Val = forward(dy)
        return dx / cast(count_of(dy), dy.dtype)

    @gradient(from_real)
    def of_real_forward(dy: Val, input: Val, fft_length: Val) -> Val:
        whole = _padded(dy, (as_dim(tf.GatherV2(fft_length, rank - 1, 0)),))
        return _padded(real_part(inverse(whole)) * count_of(whole), dims_of(input)[-rank:])

    @gradient(to_real)
    def of_real_inverse(dy: Val, input: Val, fft_length: Val) -> Val:
        """A frequency stands for its mirror image too, unless that is itself."""
        length = dims_of(dy)[-1]
        is_single = tf.Equal(2 * count_to(length // 2 + 1) % length, 0)
        weights = (2 - cast(is_single, dy.dtype)) / count_of(dy)
        dx = from_real(dy, fft_length, Tcomplex=input.dtype) * cast(weights, input.dtype)
        return _padded(dx, dims_of(input)[-rank:])


_transforms(1, tf.FFT, tf.IFFT, tf.RFFT, tf.IRFFT)
_transforms(2, tf.FFT2D, tf.IFFT2D, tf.RFFT2D, tf.IRFFT2D)
_transforms(3, tf.FFT3D, tf.IFFT3D, tf.RFFT3D, tf.IRFFT3D)
