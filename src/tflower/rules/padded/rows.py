"""`Rows`, a tensor whose first size is known only at run time, but is at most its static one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from tflower.dialect.dims import Dim, maximum, minimum
from tflower.dialect.types import UNSIGNED
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import cast, pad_axis, part, positions, sized_shape
from tflower.rewrite.values import Operand, Val


@dataclass(frozen=True)
class Rows:
    data: Val
    """The rows beyond `count` hold anything at all."""
    count: Val
    """An i32 scalar."""

    @property
    def bound(self) -> Dim:
        return sized_shape(self.data)[0]

    @property
    def in_use(self) -> Val:
        """A flag for each row, shaped to broadcast against the data."""
        return positions(sized_shape(self.data), 0) < self.count

    def filled(self, value: Operand) -> Val:
        """The data, with `value` in the padding."""
        return tf.SelectV2(self.in_use, self.data, value)

    def resized(self, bound: Dim) -> Rows:
        """`bound` must not be below the count."""
        longest = pad_axis(self.data, 0, 0, maximum(bound - self.bound, 0))
        return Rows(part(longest, 0, 0, bound), self.count)


Tensor = Val | Rows


def data_of(x: Tensor) -> Val:
    return x.data if isinstance(x, Rows) else x


def as_rows(x: Tensor) -> Rows:
    return x if isinstance(x, Rows) else Rows(x, constant(sized_shape(x)[0], "i32"))


def like(model: Tensor, data: Val) -> Tensor:
    return Rows(data, model.count) if isinstance(model, Rows) else data


def filled(x: Tensor, value: Operand) -> Val:
    return x.filled(value) if isinstance(x, Rows) else x


def paired(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Tensors that have equally many rows whenever the op runs, with one bound and one count."""
    padded = [x for x in tensors if isinstance(x, Rows)]
    if not padded:
        return list(tensors)
    bound = reduce(minimum, (sized_shape(data_of(x))[0] for x in tensors))
    return [Rows(data_of(x), padded[0].count).resized(bound) for x in tensors]


def broadcast_together(tensors: Sequence[Tensor]) -> list[Rows]:
    """As `paired`, but any of them may turn out to have one row, which then stands for all."""
    rows = list(map(as_rows, tensors))
    count, bound = rows[0].count, reduce(maximum, (x.bound for x in rows))
    if all(x.count.value is count.value and x.bound == bound for x in rows):
        return rows
    for x in rows[1:]:
        count = tf.SelectV2(tf.Equal(count, 1), x.count, count)
    grown = [x.resized(bound) for x in rows]
    return [
        Rows(tf.SelectV2(tf.Equal(x.count, 1), part(x.data, 0, 0, 1), x.data), count) for x in grown
    ]


def compacted(data: Val, kept: Val) -> Rows:
    """The rows of `data` whose flag is set, in order."""
    ones = cast(kept, "i32")
    targets = tf.ExpandDims(tf.SelectV2(kept, tf.Cumsum(ones, 0) - 1, -1), 1)
    blank = constant(0, data.dtype, sized_shape(data))
    moved = tf.TensorScatterUpdate(blank, targets, data, bad_indices_policy="IGNORE")
    return Rows(moved, tf.Sum(ones, 0))


def rank_of(x: Tensor) -> int:
    return len(sized_shape(data_of(x)))


def require_padded(x: Tensor) -> Rows:
    require(isinstance(x, Rows), "its operand is not padded")
    return as_rows(x)


def require_plain(*operands: Tensor) -> None:
    require(not any(isinstance(x, Rows) for x in operands), "an operand must not be padded")


def skipping_padding(indices: Tensor, updates: Tensor) -> tuple[Val, Val]:
    """For a scatter: the indices, with -1 in the padding, and the updates."""
    if not rank_of(indices):
        require_plain(updates)
        return data_of(indices), data_of(updates)
    indices, updates = paired([indices, updates])
    given = data_of(indices)
    signed = cast(given, "i64") if given.dtype in UNSIGNED else given
    return filled(like(indices, signed), -1), data_of(updates)
