"""Samples of non-maximum suppression."""

from __future__ import annotations

import math

import numpy as np

from tflower.check.drawing.instances import Draw, samples

_UNIT = (0.0, 1.0)


def _thresholds(d: Draw) -> None:
    values = {
        "iou_threshold": d.pick(0.5, 0.1),
        "overlap_threshold": d.pick(0.5, 0.1),
        "score_threshold": d.pick(0.0, 0.3),
        "soft_nms_sigma": d.pick(0.5, 0.0, 0.05),
    }
    for arg in d.definition.inputs:
        if arg.name in values:
            d.put(arg.name, values[arg.name])


@samples("NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4")
@samples("NonMaxSuppressionV5", "NonMaxSuppressionWithOverlaps")
def suppression(d: Draw) -> None:
    count = d.between(1, 6)
    d.tensor(d.first, (count, 4 if d.first == "boxes" else count), _UNIT)
    d.tensor("scores", (count,), _UNIT)
    d.put("max_output_size", d.between(1, 4))
    _thresholds(d)


@samples("CombinedNonMaxSuppression")
def suppression_by_class(d: Draw) -> None:
    shape = (d.short_size(), d.between(1, 5), d.between(1, 3))
    d.tensor("boxes", (*shape[:2], d.pick(1, shape[2]), 4), (-0.2, 1.2))
    # No two are equal, since TensorFlow takes those in no fixed order.
    ranks = d.shuffled(range(math.prod(shape)))
    d.put("scores", np.reshape(ranks, shape) / len(ranks), constant=0.1)
    d.put("max_output_size_per_class", d.between(1, 4))
    d.put("max_total_size", d.between(1, 8))
    _thresholds(d)
