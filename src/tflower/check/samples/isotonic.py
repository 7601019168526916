"""Samples of isotonic regression."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("IsotonicRegression")
def isotonic(d: Draw) -> None:
    d.tensor("input", d.shape(1, 3))
    d.attr("output_dtype", "f32" if d.dtype_of("input") == "f32" else "f64")
