"""Splits a batch into groups that fit in a processor's cache, for a loop to take in turn."""

from __future__ import annotations

from tflower.dialect.dims import Dim, ceil_div, maximum, minimum
from tflower.rewrite import tf
from tflower.rewrite.tensors import block_at, count_to
from tflower.rewrite.values import Val

_MAX_ELEMENTS = 1 << 14


class Groups:
    """All are equally long, so the last may overlap the one before it."""

    def __init__(self, batch: Dim, elements_each: Dim) -> None:
        self._stride = maximum(_MAX_ELEMENTS // maximum(elements_each, 1), 1)
        self._batch, self._length = batch, minimum(batch, self._stride)
        self.count = ceil_div(batch, self._stride)

    def start(self, step: Val) -> Val:
        return tf.Minimum(step * self._stride, self._batch - self._length)

    def take(self, x: Val, step: Val) -> Val:
        return block_at(x, 0, self.start(step), self._length)

    def is_new(self, step: Val) -> Val:
        """Flags the members that are in no earlier group."""
        return count_to(self._length) + self.start(step) >= step * self._stride
