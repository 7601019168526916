"""The geometry of a sliding window, which convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence

from tflower.rewrite.guards import require

Pairs = list[tuple[int, int]]


def window_padding(
    shape: Sequence[int],
    reach: Sequence[int],
    strides: Sequence[int],
    padding: str,
    explicit: Sequence[int] = (),
) -> Pairs:
    """What goes before and after each axis. `reach` is the size of the dilated window."""
    fitting = len(shape) == len(reach) == len(strides) and min(*reach, *strides) > 0
    require(fitting, f"it needs {len(shape)} positive window sizes and strides")
    if padding == "EXPLICIT":
        return list(zip(explicit[::2], explicit[1::2], strict=True))
    if padding == "VALID":
        return [(0, 0)] * len(shape)
    totals = [
        max((size - 1) // stride * stride + window - size, 0)
        for size, window, stride in zip(shape, reach, strides, strict=True)
    ]
    return [(total // 2, total - total // 2) for total in totals]
