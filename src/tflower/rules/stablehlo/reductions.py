"""Reductions and running totals."""

from __future__ import annotations

import math
from typing import Any

from tflower.dialect.dims import Expr
from tflower.dialect.types import Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import empty_reduction, widened
from tflower.rewrite.tensors import (
    TfOp,
    axes_in,
    axis_in,
    cast,
    pad_axis,
    part,
    rank_of,
    reshape,
    sized_shape,
    with_dim,
)
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import lowering, reduce_window

_COMBINERS = {
    "Sum": stablehlo.add,
    "Prod": stablehlo.multiply,
    "Max": stablehlo.maximum,
    "Min": stablehlo.minimum,
    "All": stablehlo.and_,
    "Any": stablehlo.or_,
}


@lowering(tf.Sum, tf.Prod, tf.Max, tf.Min, tf.All, tf.Any)
@widened
def reduce(x: Val, axes: Val, /, op_name: str, result_spec: Spec) -> Val:
    reduced = axes_in(axes, rank_of(x))
    if not reduced:
        return x
    start = empty_reduction(op_name, x.dtype)
    starts, combine = [constant(start, x.dtype)], _COMBINERS[op_name]
    (total,) = stablehlo.reduce([x], starts, dimensions=reduced, body=combine)
    return reshape(total, sized_shape(result_spec))


def _log_add_exp(a: Val, b: Val) -> Val:
    high, low = tf.Maximum(a, b), tf.Minimum(a, b)
    # Equal infinities have no difference; `high == high` as a number is 1.
    ratio = tf.SelectV2(tf.Equal(a, b), cast(tf.Equal(high, high), a.dtype), tf.Exp(low - high))
    return high + tf.Log1p(ratio)


_SCANS: dict[str, tuple[TfOp, float]] = {
    "Cumsum": (stablehlo.add, 0),
    "Cumprod": (stablehlo.multiply, 1),
    "CumulativeLogsumexp": (_log_add_exp, -math.inf),
}


def _doubling_scan(x: Val, axis: int, combine: TfOp, start: Val, reverse: bool) -> Val:
    """A window cannot have an open size. So each step takes in as many elements again."""
    shape = sized_shape(x)
    size = shape[axis]

    def step(reach: Val, totals: Val) -> list[Val]:
        padded = pad_axis(totals, axis, 0 if reverse else size, size if reverse else 0, start)
        corner: list[Any] = [0] * len(shape)
        corner[axis] = reach if reverse else size - reach
        return [reach * 2, combine(totals, tf.XlaDynamicSlice(padded, corner, shape))]

    return while_loop(lambda reach, _: reach < size, step, [1, x])[1]


@lowering(tf.Cumsum, tf.Cumprod, tf.CumulativeLogsumexp)
@widened
def scan(x: Val, axis: Val, /, op_name: str, exclusive: bool, reverse: bool) -> Val:
    """A window that reaches back to the start, which XLA turns into a tree of short ones."""
    (combine, identity), rank = _SCANS[op_name], rank_of(x)
    along, start = axis_in(axis, rank), constant(identity, x.dtype)
    size = sized_shape(x)[along]
    if exclusive:
        x = part(
            pad_axis(x, along, int(not reverse), int(reverse), start), along, int(reverse), size
        )
    if isinstance(size, Expr):
        return _doubling_scan(x, along, combine, start, reverse)
    pairs = [(0, 0)] * rank
    pairs[along] = (0, size - 1) if reverse else (size - 1, 0)
    return reduce_window(x, start, combine, with_dim([1] * rank, along, size), [1] * rank, pairs)
