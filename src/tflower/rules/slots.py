"""`Slot`: state that a formula reads and writes, be it a resource, a ref or some rows of one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.guards import is_unique, require
from tflower.rewrite.templates import setting
from tflower.rewrite.values import Val


class Slot:
    """A whole variable. `dtype` is for a handle whose type does not say what it holds."""

    def __init__(self, handle: Val, dtype: str) -> None:
        held = handle.spec.subtypes
        is_resource = handle.dtype == "resource"
        require(
            is_resource or handle.spec.ref,
            f"its variable operand has type {handle.spec}, which is neither a resource nor a ref",
        )
        self.handle = handle
        self.spec = (
            (held[0] if held else Spec(dtype, None)) if is_resource else Spec(dtype, handle.shape)
        )
        actual = self.spec.dtype if is_resource else handle.dtype
        require(actual == dtype, f"its variable holds {actual}, but the op works on {dtype}")

    def read(self) -> Val:
        read = tf.Identity if self.handle.spec.ref else tf.ReadVariableOp
        return read(self.handle, result_spec=self.spec)

    def write(self, value: Val) -> None:
        if self.handle.spec.ref:
            tf.Assign(self.handle, value, result_spec=self.handle.spec)
        else:
            tf.AssignVariableOp(self.handle, value)

    def add(self, value: Val) -> None:
        self.write(self.read() + value)

    def sub(self, value: Val) -> None:
        self.write(self.read() - value)

    @property
    def op_result(self) -> Val | None:
        """What an op that updates this slot returns: the ref, or nothing for a resource."""
        return self.handle if self.handle.spec.ref else None


class Rows(Slot):
    """The rows of a variable that a vector of distinct indices picks."""

    def __init__(self, whole: Slot, indices: Val) -> None:
        self._whole, self._indices = whole, indices
        self._rows: Val | None = None

    def read(self) -> Val:
        if self._rows is None:
            self._rows = tf.GatherV2(self._whole.read(), self._indices, 0)
        return self._rows

    def write(self, value: Val) -> None:
        positions = tf.ExpandDims(self._indices, -1)
        self._whole.write(tf.TensorScatterUpdate(self._whole.read(), positions, value))
        self._rows = value


def for_each_index(
    slots: Sequence[Slot], indices: Val, rows: Val, step: Callable[[list[Slot], Val], object]
) -> None:
    """Run `step(slots, rows)` for each index in turn, or for all at once if none repeats."""
    if setting("unique_indices") or is_unique(indices):
        step([Rows(slot, indices) for slot in slots], rows)
        return

    def one_step(position: Val) -> None:
        at = tf.Reshape(position, [1])
        index = tf.GatherV2(indices, at, 0)
        step([Rows(slot, index) for slot in slots], tf.GatherV2(rows, at, 0))

    count = indices.spec.size
    for_loop(tf.Size(indices) if count is None else count, one_step)
