"""Sample inputs for every stateless op, in a file for each family of kernels."""

from functools import cache
from importlib import import_module

from samples.making import Sample, reseed

FAMILIES = [
    *("elementwise", "special", "forwarding", "reshaping", "slicing", "padding", "gathering"),
    *("reductions", "segments", "searching", "linalg", "diagonals", "nn", "convolution"),
    *("pooling", "fractional", "normalization", "fused", "resizing", "boxes", "quantization"),
    *("sampling", "spectral", "warping"),
]


@cache
def family_samples(family: str) -> list[Sample]:
    reseed()
    return list(import_module(f"samples.{family}").samples())


def all_samples() -> list[Sample]:
    """Those that TensorFlow rejects too; see `Sample.rejected`."""
    return [sample for family in FAMILIES for sample in family_samples(family)]
