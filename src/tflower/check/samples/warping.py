"""Samples of projective transforms of images."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def warp(d: Draw) -> None:
    count = len(d.tensor("images", [d.size() for _ in range(4)]))
    # Eighths are exact, so no pixel lies on the other side of a border by rounding.
    affine = [[d.between(-24, 24) / 8 for _ in range(6)] for _ in range(d.pick(1, count))]
    d.put("transforms", [[*row, 0, 0] for row in affine], constant=0.1)
    d.put("output_shape", [d.size(), d.size()])
    if d.name == "ImageProjectiveTransformV3":
        d.put("fill_value", d.between(0, 3))
    d.attr("interpolation", d.pick("NEAREST", "BILINEAR"))
    d.attr("fill_mode", d.pick("CONSTANT", "NEAREST", "REFLECT", "WRAP"))
