"""Samples of the ops that resize images."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.convolution import image_shape
from tflower.dialect.types import INTEGERS


@samples("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeNearestNeighborGrad")
@samples("ResizeArea")
def resize(d: Draw) -> None:
    # These add in f32, as TensorFlow does. Huge integers would cancel and leave only its rounding.
    sums_integers = d.name in ("ResizeArea", "ResizeBicubic") and d.dtype_of(d.first) in INTEGERS
    d.tensor(d.first, image_shape(d), (0, 100) if sums_integers else None)
    d.put("size", [d.between(1, 6), d.between(1, 6)])


@samples("ResizeBilinearGrad", "ResizeBicubicGrad")
def resize_grad(d: Draw) -> None:
    batch, _, _, depth = d.tensor("original_image", image_shape(d)).shape
    d.tensor("grads", (batch, d.between(1, 6), d.between(1, 6), depth))


@samples("ScaleAndTranslate", "ScaleAndTranslateGrad")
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
