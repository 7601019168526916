"""Ops that read or write a regular part of a tensor, at a place that may be found at run time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tflower.dialect.dims import Dim, Dims, maximum, minimum
from tflower.dialect.types import Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    element,
    known,
    rank_of,
    reshape,
    sized_count,
    sized_shape,
    static_shape,
    with_room,
)
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import barrier, lowering, pad
from tflower.shapes import windows
from tflower.shapes.slicing import picked

_Start = Dim | Val


def _starts(vector: Val) -> list[_Start]:
    ints = vector.elements or [None] * static_shape(vector)[0]
    return [element(vector, i) if start is None else start for i, start in enumerate(ints)]


def _as_operands(starts: Sequence[_Start]) -> list[Val]:
    dtype = next((start.dtype for start in starts if isinstance(start, Val)), "i32")
    return [cast(s, dtype) if isinstance(s, Val) else constant(s, dtype) for s in starts]


def _extent(count: Dim, step: int) -> Dim:
    return maximum(windows.reach(count, abs(step)), 0)


def _static_slice(x: Val, starts: Sequence[Dim], counts: Dims, steps: Sequence[int]) -> Val:
    if counts == sized_shape(x):
        return x
    limits = [
        start + _extent(n, step) for start, n, step in zip(starts, counts, steps, strict=True)
    ]
    return stablehlo.slice(x, start_indices=starts, limit_indices=limits, strides=steps)


def _room(x: Val, sizes: Dims) -> list[Dim]:
    """How far a block can move along each axis."""
    room = [whole - size for whole, size in zip(sized_shape(x), sizes, strict=True)]
    fits = all((spare >= 0) is not False for spare in room)
    require(fits, f"a block of {list(sizes)} does not fit in {x.spec}")
    return room


def _read_block(x: Val, starts: Sequence[_Start], sizes: Dims) -> Val:
    """The block is moved until it lies within `x`."""
    x = with_room(x, sizes)
    room = _room(x, sizes)
    fixed = [
        minimum(maximum(s, 0), most)
        for s, most in zip(starts, room, strict=True)
        if not isinstance(s, Val)
    ]
    if len(fixed) == len(starts):
        return _static_slice(x, fixed, sizes, [1] * len(sizes))
    return stablehlo.dynamic_slice(x, _as_operands(starts), slice_sizes=sizes)


def _write_block(x: Val, block: Val, starts: Sequence[_Start]) -> Val:
    _room(x, sized_shape(block))
    if block.spec.size == 0 or sized_shape(block) == sized_shape(x):
        return x if block.spec.size == 0 else block
    return stablehlo.dynamic_update_slice(x, block, _as_operands(starts))


@lowering(tf.Slice, tf.XlaDynamicSlice)
def block_slice(x: Val, begin: Val, /, op_name: str, result_spec: Spec) -> Val:
    sizes = sized_shape(result_spec)
    starts = _starts(begin)
    for start, size, whole in zip(starts, sizes, sized_shape(x), strict=True):
        inside = isinstance(start, Val) or ((start >= 0) & (start <= whole - size)) is not False
        require(inside or op_name != "Slice", f"it always fails: the slice is not within {x.spec}")
    return _read_block(x, starts, sizes)


@lowering(tf.XlaDynamicUpdateSlice)
def block_update(input: Val, update: Val, indices: Val) -> Val:
    return _write_block(input, update, _starts(indices))


class _Pick(NamedTuple):
    """What a strided slice takes of one axis."""

    lowest: _Start
    size: Dim
    step: int

    @property
    def extent(self) -> Dim:
        return _extent(self.size, self.step)


def _pick(whole: Dim, start: _Start | None, size: Dim, step: int) -> _Pick:
    """`size` elements from `start` on, which counts from the end if it is negative."""
    if isinstance(start, Val):
        first: _Start = tf.SelectV2(start < 0, start + whole, start)
    else:
        first = picked(whole, start, None, step).first
    return _Pick(first + (size - 1) * step if step < 0 else first, size, step)


def _picks(
    shape: Dims, sliced: Dims, begin: Val, strides: Val, masks: dict[str, int]
) -> list[_Pick]:
    """The ends are not needed: the shape of the slice, `sliced`, says how much is taken."""
    steps, starts = known(strides, "stride"), _starts(begin)
    open_begin, ellipsis, new, shrink = (
        {i for i in range(len(steps)) if masks[f"{name}_mask"] >> i & 1}
        for name in ("begin", "ellipsis", "new_axis", "shrink_axis")
    )
    spanned, sizes = len(shape) - len(steps) + len(ellipsis | new), iter(sliced)
    picks: list[_Pick] = []
    for i in range(len(steps) + (not ellipsis)):
        if i in ellipsis or i == len(steps):
            picks += [_Pick(0, next(sizes), 1) for _ in range(spanned)]
        elif i in new:
            next(sizes)
        elif i in shrink:
            picks.append(_pick(shape[len(picks)], starts[i], 1, 1))
        else:
            start = None if i in open_begin else starts[i]
            picks.append(_pick(shape[len(picks)], start, next(sizes), steps[i]))
    return picks


def _in_rising_order(x: Val, picks: list[_Pick]) -> Val:
    backwards = [axis for axis, pick in enumerate(picks) if pick.step < 0]
    return tf.ReverseV2(x, backwards) if backwards else x


def _block_of(x: Val, picks: list[_Pick]) -> Val:
    return _read_block(x, [pick.lowest for pick in picks], tuple(pick.extent for pick in picks))


def _spread(values: Val, picks: list[_Pick]) -> Val:
    """The block that has `values` at the picked places, and zeros between them."""
    rising = _in_rising_order(reshape(values, [pick.size for pick in picks]), picks)
    steps = [abs(pick.step) for pick in picks]
    spread = pad(rising, constant(0, values.dtype), [(0, 0)] * len(picks), steps)
    # IREE loses the steps if it merges this padding with a later write of the block.
    return spread if sized_shape(spread) == sized_shape(rising) else barrier(spread)[0]


@lowering(tf.StridedSlice)
def strided_slice(
    input: Val, begin: Val, strides: Val, attrs: dict[str, int], result_spec: Spec
) -> Val:
    picks = _picks(sized_shape(input), sized_shape(result_spec), begin, strides, attrs)
    counts, steps = tuple(pick.size for pick in picks), [abs(pick.step) for pick in picks]
    taken = _static_slice(_block_of(input, picks), [0] * len(picks), counts, steps)
    return reshape(_in_rising_order(taken, picks), sized_shape(result_spec))


@lowering(tf.StridedSliceGrad)
def strided_slice_grad(
    begin: Val, strides: Val, dy: Val, attrs: dict[str, int], result_spec: Spec
) -> Val:
    zeros = constant(0, dy.dtype, sized_shape(result_spec))
    if dy.spec.size == 0:
        return zeros
    picks = _picks(sized_shape(result_spec), sized_shape(dy), begin, strides, attrs)
    return _write_block(zeros, _spread(dy, picks), [pick.lowest for pick in picks])


@lowering(tf.TensorStridedSliceUpdate)
def strided_slice_update(
    input: Val, begin: Val, end: Val, strides: Val, value: Val, attrs: dict[str, int]
) -> Val:
    sliced = tf.StridedSlice(input, begin, end, strides, **attrs).spec  # type: ignore[arg-type]
    require(sliced.sized_dims is not None, "the size of the slice is known only at run time")
    if sliced.size == 0:
        return input
    picks = _picks(sized_shape(input), sized_shape(sliced), begin, strides, attrs)
    spare = (1,) * (rank_of(value) - len(sized_shape(sliced)))
    block = _spread(broadcast(value, spare + sized_shape(sliced)), picks)
    if sized_count(block) != sized_count(sliced):
        mask = _spread(constant(True, "i1", sized_shape(sliced)), picks)
        block = tf.SelectV2(mask, block, _block_of(input, picks))
    return _write_block(input, block, [pick.lowest for pick in picks])
