"""Samples of Fourier transforms."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D", "RFFT", "RFFT2D", "RFFT3D", "IRFFT")
@samples("IRFFT2D", "IRFFT3D")
def fourier(d: Draw) -> None:
    rank = int(d.name[-2]) if d.name.endswith("D") else 1
    if "RFFT" in d.name:
        d.attr("Tcomplex", f"complex<{d.attr('Treal')}>")
    sizes = d.tensor("input", d.shape(rank, 4)).shape[-rank:]
    if "RFFT" in d.name:
        d.put("fft_length", [d.between(1, max(size, 1)) for size in sizes], constant=1)
