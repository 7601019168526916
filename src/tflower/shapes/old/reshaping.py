"""Shapes of ops that rearrange, repeat, join and pad tensors."""

from __future__ import annotations

import math

from tflower.dialect.scalars import codec
from tflower.dialect.types import NUMBERS, Shape, Spec
from tflower.shapes.old.dims import (
    Dim,
    axis_in,
    broadcast,
    chain,
    dim_at,
    divide,
    insert,
    ints_of,
    merge,
    merge_dims,
    product,
    scalar,
    splice,
    times,
    total,
    unknown,
    with_rank,
)
from tflower.shapes.old.table import Operand, ShapeError, shape_rule


@shape_rule("Shape")
def shape_of(x: Operand) -> Shape:
    return (x.rank,)


@shape_rule("ShapeN")
def shape_n(inputs: list[Operand]) -> list[Shape]:
    return [(x.rank,) for x in inputs]


@shape_rule("Size", "Rank", "ToBool")
def scalar_result(_x: Operand) -> Shape:
    return ()


@shape_rule("Reshape")
def reshape(x: Operand, shape: Operand) -> Shape:
    asked = ints_of(shape)
    if asked is None:
        return None
    dims = tuple(None if dim == -1 else dim for dim in asked)
    size, rest = product(x.shape), product(dim for dim in dims if dim is not None)
    if None not in dims:
        if size not in (None, rest):
            raise ShapeError(f"{size} elements do not fill the shape {list(dims)}")
    elif dims.count(None) == 1 and rest:
        return splice(dims, dims.index(None), divide(size, rest))
    elif None not in asked and dims.count(None) == 1 and x.shape is not None:
        # An empty tensor fits any size, so the kernel goes by the dimensions that are not 0.
        size = product(dim for dim in x.shape if dim != 0)
        spare = None if size is None else size // math.prod(filter(None, dims))
        return splice(dims, dims.index(None), spare)
    return dims


@shape_rule("ExpandDims")
def expand_dims(x: Operand, dim: Operand) -> Shape:
    axis = scalar(dim)
    return unknown(total(x.rank, 1)) if axis is None else insert(x.shape, axis, 1)


@shape_rule("Squeeze")
def squeeze(x: Operand, *, squeeze_dims: tuple[int, ...]) -> Shape:
    if x.shape is None:
        return None
    if not squeeze_dims:
        return None if None in x.shape else tuple(dim for dim in x.shape if dim != 1)
    axes = {axis_in(axis, len(x.shape)) for axis in squeeze_dims}
    merge_dims(1, *(x.shape[axis] for axis in axes))
    return tuple(dim for axis, dim in enumerate(x.shape) if axis not in axes)


@shape_rule("Transpose", "ConjugateTranspose")
def transpose(x: Operand, perm: Operand) -> Shape:
    axes = ints_of(perm)
    if axes is None:
        return unknown(x.rank)
    shape = with_rank(x.shape, len(axes))
    any_dim = shape[0] if len(set(shape)) == 1 else None
    return tuple(any_dim if axis is None else dim_at(shape, axis) for axis in axes)


@shape_rule("Reverse", "ReverseV2", "ReverseSequence", "Roll", "InvertPermutation")
@shape_rule("DataFormatDimMap", "DataFormatVecPermute")
def reordered(x: Operand, *_others: Operand) -> Shape:
    return x.shape


@shape_rule("Bitcast")
def bitcast(x: Operand, *, type: str) -> Shape:
    if not {x.dtype, type} <= NUMBERS:
        return None
    before, after = codec(x.dtype).size, codec(type).size
    if before < after:
        merge_dims(dim_at(x.shape, -1), after // before)
        return splice(x.shape, -1)
    return x.shape if before == after else chain(x.shape, (before // after,))


@shape_rule("BroadcastTo")
def broadcast_to(x: Operand, shape: Operand) -> Shape:
    dims = ints_of(shape)
    if dims is None or x.shape is None:
        return dims
    return merge(dims, broadcast(unknown(len(dims)), x.shape))


@shape_rule("BroadcastArgs")
def broadcast_args(s0: Operand, s1: Operand) -> Shape:
    a, b = dim_at(s0.shape, 0), dim_at(s1.shape, 0)
    return (None if a is None or b is None else max(a, b),)


def broadcast_axes(s0: Operand, s1: Operand) -> list[tuple[int, ...] | None]:
    """For each of two shapes, the axes over which its gradient is summed."""
    a, b = ints_of(s0), ints_of(s1)
    if a is None or b is None:
        return [None, None]
    rank = len(broadcast(a, b) or ())
    if a == b and None not in a:
        return [(), ()]
    # Equal shapes sum over nothing, not even their axes of size 1.
    may_be_equal = len(a) == len(b) and all(
        x == y or None in (x, y) for x, y in zip(a, b, strict=True)
    )
    padded = [(1,) * (rank - len(shape)) + shape for shape in (a, b)]
    return [
        None
        if None in shape or (may_be_equal and 1 in shape)
        else tuple(axis for axis, dim in enumerate(shape) if dim == 1)
        for shape in padded
    ]


@shape_rule("BroadcastGradientArgs")
def broadcast_gradient_args(s0: Operand, s1: Operand) -> list[Shape]:
    return [(None if axes is None else len(axes),) for axes in broadcast_axes(s0, s1)]


@shape_rule("Tile")
def tile(x: Operand, multiples: Operand) -> Shape:
    counts = ints_of(multiples)
    if counts is None:
        return unknown(x.rank)
    return tuple(map(times, with_rank(x.shape, len(counts)), counts))


@shape_rule("Pack")
def pack(values: list[Operand], *, axis: int) -> Shape:
    return insert(merge(*(value.shape for value in values)), axis, len(values))


@shape_rule("Unpack")
def unpack(value: Operand, *, num: int, axis: int) -> list[Spec]:
    merge_dims(dim_at(value.shape, axis), num)
    return [value.spec.with_shape(splice(value.shape, axis))] * num


@shape_rule("ConcatV2")
def concat_v2(values: list[Operand], axis: Operand) -> Shape:
    along = scalar(axis)
    if along is None:
        return merge(*(unknown(value.rank) for value in values))
    others = merge(*(splice(value.shape, along, None) for value in values))
    return splice(others, along, total(*(dim_at(value.shape, along) for value in values)))


@shape_rule("Concat")
def concat(axis: Operand, values: list[Operand]) -> Shape:
    return concat_v2(values, axis)


@shape_rule("ConcatOffset")
def concat_offset(_axis: Operand, shapes: list[Operand]) -> list[Shape]:
    return [merge((None,), *(shape.shape for shape in shapes))] * len(shapes)


def _margins(paddings: Operand, rank: int) -> list[Dim]:
    """How much a table of (before, after) pairs adds to each axis."""
    ints = with_rank(paddings.ints, 2 * rank)
    return list(map(total, ints[::2], ints[1::2]))


def _padded(x: Operand, paddings: Operand, sign: int) -> Shape:
    rank = merge_dims(x.rank, dim_at(paddings.shape, 0))
    if rank is None:
        return None
    pairs = zip(with_rank(x.shape, rank), _margins(paddings, rank), strict=True)
    return tuple(total(dim, times(sign, margin)) for dim, margin in pairs)


@shape_rule("Pad", "PadV2", "MirrorPad")
def pad(x: Operand, paddings: Operand, *_value: Operand) -> Shape:
    return _padded(x, paddings, 1)


@shape_rule("MirrorPadGrad")
def mirror_pad_grad(x: Operand, paddings: Operand) -> Shape:
    return _padded(x, paddings, -1)


def _space_to_batch(shape: Shape, block: Shape, paddings: Operand) -> Shape:
    if shape is None or block is None:
        return unknown(None if shape is None else len(shape))
    padded = map(total, shape[1:], _margins(paddings, len(block)))
    return (times(shape[0], *block), *map(divide, padded, block), *shape[1 + len(block) :])


def _batch_to_space(shape: Shape, block: Shape, crops: Operand) -> Shape:
    if shape is None or block is None:
        return unknown(None if shape is None else len(shape))
    cut = [times(-1, margin) for margin in _margins(crops, len(block))]
    space = map(total, map(times, shape[1:], block), cut)
    return (divide(shape[0], product(block)), *space, *shape[1 + len(block) :])


@shape_rule("SpaceToBatchND")
def space_to_batch_nd(x: Operand, block_shape: Operand, paddings: Operand) -> Shape:
    return _space_to_batch(x.shape, ints_of(block_shape), paddings)


@shape_rule("SpaceToBatch")
def space_to_batch(x: Operand, paddings: Operand, *, block_size: int) -> Shape:
    return _space_to_batch(with_rank(x.shape, 4), (block_size, block_size), paddings)


@shape_rule("BatchToSpaceND")
def batch_to_space_nd(x: Operand, block_shape: Operand, crops: Operand) -> Shape:
    return _batch_to_space(x.shape, ints_of(block_shape), crops)


@shape_rule("BatchToSpace")
def batch_to_space(x: Operand, crops: Operand, *, block_size: int) -> Shape:
    return _batch_to_space(with_rank(x.shape, 4), (block_size, block_size), crops)


@shape_rule("SpaceToDepth")
def space_to_depth(x: Operand, *, block_size: int, data_format: str) -> Shape:
    if data_format == "NCHW_VECT_C":
        return unknown(5)
    dims = dict(zip(data_format, with_rank(x.shape, 4), strict=True))
    dims |= {axis: divide(dims[axis], block_size) for axis in "HW"}
    return tuple((dims | {"C": times(dims["C"], block_size**2)}).values())


@shape_rule("DepthToSpace")
def depth_to_space(x: Operand, *, block_size: int, data_format: str) -> Shape:
    if data_format == "NCHW_VECT_C":
        return unknown(5)
    dims = dict(zip(data_format, with_rank(x.shape, 4), strict=True))
    dims |= {axis: times(dims[axis], block_size) for axis in "HW"}
    return tuple((dims | {"C": divide(dims["C"], block_size**2)}).values())
