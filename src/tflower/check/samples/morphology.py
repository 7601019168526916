"""Samples of the dilation of an image, and of its gradients."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.convolution import image_shape, window_of


@samples("Dilation2D", "Dilation2DBackpropInput", "Dilation2DBackpropFilter")
def dilation(d: Draw) -> None:
    x = d.tensor("input", image_shape(d))
    filters = d.tensor("filter", (d.between(1, 3), d.between(1, 3), x.shape[3]))
    for name in ("strides", "rates"):
        d.attr(name, window_of(d, 4, 2))
    d.attr("padding")
    if d.name != "Dilation2D":
        d.tensor("out_backprop", d.result_of("Dilation2D", x, filters)[0].shape)
