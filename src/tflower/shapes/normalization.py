"""Shapes of normalizations over a batch, over neighbouring channels or over an image."""

from __future__ import annotations

from tflower.shapes.axes import unknown
from tflower.shapes.checks import (
    expect,
    expect_min_rank,
    expect_rank,
    expect_rank_in,
    expect_same_shapes,
    expect_scalar,
    merge,
)
from tflower.shapes.nn import per_channel
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule


@shape_rule("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def batch_norm(x: Operand, *vectors: Operand, op_name: str, attrs: Attrs) -> list[Result]:
    """The vectors are the scale, the offset, the mean and the variance."""
    expect_rank_in(x, 4, 5)
    for vector in vectors:
        expect_rank(vector, 1)
    reads_statistics = not attrs["is_training"] or attrs["exponential_avg_factor"] != 1
    read, data_format = vectors if reads_statistics else vectors[:2], attrs["data_format"]
    shape, statistic = per_channel(x.shape or unknown(len(data_format)), data_format, *read)
    results = [shape, *[statistic] * 4]
    # The last result of V3 is a workspace, whose shape depends on the device.
    return [*results, None] if op_name == "FusedBatchNormV3" else results


@shape_rule("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def batch_norm_grad(dy: Operand, x: Operand, *saved: Operand, data_format: str) -> list[Result]:
    expect_rank_in(x, 4, 5)
    shape = expect_same_shapes(x, dy) or unknown(len(data_format))
    shape, statistic = per_channel(shape, data_format, *saved[:3])
    return [shape, statistic, statistic, (0,), (0,)]


@shape_rule("LRN", "LRNGrad")
def local_response(*images: Operand, depth_radius: int) -> Result:
    expect(depth_radius >= 0, "depth_radius must not be negative")
    return merge(expect_rank(images[0], 4), expect_same_shapes(*images))


@shape_rule("AdjustContrastv2")
def adjust_contrast(images: Operand, factor: Operand) -> Result:
    expect_min_rank(images, 3)
    expect_scalar(factor)
    return images.shape
