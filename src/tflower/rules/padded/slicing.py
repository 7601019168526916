"""Slices of padded tensors, and those such as `x[i : i + k]` whose ends only run time knows.

These are cut short at the end of `x`, so even where `k` is a constant it is only a bound.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.dims import UNKNOWN, Dims, UndecidedError, is_sized
from tflower.dialect.ops import attr_values
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import Declined
from tflower.rewrite.tensors import reshape, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.open_sizes import aligned
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, placed, room_for, stretched, taken
from tflower.shapes.operands import Operand, ShapeError
from tflower.shapes.slicing import Pick, strided_box


def _box(site: PaddedOp, dims: Dims, limits: Sequence[Val]) -> tuple[Dims, list[Pick]]:
    sliced, picks = strided_box(dims, list(map(site.operand, limits)), site.attrs)
    if sliced is None or any(UNKNOWN in pick for pick in picks):
        raise Declined("its stride is known only at run time; make it a constant")
    return sliced, picks


def _regrouped(data: Val, old: Dims, new: Dims) -> Val:
    """`data` has the true sizes `old`, which differ from `new` only in axes of size 1."""
    kept = iter(n for dim, n in zip(old, sized_shape(data), strict=True) if dim != 1)
    return reshape(data, [1 if dim == 1 else next(kept) for dim in new])


def _lengths(picks: Sequence[Pick]) -> Dims:
    return tuple(pick.length for pick in picks)


@padded_form(tf.StridedSlice)
def strided_slice(x: Padded, /, *limits: Val, site: PaddedOp) -> Val:
    sliced, picks = _box(site, x.dims, limits)
    return _regrouped(taken(x, picks), _lengths(picks), sliced)


@padded_form(tf.Slice)
def block_slice(x: Padded, begin: Val, /, site: PaddedOp) -> Val:
    starts = site.elements(begin)
    return taken(x, [Pick(first, 1, n) for first, n in zip(starts, site.dims(), strict=True)])


def _written(site: PaddedOp, target: Padded, limits: Sequence[Val], value: Padded) -> Val:
    sliced, picks = _box(site, target.dims, limits)
    room = list(map(room_for, picks, target.bounds))
    kept = iter(n for pick, n in zip(picks, room, strict=True) if pick.length != 1)
    bounds = tuple(1 if dim == 1 else next(kept) for dim in sliced)
    block = stretched(value, sliced, bounds)
    shape = aligned(sized_shape(block), len(sliced))
    block = reshape(block, shape[len(shape) - len(sliced) :])
    return placed(target.data, _regrouped(block, sliced, _lengths(picks)), picks)


@padded_form(tf.StridedSliceGrad)
def strided_slice_grad(begin: Val, end: Val, strides: Val, dy: Padded, site: PaddedOp) -> Val:
    zeros = Padded(constant(0, dy.dtype, site.bounds()), site.dims())
    return _written(site, zeros, (begin, end, strides), dy)


@padded_form(tf.TensorStridedSliceUpdate)
def strided_slice_update(
    input: Padded, begin: Val, end: Val, strides: Val, value: Padded, site: PaddedOp
) -> Val:
    return _written(site, input, (begin, end, strides), value)


def updates_open_window(op: Operation) -> bool:
    """Whether it is an update of a slice whose size only run time knows, which no type shows."""
    if op.name != "tf.TensorStridedSliceUpdate":
        return False
    x, *limits, _ = (Operand("operand", Val(value)) for value in ir.operands(op))
    try:
        sliced, _ = strided_box(x.shape, limits, attr_values(op))
    except (ShapeError, UndecidedError):
        return False
    return sliced is not None and not all(map(is_sized, sliced))
