"""Samples of simulated quantization."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples


@samples("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxArgsGradient", "FakeQuantWithMinMaxVars")
@samples("FakeQuantWithMinMaxVarsGradient", "FakeQuantWithMinMaxVarsPerChannel")
@samples("FakeQuantWithMinMaxVarsPerChannelGradient")
def fake_quant(d: Draw) -> None:
    shape = d.tensor("inputs", d.shape(1, 4)).shape
    d.attr("num_bits", d.pick(8, 4, 2))
    for name, ends in (("min", (-1.0, 0.0, -0.375)), ("max", (1.0, 6.0, 0.625))):
        if "Args" in d.name:
            d.attr(name, d.pick(*ends))
        else:
            d.put(name, np.full(shape[-1:] if "Channel" in d.name else (), d.pick(*ends)), 0.5)
    if d.name.endswith("Gradient"):
        d.tensor("gradients", shape)


@samples("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
@samples("QuantizeAndDequantizeV4Grad")
def quantize(d: Draw) -> None:
    shape = d.tensor("input", d.shape(1, 4)).shape
    axis = d.attr("axis", d.pick(-1, d.between(0, len(shape) - 1)))
    ends = () if axis == -1 else (shape[axis],)
    d.tensor("input_min", ends, (-2, 0))
    d.tensor("input_max", ends, (0.25, 2))
    if d.name.endswith("Grad"):
        d.tensor("gradients", shape)
    elif d.name.endswith("V3"):
        d.put("num_bits", d.pick(8, 4, 3))
    else:
        d.attr("num_bits", d.pick(8, 4, 3))
