"""The geometry of a sliding window, which convolution and pooling share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tflower.kernels.checks import check
from tflower.kernels.table import Attrs
from tflower.kernels.tensors import Array


class Windows:
    """All places of a window in a tensor. Each sequence has an entry for every axis."""

    def __init__(
        self,
        shape: Sequence[int],
        window: Sequence[int],
        strides: Sequence[int],
        attrs: Attrs,
        dilations: Sequence[int] | None = None,
    ) -> None:
        rank = len(shape)
        self.window, self.strides = tuple(window), tuple(strides)
        self.dilations = (1,) * rank if dilations is None else tuple(dilations)
        named = {"window sizes": window, "strides": strides, "dilations": self.dilations}
        for what, sizes in named.items():
            check(len(sizes) == rank and min(sizes) > 0, f"expected {rank} positive {what}")
        reach = (np.array(window) - 1) * self.dilations + 1
        if attrs["padding"] == "SAME":
            places = -(-np.array(shape) // strides)
            total = np.maximum((places - 1) * strides + reach - shape, 0)
            before, after = total // 2, total - total // 2
        else:
            is_explicit = attrs["padding"] == "EXPLICIT"
            pads = attrs.get("explicit_paddings", ()) if is_explicit else (0, 0) * rank
            check(len(pads) == 2 * rank and min(pads) >= 0, f"expected {2 * rank} paddings >= 0")
            before, after = np.reshape(pads, (rank, 2)).T
            places = np.trunc((before + shape + after - reach + strides) / strides).astype(int)
            check((places >= 0).all(), f"the window does not fit in the shape {list(shape)}")
        self.shape: tuple[int, ...] = tuple(places.tolist())
        """How many places there are along each axis."""
        self.padded_shape: tuple[int, ...] = tuple((before + shape + after).tolist())
        self.inside: tuple[slice, ...] = tuple(map(slice, before, before + shape))
        """Where the tensor lies in its padded form."""

    def pad(self, x: Array, value: Any = 0) -> Array:
        padded = np.full(self.padded_shape, value, x.dtype)
        padded[self.inside] = x
        return padded

    def taps(self) -> Iterator[tuple[slice, ...]]:
        """For each element of the window in row-major order, what it sees of the padded tensor."""
        axes = list(zip(self.dilations, self.strides, self.shape, strict=True))
        for offsets in np.ndindex(self.window):
            yield tuple(
                slice(offset * dilation, offset * dilation + places * stride, stride)
                for offset, (dilation, stride, places) in zip(offsets, axes, strict=True)
            )
