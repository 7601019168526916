"""Samples of the ops that normalize."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.convolution import channels_of

_POSITIVE = (0.2, 2.0)


@samples("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", "FusedBatchNormGrad")
@samples("FusedBatchNormGradV2", "FusedBatchNormGradV3")
def batch_norm(d: Draw) -> None:
    d.attr("epsilon", d.pick(0.25, 0.0009765625))
    if "U" in d.definition.attrs:
        d.attr("U", "f32")
    shape = d.tensor("x", d.shape(*[len(d.attr("data_format"))] * 2)).shape
    for arg in d.definition.inputs:
        if arg.name == "y_backprop":
            d.tensor(arg.name, shape)
        elif arg.name != "x":
            is_variance = arg.name in ("variance", "reserve_space_2")
            d.tensor(arg.name, [channels_of(d, shape)], _POSITIVE if is_variance else None)


@samples("LRN", "LRNGrad")
def local_response_norm(d: Draw) -> None:
    for name, value in (("bias", d.pick(1.0, 2.0)), ("alpha", 0.5), ("beta", d.pick(0.5, 0.75))):
        d.attr(name, value)
    d.attr("depth_radius", d.between(0, 2))
    image = d.tensor("input" if d.name == "LRN" else "input_image", d.shape(4, 4))
    if d.name == "LRNGrad":
        d.tensor("input_grads", image.shape)
        d.put("output_image", d.result_of("LRN", image)[0], constant=0.1)


@samples("AdjustContrastv2")
def adjust_contrast(d: Draw) -> None:
    d.tensor("images", d.shape(3, 4))
    d.tensor("contrast_factor", ())
