"""`Slot`: state that a formula reads and writes, be it a resource, a ref or some rows of one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop, while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import is_unique, require
from tflower.rewrite.templates import setting
from tflower.rewrite.tensors import cast, count_to, flagged_positions, static_size
from tflower.rewrite.values import Val

_MIN_INDICES = 512
_ELEMENTS_FOR_ROUNDS = range(17, 257)
"""In the rows of one index. XLA compiles a loop over fewer into one quick kernel, and with more
the arithmetic outweighs the loop."""
_ITERATION_COST, _INDEX_COST = 512, 64
"""Of an iteration of a loop, and of an index in a round, in updates of one element."""
_BUCKETS_PER_INDEX = 32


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
    """The rows of a variable that a vector of indices picks.

    Only those that are `due` are written back, or else all. Their indices must be distinct.
    """

    def __init__(self, whole: Slot, indices: Val, due: Val | None = None) -> None:
        self._whole, self._indices, self._due = whole, indices, due
        self._rows: Val | None = None

    def read(self) -> Val:
        if self._rows is None:
            self._rows = tf.GatherV2(self._whole.read(), self._indices, 0)
        return self._rows

    def write(self, value: Val) -> None:
        targets, policy = self._indices, ""
        if self._due is not None:
            targets, policy = tf.SelectV2(self._due, targets, -1), "IGNORE"
        positions = tf.ExpandDims(targets, -1)
        table = self._whole.read()
        self._whole.write(
            tf.TensorScatterUpdate(table, positions, value, bad_indices_policy=policy)
        )
        self._rows = value


_Step = Callable[[list[Slot], Val], object]


def for_each_index(slots: Sequence[Slot], indices: Val, rows: Val, step: _Step) -> None:
    """Run `step(slots, rows)` for each index in turn, or for all at once if none repeats."""
    if setting("unique_indices") or is_unique(indices):
        step([Rows(slot, indices) for slot in slots], rows)
        return
    size = indices.spec.size
    count = tf.Size(indices) if size is None else size
    left = None
    if setting("in_rounds") and size and _rounds_may_pay(slots, size, rows):
        left, count = flagged_positions(_run_rounds(slots, indices, rows, step))

    def one_step(position: Val) -> None:
        at = tf.Reshape(position, [1])
        if left is not None:
            at = tf.GatherV2(left, at, 0)
        index = tf.GatherV2(indices, at, 0)
        step([Rows(slot, index) for slot in slots], tf.GatherV2(rows, at, 0))

    for_loop(count, one_step)


def _rounds_may_pay(slots: Sequence[Slot], count: int, rows: Val) -> bool:
    if count < _MIN_INDICES or rows.spec.size is None:
        return False
    return len(slots) * rows.spec.size // count in _ELEMENTS_FOR_ROUNDS


def _run_rounds(slots: Sequence[Slot], indices: Val, rows: Val, step: _Step) -> Val:
    """Steps the first occurrences of all indices at once, then the second ones, and so on.

    A round computes all rows, so it stops where too few are due. Returns which are still pending.
    """
    count = static_size(indices)
    elements = len(slots) * static_size(rows) // count
    min_due = count * (_INDEX_COST + elements) // (_ITERATION_COST + elements)

    def pays(_pending: Val, due: Val) -> Val:
        return tf.Sum(cast(due, "i32"), 0) >= min_due

    def one_round(pending: Val, due: Val) -> list[Val]:
        step([Rows(slot, indices, due) for slot in slots], rows)
        pending &= ~due
        return [pending, _first_occurrences(indices, pending)]

    everything = constant(True, "i1", [count])
    return while_loop(pays, one_round, [everything, _first_occurrences(indices, everything)])[0]


def _first_occurrences(indices: Val, pending: Val) -> Val:
    """Among the pending indices. It hashes them, and two that collide just take turns."""
    count = static_size(indices)
    size, places = count * _BUCKETS_PER_INDEX + 1, count_to(count)
    buckets = indices % size
    firsts = tf.UnsortedSegmentMin(tf.SelectV2(pending, places, count), buckets, size)
    return tf.Equal(tf.GatherV2(firsts, buckets, 0), places)
