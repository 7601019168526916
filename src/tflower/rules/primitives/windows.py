"""The geometry of a sliding window, which convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence

from tflower.dialect.dims import Dim, maximum
from tflower.rewrite.guards import require

Pairs = list[tuple[Dim, Dim]]


def window_padding(
    shape: Sequence[Dim],
    reach: Sequence[Dim],
    strides: Sequence[Dim],
    padding: str,
    explicit: Sequence[Dim] = (),
) -> Pairs:
    """What goes before and after each axis. `reach` is the size of the dilated window."""
    fitting = len(shape) == len(reach) == len(strides) and all(
        (n > 0) is not False for n in (*reach, *strides)
    )
    require(fitting, f"it needs {len(shape)} positive window sizes and strides")
    if padding == "EXPLICIT":
        return list(zip(explicit[::2], explicit[1::2], strict=True))
    if padding == "VALID":
        return [(0, 0)] * len(shape)
    totals = [
        maximum(window - 1 - (size - 1) % stride, 0)
        for size, window, stride in zip(shape, reach, strides, strict=True)
    ]
    return [(total // 2, total - total // 2) for total in totals]
