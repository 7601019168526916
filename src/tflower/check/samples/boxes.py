"""Samples of the ops that crop boxes."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("CropAndResize", "CropAndResizeGradImage", "CropAndResizeGradBoxes")
def crop_and_resize(d: Draw) -> None:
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
