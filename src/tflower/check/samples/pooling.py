"""Samples of pooling and its gradients."""

from __future__ import annotations

import math

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.convolution import draw_padding, image_shape, window_of


@samples("AvgPool", "AvgPool3D", "AvgPoolGrad", "AvgPool3DGrad", "MaxPoolWithArgmax", "MaxPool")
@samples("MaxPoolGrad", "MaxPoolGradGrad", "MaxPool3D", "MaxPool3DGrad", "MaxPool3DGradGrad")
@samples("MaxPoolV2", "MaxPoolGradV2", "MaxPoolGradGradV2", "MaxPoolGradWithArgmax")
def pooling(d: Draw) -> None:
    if d.goal.smooth and d.name == "MaxPool3DGradGrad":
        d.only(["f32"])  # its gradient is a MaxPool3DGrad, which does not take f64
    first, grads = d.first, d.name.count("Grad")
    if first == "orig_input_shape":
        image = np.zeros(d.put(first, image_shape(d)))
    elif d.goal.smooth and d.name.startswith("MaxPool3DGrad"):
        # TensorFlow takes these two for each other's gradient, but they treat ties differently.
        shape = image_shape(d)
        image = d.put(first, np.reshape(d.shuffled(range(math.prod(shape))), shape), constant=0.1)
    else:
        image = d.tensor(first, image_shape(d))
    ksize, strides = (
        tuple(d.put(name, window).tolist()) if d.name.endswith("V2") else d.attr(name, window)
        for name, window in (
            ("ksize", window_of(d, image.ndim, 3)),
            ("strides", window_of(d, image.ndim, 2)),
        )
    )
    draw_padding(d, image.ndim)
    if grads:
        (pooled,) = d.result_of(d.name.partition("Grad")[0], image, ksize=ksize, strides=strides)
        if "Max" in d.name and "Argmax" not in d.name:
            d.put("orig_output", pooled, constant=0.1)
        d.tensor("grad", pooled.shape if grads == 1 else image.shape)
        if "Argmax" in d.name:
            d.indices("argmax", pooled.shape, max(image[:1].size, 1))
