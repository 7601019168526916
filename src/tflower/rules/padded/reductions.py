"""Reductions and running totals, for which the padding is filled with a neutral value."""

from __future__ import annotations

from tflower.dialect.dims import product
from tflower.dialect.types import INTEGERS
from tflower.rewrite import tf
from tflower.rewrite.precision import value_range, widen
from tflower.rewrite.tensors import axes_in, axis_in, cast, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import Rows, Tensor, like, rank_of, require_padded


@padded_form(tf.Sum, tf.Prod, tf.Max, tf.Min, tf.All, tf.Any, tf.Mean, tf.EuclideanNorm)
def reduce(x: Tensor, axes: Val, /, site: PaddedOp) -> Tensor:
    rows, reduced = require_padded(x), axes_in(axes, rank_of(x))
    dtype = rows.data.dtype
    if 0 not in reduced:
        return Rows(site.again(rows.data, axes), rows.count)
    if site.name in ("Max", "Min"):
        return site.again(rows.filled(value_range(dtype)[site.name == "Min"]), axes)
    if site.name != "Mean":
        return site.again(rows.filled(int(site.name in ("Prod", "All"))), axes)
    count = rows.count * product(sized_shape(rows.data)[axis] for axis in reduced[1:])
    wide = widen(rows.filled(0))
    if dtype in INTEGERS:
        wide, count = cast(wide, "ui64" if dtype[0] == "u" else "i64"), tf.Maximum(count, 1)
    total = tf.Sum(wide, axes, keep_dims=site.attrs["keep_dims"])
    return cast(total / cast(count, total.dtype), dtype)


@padded_form(tf.Cumsum, tf.Cumprod)
def scan(x: Tensor, axis: Val, /, site: PaddedOp) -> Tensor:
    return like(x, site.again(require_padded(x).filled(int(site.name == "Cumprod")), axis))


@padded_form(tf.ArgMax, tf.ArgMin)
def arg_extreme(input: Tensor, dimension: Val, site: PaddedOp) -> list[Rows]:
    return site.row_by_row(axis_in(dimension, rank_of(input)) > 0, input, dimension)
