"""Operands of Fourier transforms."""

from __future__ import annotations

from tflower.check.rules.instances import Draw
from tflower.check.samples.operands.table import operands


@operands(*(f"{kind}FFT{form}" for kind in ("", "I", "R", "IR") for form in ("", "2D", "3D")))
def fourier(d: Draw) -> None:
    rank = int(d.name[-2]) if d.name.endswith("D") else 1
    if "RFFT" in d.name:
        d.attr("Tcomplex", f"complex<{d.attr('Treal')}>")
    sizes = d.tensor("input", d.shape(rank, 4)).shape[-rank:]
    if "RFFT" in d.name:
        d.put("fft_length", [d.between(1, max(size, 1)) for size in sizes], constant=1)
