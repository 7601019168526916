"""Reductions and running totals, for which the padding is filled with a neutral value."""

from __future__ import annotations

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.dims import maximum, product
from tflower.dialect.types import INTEGERS, UNSIGNED
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.precision import empty_reduction, widen
from tflower.rewrite.tensors import axes_in, axis_in, cast, sized_shape, with_dim
from tflower.rewrite.values import Val
from tflower.rules.open_sizes import aligned, repeated_axes
from tflower.rules.padded.forms import NO_RANK, PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, nonempty


@padded_form(tf.Sum, tf.Prod, tf.Max, tf.Min, tf.All, tf.Any, tf.Mean, tf.EuclideanNorm)
def reduction(x: Padded, axes: Val, /, site: PaddedOp) -> Val | Padded:
    if site.name == "Sum" and ir.producer_name(axes.value) == "tf.BroadcastGradientArgs":
        return _unbroadcast(x, axes, site)
    reduced = axes_in(axes, x.rank)
    if set(reduced).isdisjoint(x.padded_axes):
        return site.again(x, axes)
    if site.name != "Mean":
        return site.again(x.filled(empty_reduction(site.name, x.dtype), reduced), axes)
    wide, count = widen(x.filled(0, reduced)), product(x.dims[axis] for axis in reduced)
    if x.dtype in INTEGERS:
        wide, count = cast(wide, "ui64" if x.dtype in UNSIGNED else "i64"), maximum(count, 1)
    total = tf.Sum(wide, axes, keep_dims=site.attrs["keep_dims"])
    return cast(total / cast(constant(count, "i32"), total.dtype), x.dtype)


def _is_only_reshaped(op: Operation) -> bool:
    return all(
        (user.name == "tf.Reshape" and index == 0)
        or (user.name == "tf.Neg" and _is_only_reshaped(user))
        for user, index in ir.uses(op.results[0])
    )


def _unbroadcast(x: Padded, axes: Val, site: PaddedOp) -> Padded:
    """The gradient of a broadcast, where only the sizes of a run say which axes are summed."""
    keeps_axes = site.attrs["keep_dims"] or _is_only_reshaped(site.op)
    require(keeps_axes, NO_RANK)
    source = ir.producer(axes.value)
    assert source is not None
    first, second = (site.operand(Val(shape)).ints for shape in ir.operands(source))
    if first is None or second is None or max(len(first), len(second)) != x.rank:
        raise Declined("the rank of what was broadcast is known only at run time")
    own, other = (first, second) if axes.value is source.results[0] else (second, first)
    # Equal shapes sum over nothing, not even their axes of size 1.
    differs = sum(maximum(a - b, b - a) for a, b in zip(own, other, strict=False))
    differs += len(own) != len(other)
    for axis in repeated_axes(x.dims, own):
        size, beside = (aligned(shape, x.rank)[axis] for shape in (own, other))
        total = tf.Sum(x.filled(0, [axis]), axis, keep_dims=True)
        if size == 1 and (beside == x.dims[axis] or (differs > 0) is True):
            x = Padded(total, with_dim(x.dims, axis, 1))
            continue
        is_summed = tf.Equal(constant(size, "i32"), 1) & (constant(differs, "i32") > 0)
        data = nonempty(x.data, axis)
        room = sized_shape(data)[axis]
        kept = site.sizes.counted(tf.SelectV2(is_summed, 1, constant(x.dims[axis], "i32")), room)
        x = Padded(tf.SelectV2(is_summed, total, data), with_dim(x.dims, axis, kept))
    return x


@padded_form(tf.Cumsum, tf.Cumprod)
def scan(x: Padded, axis: Val, /, site: PaddedOp) -> Val:
    return site.again(x.filled(int(site.name == "Cumprod"), [axis_in(axis, x.rank)]), axis)


@padded_form(tf.ArgMax, tf.ArgMin)
def arg_extreme(x: Padded, dimension: Val, /, site: PaddedOp) -> Val:
    """Of equal elements the first wins, so copies of it in the padding never do."""
    axis = axis_in(dimension, x.rank)
    return site.again(x.filled(x.first(axis), [axis]), dimension)
