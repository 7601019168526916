"""Ops that measure, make or rearrange padded tensors."""

from __future__ import annotations

import math

from tflower.dialect import ir
from tflower.dialect.dims import product
from tflower.dialect.types import INTEGERS
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    axis_in,
    broadcast,
    cast,
    count_to,
    known,
    part,
    reshape,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import Rows, Tensor, as_rows, data_of, rank_of, require_padded
from tflower.rules.padded.sizes import bound_of, counted


def _shape(site: PaddedOp, x: Tensor) -> Val:
    dtype, shape = site.attrs["out_type"], sized_shape(data_of(x))
    if not isinstance(x, Rows):
        return constant(list(shape), dtype)
    result = tf.Pack([cast(x.count, dtype), *shape[1:]])
    site.sizes.note(result.value, (counted(x.count, x.bound), *shape[1:]))
    return result


@padded_form(tf.Shape, tf.ShapeN)
def shapes(x: Tensor | list[Tensor], /, site: PaddedOp) -> list[Val]:
    return [_shape(site, member) for member in (x if isinstance(x, list) else [x])]


@padded_form(tf.Size)
def size(x: Tensor, /, site: PaddedOp) -> Val:
    rows = as_rows(x)
    width = product(sized_shape(rows.data)[1:])
    result = cast(rows.count, site.attrs["out_type"]) * width
    site.sizes.note(result.value, (counted(rows.count, rows.bound) * width,))
    return result


@padded_form(tf.BroadcastGradientArgs)
def axes_to_sum(first: Val, second: Val, /, site: PaddedOp) -> list[Val]:
    """Takes a count not to be 1. Where it is, a sum over it and a reshape change nothing."""
    sums = [user for result in site.op.results for user in ir.users(result)]
    require(all(user.name == "tf.Sum" for user in sums))
    require(all(user.name == "tf.Reshape" for op in sums for user in ir.users(op.results[0])))
    shapes = list(map(site.sizes.elements, (first, second)))
    rank = max(map(len, shapes))
    a, b = ((1,) * (rank - len(shape)) + shape for shape in shapes)
    require(all(x == y or 1 in (x, y) for x, y in zip(a, b, strict=True)))
    return [constant([i for i, n in enumerate(shape) if n == 1], first.dtype) for shape in (a, b)]


@padded_form(tf.Fill)
def fill(shape: Val, value: Val, /, site: PaddedOp) -> Rows:
    largest, count = site.sizes.shape(shape)
    return Rows(tf.Fill(list(largest), value), count)


@padded_form(tf.BroadcastTo)
def broadcast_to(x: Tensor, shape: Val, /, site: PaddedOp) -> Rows:
    largest, count = site.sizes.shape(shape)
    data = data_of(x)
    if data.rank == len(largest) and sized_shape(data)[0] != 1:
        rows = as_rows(x).resized(largest[0])
        data = tf.SelectV2(tf.Equal(rows.count, 1), part(rows.data, 0, 0, 1), rows.data)
    else:
        require(data.rank == len(largest) or isinstance(x, Val))
    return Rows(broadcast(data, largest), count)


@padded_form(tf.Tile)
def tile(x: Tensor, multiples: Val, /, site: PaddedOp) -> Rows:
    if isinstance(x, Rows):
        require(known(multiples, "multiples")[0] == 1)
        return Rows(site.again(x.data, multiples), x.count)
    largest, count = site.sizes.shape(multiples)
    return Rows(site.again(x, list(largest)), count * sized_shape(x)[0])


@padded_form(tf.Range)
def count_up(start: Val, limit: Val, delta: Val, /, site: PaddedOp) -> Rows:
    require(start.dtype in INTEGERS and known(delta, "delta") == (1,))
    (first,), (end,) = map(site.sizes.elements, (start, limit))
    most, count = bound_of(end - first)
    return Rows(count_to(most, start.dtype) + start, count)


@padded_form(tf.Reshape)
def reshape_rows(x: Tensor, shape: Val, /, site: PaddedOp) -> Tensor:
    """In row-major order the elements in use come first, whatever the shape."""
    rows, sizes = require_padded(x), site.sizes.of(shape.value)
    require(sizes and all(isinstance(size, int) and size > 0 for size in sizes[1:]))
    rest = [size for size in (sizes or ())[1:] if isinstance(size, int)]
    old, new = product(sized_shape(rows.data)[1:]), product(rest)
    whole = math.lcm(max(old, 1), new) // max(old, 1)
    data = rows.resized(-(-rows.bound // whole) * whole).data
    count = rows.count if old == new else rows.count * old // new
    result = Rows(reshape(data, [product(sized_shape(data)) // new, *rest]), count)
    first = (sizes or ())[0]
    return result.resized(first).data if isinstance(first, int) and first >= 0 else result


@padded_form(tf.ConcatV2)
def concatenate(values: list[Tensor], axis: Val, /, site: PaddedOp) -> Tensor:
    if axis_in(axis, rank_of(values[0])):
        return site.on_paired(values, axis)
    first, *others = map(as_rows, values)
    whole = first.resized(first.bound + sum(rows.bound for rows in others))
    for rows in others:  # each one overwrites the padding of those before it
        start: list[Val | int] = [whole.count, *[0] * (rank_of(rows) - 1)]
        whole = Rows(
            tf.XlaDynamicUpdateSlice(whole.data, rows.data, start), whole.count + rows.count
        )
    return whole


@padded_form(tf.Pack)
def pack(values: list[Tensor], axis: int, site: PaddedOp) -> Tensor:
    require(axis_in(axis, rank_of(values[0]) + 1), "it moves the rows to another axis")
    return site.on_paired(values)


@padded_form(tf.ExpandDims)
def expand_dims(input: Tensor, dim: Val, site: PaddedOp) -> list[Rows]:
    return site.row_by_row(axis_in(dim, rank_of(input) + 1) > 0, input, dim)


@padded_form(tf.Squeeze)
def squeeze(input: Tensor, squeeze_dims: tuple[int, ...], site: PaddedOp) -> list[Rows]:
    axes = [axis_in(axis, rank_of(input)) for axis in squeeze_dims]
    return site.row_by_row(axes and 0 not in axes, input)


@padded_form(tf.Transpose)
def transpose(x: Tensor, perm: Val, site: PaddedOp) -> list[Rows]:
    return site.row_by_row(axis_in(perm, rank_of(x)) == 0, x, perm)


@padded_form(tf.Unpack)
def unpack(value: Tensor, axis: int, site: PaddedOp) -> list[Rows]:
    return site.row_by_row(axis_in(axis, rank_of(value)) > 0, value)


@padded_form(tf.OneHot)
def one_hot(indices: Tensor, /, *others: Val, axis: int, site: PaddedOp) -> list[Rows]:
    return site.row_by_row(axis != 0, indices, *others)
