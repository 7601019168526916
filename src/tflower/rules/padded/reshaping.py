"""Ops that measure, make or rearrange padded tensors."""

from __future__ import annotations

from tflower.dialect.dims import Dim, Dims, ceil_div, is_sized, maximum, minimum, product
from tflower.dialect.types import INTEGERS
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    axes_in,
    axis_in,
    broadcast,
    count_to,
    known,
    reshape,
    sized_shape,
    with_dim,
)
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import NO_RANK, PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, gathered, reshaped, stretched, taken
from tflower.shapes.slicing import Pick


def _sizes(site: PaddedOp, dims: Dims, is_scalar: bool = False) -> Val:
    result = constant(dims[0] if is_scalar else list(dims), site.attrs["out_type"])
    site.sizes.note(result.value, dims)
    return result


@padded_form(tf.Shape, tf.ShapeN)
def shapes(x: Padded | list[Padded], /, site: PaddedOp) -> list[Val]:
    return [_sizes(site, member.dims) for member in (x if isinstance(x, list) else [x])]


@padded_form(tf.Size)
def size(x: Padded, /, site: PaddedOp) -> Val:
    return _sizes(site, (product(x.dims),), is_scalar=True)


@padded_form(tf.ExpandDims, tf.Transpose)
def move_axes(x: Padded, axes: Val, /, site: PaddedOp) -> Val:
    known(axes, "axis")
    return site.again(x, axes)


@padded_form(tf.Squeeze, tf.Pack, tf.Unpack)
def add_or_drop_axes(x: Padded | list[Padded], /, site: PaddedOp) -> list[Val]:
    require(site.facts[0].dims is not None, NO_RANK)
    return site.results(x)


@padded_form(tf.Fill)
def fill(_shape: Val, value: Val, /, site: PaddedOp) -> Val:
    return tf.Fill(constant(site.bounds(), "i32"), value)


@padded_form(tf.BroadcastTo)
def broadcast_to(x: Padded, shape: Val, /, site: PaddedOp) -> Padded:
    dims = site.elements(shape)
    bounds = site.bounds(dims)
    return Padded(broadcast(stretched(x, dims, bounds), bounds), dims)


@padded_form(tf.Tile)
def tile(x: Padded, /, site: PaddedOp) -> Val:
    data, counts = x.data, []
    for axis, (dim, bound) in enumerate(zip(site.dims(), site.bounds(), strict=True)):
        if axis in x.padded_axes and dim != x.dims[axis]:
            data = gathered(data, count_to(bound) % maximum(x.dims[axis], 1), axis)
        counts.append(ceil_div(bound, maximum(sized_shape(data)[axis], 1)))
    return site.again(data, constant(counts, "i32"))


@padded_form(tf.Range)
def count_up(start: Val, _limit: Val, delta: Val, /, site: PaddedOp) -> Val:
    require(start.dtype in INTEGERS, "it counts in floats; count in integers, and cast those")
    return count_to(site.bounds()[0], start.dtype) * reshape(delta, ()) + reshape(start, ())


@padded_form(tf.OneHot)
def one_hot(indices: Padded, depth: Val, on: Val, off: Val, /, axis: int, site: PaddedOp) -> Val:
    return site.again(indices, constant(site.bounds()[axis], depth.dtype), on, off)


@padded_form(tf.Reshape)
def reshape_padded(x: Padded, /, site: PaddedOp) -> Val:
    """Beside sizes that are never 0, a size is bounded by the number of elements too."""
    dims = site.dims()
    limited = list(dims)
    for axis, dim in enumerate(dims):
        others = product(with_dim(dims, axis))
        if not is_sized(dim) and is_sized(others) and (others > 0) is True:
            limited[axis] = minimum(dim, product(x.bounds) // others)
    return reshaped(x, dims, site.bounds(tuple(limited)))


@padded_form(tf.Roll)
def roll(x: Padded, shifts: Val, axes: Val, /, site: PaddedOp) -> Val:
    data = x.data
    for shift, axis in zip(site.elements(shifts), known(axes, "axis"), strict=True):
        along = axis_in(axis, x.rank)
        places = (count_to(x.bounds[along]) - shift) % maximum(x.dims[along], 1)
        data = gathered(data, places, along)
    return data


@padded_form(tf.ConcatV2)
def concatenate(values: list[Padded], axis: Val, /, site: PaddedOp) -> Val:
    joined = axis_in(axis, values[0].rank)
    whole = site.again(values, axis)
    offset: Dim = 0
    for x in values:  # each one overwrites the padding of those before it
        if not is_sized(offset):
            start = constant(with_dim([0] * x.rank, joined, offset), "i32")
            whole = tf.XlaDynamicUpdateSlice(whole, x.data, start)
        offset += x.dims[joined]
    return whole


@padded_form(tf.Split, tf.SplitV)
def split(value: Padded, split_dim: Val, site: PaddedOp) -> list[Val]:
    axis, pieces = axis_in(split_dim, value.rank), []
    picks = [Pick(0, 1, dim) for dim in value.dims]
    first: Dim = 0
    for index in range(len(site.facts)):
        picks[axis] = Pick(first, 1, site.dims(index)[axis])
        pieces.append(taken(value, picks))
        first += picks[axis].length
    return pieces


@padded_form(tf.ReverseV2)
def reverse(x: Padded, axes: Val, /) -> Val:
    flipped = axes_in(axes, x.rank)
    picks = [Pick(n - 1, -1, n) if i in flipped else Pick(0, 1, n) for i, n in enumerate(x.dims)]
    return taken(x, picks)


@padded_form(tf.ReverseSequence)
def reverse_sequence(x: Padded, lengths: Padded, /, site: PaddedOp) -> Val:
    return site.again(x, lengths.filled(0))
