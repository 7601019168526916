"""Samples of the ops that pad, or move blocks between axes."""

from __future__ import annotations

import math

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.types import NUMBERS


@samples("Pad", "PadV2", "MirrorPad", "MirrorPadGrad")
def pad(d: Draw) -> None:
    if d.name == "MirrorPadGrad":
        d.only(NUMBERS)
    shape = d.tensor("input", d.shape(1, 4)).shape
    most = [d.pick(2, 2, 2, 0)] * len(shape)
    if "Mirror" in d.name:
        room = [size // 3 if d.name.endswith("Grad") else size for size in shape]
        most = [max(size - (d.attr("mode") == "REFLECT"), 0) for size in room]
    elif len(shape) == 4 and d.chance(0.5):  # as in front of a convolution
        most = [0, 2, 2, 0]
    d.put("paddings", [[d.between(0, limit), d.between(0, limit)] for limit in most])
    if d.name == "PadV2":
        d.tensor("constant_values", ())


@samples("SpaceToDepth", "DepthToSpace")
def depth_and_space(d: Draw) -> None:
    block = d.attr("block_size", d.pick(2, 3))
    grown = (block, block, 1) if d.name == "SpaceToDepth" else (1, 1, block * block)
    height, width, depth = (factor * d.between(1, 2) for factor in grown)
    last = d.attr("data_format", d.pick("NHWC", "NCHW")) == "NHWC"
    d.tensor("input", (d.size(), *((height, width, depth) if last else (depth, height, width))))


@samples("SpaceToBatchND", "BatchToSpaceND", "SpaceToBatch", "BatchToSpace")
def batch_and_space(d: Draw) -> None:
    if d.name.endswith("ND"):
        blocks = d.put("block_shape", [d.pick(2, 1, 3) for _ in range(d.between(1, 2))]).tolist()
        rest = [d.size()] * d.between(0, 1)
    else:
        blocks, rest = [d.attr("block_size", d.pick(2, 3))] * 2, [d.size()]
    edges = [[d.between(0, block // 2), d.between(0, (block - 1) // 2 + 1)] for block in blocks]
    if d.name.startswith("Space"):
        sizes = [2 * block - sum(edge) for block, edge in zip(blocks, edges, strict=True)]
        d.tensor("input", (d.between(1, 2), *sizes, *rest))
        d.put("paddings", edges)
    else:
        sizes = [d.between(1, 3) for _ in blocks]
        d.tensor("input", (math.prod(blocks) * d.between(1, 2), *sizes, *rest))
        d.put("crops", edges)
