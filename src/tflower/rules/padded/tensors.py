"""`Padded`, a tensor that is stored at its largest shape, and how its elements are moved."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tflower.dialect.dims import (
    Dim,
    Dims,
    ceil_div,
    equal,
    highest,
    is_sized,
    maximum,
    minimum,
    product,
)
from tflower.dialect.types import UNSIGNED
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    along,
    broadcast,
    cast,
    clamp,
    count_to,
    pad_axis,
    part,
    positions,
    reshape,
    sized_shape,
    with_dim,
)
from tflower.rewrite.values import Operand, Val
from tflower.shapes.slicing import Pick


@dataclass(frozen=True)
class Padded:
    """The true value is the corner of `data` that `dims` measure. The rest holds anything at all.

    A tensor without padding is one too.
    """

    data: Val
    dims: Dims

    @staticmethod
    def whole(data: Val) -> Padded:
        return Padded(data, sized_shape(data))

    @property
    def bounds(self) -> Dims:
        return sized_shape(self.data)

    @property
    def dtype(self) -> str:
        return self.data.dtype

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def padded_axes(self) -> list[int]:
        return [axis for axis, bound in enumerate(self.bounds) if self.dims[axis] != bound]

    def like(self, data: Val) -> Padded:
        """Other elements in the same shape."""
        return Padded(data, self.dims)

    def filled(self, value: Operand, axes: Iterable[int] | None = None) -> Val:
        """The data, with `value` in the padding of some axes or of all."""
        data, chosen = self.data, set(range(self.rank) if axes is None else axes)
        for axis in self.padded_axes:
            if axis in chosen:
                data = tf.SelectV2(positions(self.bounds, axis) < self.dims[axis], data, value)
        return data

    def resized(self, bounds: Sequence[Dim]) -> Padded:
        """No bound may be below its size."""
        return self.like(resized(self.data, bounds))

    def first(self, axis: int) -> Val:
        """The data at place 0 of an axis, which is kept."""
        return resized(self.data, with_dim(self.bounds, axis, 1))


def resized(data: Val, shape: Sequence[Dim]) -> Val:
    """Cut short, or lengthened with zeros, at the end of each axis."""
    for axis, (old, new) in enumerate(zip(sized_shape(data), shape, strict=True)):
        data = part(pad_axis(data, axis, 0, maximum(new - old, 0)), axis, 0, new)
    return data


def nonempty(data: Val, axis: int) -> Val:
    """So that the padding of some indices can read place 0 of an axis."""
    shape = sized_shape(data)
    return resized(data, with_dim(shape, axis, maximum(shape[axis], 1)))


def require_plain(x: Padded, axes: Iterable[int]) -> None:
    for axis in axes:
        require(axis % x.rank not in x.padded_axes, f"axis {axis % x.rank} must not be padded")


def stretched(x: Padded, dims: Dims, bounds: Dims) -> Val:
    """Data that broadcast to `bounds` as the true value does to `dims`.

    Both are aligned with `x` at its last axis. A size that turns out to be 1 stands for all.
    """
    for axis, dim, bound in zip(reversed(range(x.rank)), dims[::-1], bounds[::-1], strict=False):
        own = x.dims[axis]
        if own == 1 or (is_sized(own) and is_sized(dim)):
            continue
        x = x.resized(with_dim(x.bounds, axis, bound))
        if own != dim and equal(own, 1) is not False:
            x = x.like(tf.SelectV2(tf.Equal(constant(own, "i32"), 1), x.first(axis), x.data))
    return x.data


def skipping_padding(indices: Padded) -> Val:
    """For a scatter: the indices, with -1 in the padding."""
    if indices.padded_axes and indices.dtype in UNSIGNED:
        indices = indices.like(cast(indices.data, "i64"))
    return indices.filled(-1)


def compacted(data: Val, kept: Val) -> tuple[Val, Val]:
    """The rows of `data` whose flag is set, moved to the front in order; and their number."""
    ones = cast(kept, "i32")
    targets = tf.ExpandDims(tf.SelectV2(kept, tf.Cumsum(ones, 0) - 1, -1), 1)
    blank = constant(0, data.dtype, sized_shape(data))
    moved = tf.TensorScatterUpdate(blank, targets, data, bad_indices_policy="IGNORE")
    return moved, tf.Sum(ones, 0)


def gathered(data: Val, indices: Val, axis: int) -> Val:
    """An index that is out of range reads anything."""
    data = nonempty(data, axis)
    return tf.GatherV2(data, clamp(indices, 0, sized_shape(data)[axis] - 1), axis)


def room_for(pick: Pick, whole: Dim) -> Dim:
    """The most that is picked of an axis of at most `whole` elements."""
    if is_sized(pick.length):
        return pick.length
    most = ceil_div(whole, abs(pick.step)) if isinstance(pick.step, int) else whole
    top = highest(pick.length)
    return most if top is None else maximum(minimum(top, most), 0)


def taken(x: Padded, picks: Sequence[Pick]) -> Val:
    """The data of what `picks` take of each axis."""
    data = x.data
    for axis, pick in enumerate(picks):
        (first, step, length), bound = pick, room_for(pick, x.bounds[axis])
        shape = with_dim(sized_shape(data), axis, bound)
        if (first, step) == (0, 1):
            data = resized(data, shape)
        elif step == 1 and length == bound and (bound <= sized_shape(data)[axis]) is True:
            start = with_dim([0] * len(shape), axis, first)
            data = tf.XlaDynamicSlice(data, constant(start, "i32"), constant(shape, "i32"))
        else:
            data = gathered(data, count_to(bound) * step + first, axis)
    return data


def placed(target: Val, block: Val, picks: Sequence[Pick]) -> Val:
    """`target` with `block` at the picked places. An axis of size 1 is repeated."""
    shape, lengths = sized_shape(target), tuple(pick.length for pick in picks)
    fits = all(is_sized(n) and (n <= most) is True for n, most in zip(lengths, shape, strict=True))
    if fits and all(pick.step == 1 for pick in picks):
        starts = constant([pick.first for pick in picks], "i32")
        return tf.XlaDynamicUpdateSlice(target, broadcast(block, lengths), starts)
    is_inside = constant(True)
    for axis, (first, step, length) in enumerate(picks):
        size = sized_shape(block)[axis]
        if (first, step, length) == (0, 1, shape[axis]) and size in (1, length):
            continue
        distance = count_to(shape[axis]) - first
        places = distance if step == 1 else distance // step
        hits = (places >= 0) & (places < length)
        if step not in (1, -1):
            hits &= tf.Equal(places * step, distance)
        is_inside &= along(hits, axis, len(shape))
        if size != 1:
            block = gathered(block, places, axis)
    return tf.SelectV2(is_inside, block, target)


def _common_length(a: Dims, b: Dims) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((i for i, (ours, theirs) in pairs if ours != theirs), min(len(a), len(b)))


def _is_dense(dims: Dims) -> bool:
    """Whether the elements in use come first in row-major order."""
    return all(map(is_sized, [dim for dim in dims if dim != 1][1:]))


def reshaped(x: Padded, dims: Dims, bounds: Dims) -> Val:
    """The data of `x` in the true shape `dims`. Axes at both ends that keep their sizes stay."""
    front = _common_length(x.dims, dims)
    back = _common_length(x.dims[front:][::-1], dims[front:][::-1])
    before, after = x.bounds[:front], x.bounds[x.rank - back :]
    old, old_room = (sizes[front : x.rank - back] for sizes in (x.dims, x.bounds))
    new, new_room = (sizes[front : len(dims) - back] for sizes in (dims, bounds))
    flat, count = reshape(x.data, [*before, product(old_room), *after]), product(new_room)
    if _is_dense(old) and _is_dense(new):
        flat = resized(flat, [*before, count, *after])
    else:
        order, sources = constant(0, "i32", new_room), constant(0, "i32", [count])
        for axis in range(len(new)):
            order += positions(new_room, axis) * product(new[axis + 1 :])
        for axis, dim in enumerate(old):
            place = reshape(order, [count]) // maximum(product(old[axis + 1 :]), 1)
            sources += place % maximum(dim, 1) * product(old_room[axis + 1 :])
        flat = gathered(flat, sources, front)
    return reshape(flat, [*before, *new_room, *after])
