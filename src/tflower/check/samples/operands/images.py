"""Operands of the ops that crop images, or pool them by fractions."""

from __future__ import annotations

import numpy as np

from tflower.check.rules.instances import Draw
from tflower.check.samples.operands.table import operands
from tflower.dialect.types import FLOATS


@operands("CropAndResize", "CropAndResizeGradImage", "CropAndResizeGradBoxes")
def crop_and_resize(d: Draw) -> None:
    d.only(FLOATS)
    shape = (d.between(1, 2), d.between(2, 5), d.between(2, 5), d.size())
    if d.name.endswith("Image"):
        d.put("image_size", shape)
    else:
        shape = d.tensor("image", shape).shape
    count, crop = d.short_size(), (d.size(), d.short_size())
    # Off the pixels and the edges, where rounding would decide which ones are read.
    d.put("boxes", [[d.between(-2, 12) / 10 + 0.013 for _ in range(4)] for _ in range(count)], 0.3)
    d.indices("box_ind", [count], shape[0])
    if "Grad" in d.name:
        d.tensor("grads", (count, *crop, shape[3]))
    else:
        d.put("crop_size", crop)


@operands(*(f"Fractional{kind}Pool{grad}" for kind in ("Avg", "Max") for grad in ("", "Grad")))
def fractional_pooling(d: Draw) -> None:
    d.only(FLOATS)
    shape = (d.between(1, 2), d.between(3, 7), d.between(3, 7), d.size())
    ratio = (1.0, d.pick(1.5, 2.0, 1.25), d.pick(1.5, 2.5, 1.0), 1.0)
    settings = {"pooling_ratio": ratio, "deterministic": True, "seed": d.between(1, 9), "seed2": 3}
    forward, first = d.name.removesuffix("Grad"), d.definition.inputs[0].name
    image = np.zeros(d.put(first, shape)) if first.endswith("shape") else d.tensor(first, shape)
    if forward == d.name:
        for name, value in settings.items():
            d.attr(name, value)
        return
    d.attr("overlapping")
    pooled, rows, columns = d.result_of(forward, image, **settings)
    if "Max" in d.name:
        d.put("orig_output", pooled, constant=0.1)
    d.tensor("out_backprop", pooled.shape)
    d.put("row_pooling_sequence", rows)
    d.put("col_pooling_sequence", columns)


@operands("ScaleAndTranslate", "ScaleAndTranslateGrad")
def scale_and_translate(d: Draw) -> None:
    shape, size = (d.size(), d.between(2, 5), d.between(2, 5), d.size()), (d.size(), d.size())
    d.attr("kernel_type", d.pick("lanczos3", "triangle", "keyscubic", "gaussian", "box"))
    if d.name.endswith("Grad"):
        batch, _, _, depth = d.tensor("original_image", shape).shape
        d.tensor("grads", (batch, *size, depth))
    else:
        d.tensor("images", shape)
        d.put("size", size)
    d.put("scale", [d.pick(1.0, 0.55, 1.7) for _ in size])
    d.put("translation", [d.pick(0.0, 0.37, -0.61) for _ in size])


@operands("ExtractImagePatches")
def image_patches(d: Draw) -> None:
    d.tensor("images", (d.size(), d.between(3, 6), d.between(3, 6), d.size()))
    for name in ("ksizes", "strides", "rates"):
        d.attr(name, (1, d.between(1, 2), d.between(1, 2), 1))


@operands("ImageProjectiveTransformV3")
def warp(d: Draw) -> None:
    count = len(d.tensor("images", [d.size() for _ in range(4)]))
    # Eighths are exact, so no pixel lies on the other side of a border by rounding.
    affine = [[d.between(-24, 24) / 8 for _ in range(6)] for _ in range(d.pick(1, count))]
    d.put("transforms", [[*row, 0, 0] for row in affine], constant=0.1)
    d.put("output_shape", [d.size(), d.size()])
    d.put("fill_value", d.between(0, 3))
    d.attr("interpolation", d.pick("NEAREST", "BILINEAR"))
    d.attr("fill_mode", d.pick("CONSTANT", "NEAREST", "REFLECT", "WRAP"))


@operands("AdjustContrastv2")
def adjust_contrast(d: Draw) -> None:
    d.tensor("images", d.shape(3, 4))
    d.tensor("contrast_factor", ())
