"""Samples of fractional pooling."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples


@samples("FractionalAvgPool", "FractionalAvgPoolGrad", "FractionalMaxPool", "FractionalMaxPoolGrad")
def fractional_pooling(d: Draw) -> None:
    shape = (d.between(1, 2), d.between(3, 7), d.between(3, 7), d.size())
    ratio = (1.0, d.pick(1.5, 2.0, 1.25), d.pick(1.5, 2.5, 1.0), 1.0)
    settings = {"pooling_ratio": ratio, "deterministic": True, "seed": d.between(1, 9), "seed2": 3}
    forward, first = d.name.removesuffix("Grad"), d.first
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
