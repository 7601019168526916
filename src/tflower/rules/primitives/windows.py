"""The geometry of a sliding window, which convolution and pooling share."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tflower.dialect.dims import Dim, Dims, maximum, product
from tflower.dialect.types import tensor_of
from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.values import Operand, Val
from tflower.shapes import windows

Pairs = list[tuple[Dim, Dim]]

_MAX_UNROLLED_TAPS = 25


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


def is_small(window: Sequence[Dim]) -> bool:
    """Whether a few ops for each element of the window still compile quickly."""
    taps = product(window)
    return isinstance(taps, int) and 0 < taps <= _MAX_UNROLLED_TAPS


class Windows(NamedTuple):
    """All places of a window. Each field has an entry for every axis of the input."""

    places: Dims
    window: Sequence[Dim]
    strides: Sequence[Dim]
    pairs: Pairs
    dilations: Sequence[Dim] = ()

    def slices(self) -> Iterator[tuple[list[Dim], list[Dim], Sequence[Dim]]]:
        """The begin, end and strides in the padded input for each element of the window."""
        dilations = self.dilations or [1] * len(self.window)
        for tap in itertools.product(*map(range, self.window)):
            begin = [i * step for i, step in zip(tap, dilations, strict=True)]
            axes = zip(begin, self.places, self.strides, strict=True)
            end = [start + maximum(windows.reach(n, step), 0) for start, n, step in axes]
            yield begin, end, self.strides

    def taps(self, x: Val, padding: Operand = 0) -> list[Val]:
        """For each element of the window, in row-major order: what it sees at every place."""
        if any(pair != (0, 0) for pair in self.pairs):
            x = tf.PadV2(x, self.pairs, padding)
        spec = tensor_of(x.dtype, self.places)
        return [tf.StridedSlice(x, *bounds, result_spec=spec) for bounds in self.slices()]
