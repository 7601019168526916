"""Samples of the ops that crop or suppress boxes."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.types import FLOATS


@samples("NonMaxSuppressionV3", "NonMaxSuppressionV4")
def suppression(d: Draw) -> None:
    count = d.between(1, 6)
    d.tensor("boxes", (count, 4), (0.0, 1.0))
    d.tensor("scores", (count,), (0.0, 1.0))
    d.put("max_output_size", d.between(1, 4))
    d.put("iou_threshold", d.pick(0.5, 0.1))
    d.put("score_threshold", d.pick(0.0, 0.3))


@samples("CropAndResize", "CropAndResizeGradImage", "CropAndResizeGradBoxes")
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
