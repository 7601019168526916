"""Shapes of ops that ask for shapes, fill them, or move elements without looking at them."""

from __future__ import annotations

import math

from tflower.dialect.dims import (
    MAYBE,
    UNKNOWN,
    Dim,
    Dims,
    Expr,
    ceil_div,
    equal,
    is_sized,
    maximum,
    minimum,
    number,
    product,
)
from tflower.dialect.scalars import codec
from tflower.dialect.types import FLOATS, NUMBERS, Shape, Spec
from tflower.shapes.axes import (
    broadcast,
    chain,
    dim_at,
    insert,
    splice,
    unknown,
    vector_of,
    without,
)
from tflower.shapes.checks import (
    as_declared,
    axis_in,
    divide,
    expect,
    expect_at_least,
    expect_axes,
    expect_broadcast,
    expect_min_rank,
    expect_one_element,
    expect_rank,
    expect_rank_in,
    expect_same_shapes,
    expect_scalar,
    expect_shape,
    merge,
    merge_dims,
    same_shape,
    stated_shape,
)
from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand, as_dims
from tflower.shapes.table import Result, shape_rule


@shape_rule("Shape")
def shape_of(x: Operand) -> Shape:
    return (x.rank,)


@shape_rule("ShapeN")
def shapes_of(tensors: list[Operand]) -> list[Shape]:
    return list(map(shape_of, tensors))


shape_rule("Size", "Rank")(scalar_result)


def _may_be_spare(size: Dim) -> bool:
    """An open size is taken not to be -1. If it ever is, the lowered program does not compile."""
    return size == -1 if is_sized(size) else (size >= 0) is not True


def _spare_size(shape: Dims, sizes: Dims, asked: Dim) -> Dim:
    """The size that `asked`, which may be -1, stands for beside `sizes`."""
    ours, theirs = list(shape), list(sizes)
    for size in sizes:
        if isinstance(size, Expr) and size in ours:
            ours.remove(size)
            theirs.remove(size)
    if (product(sizes) > 0) is True:
        return divide(product(ours), product(theirs))
    is_stated = all(map(is_sized, (*shape, *sizes))) or 0 in sizes
    if asked != -1 or not (is_stated or ((product(ours) > 0) | (product(theirs) > 0)) is True):
        return UNKNOWN
    # An empty tensor fits any size. If another size is 0, the kernel goes by those that are not.
    least = 1 - minimum(product(sizes), 1)
    return product(maximum(n, least) for n in ours) // product(maximum(n, 1) for n in theirs)


@shape_rule("Reshape")
def reshape(x: Operand, shape: Operand, *, declared: Result) -> Result:
    expect_rank_in(shape, 0, 1)
    expect_at_least(shape, -1)
    if (asked := shape.ints) is not None:
        expect(asked.count(-1) <= 1, "only one size can be -1")
        spare = [axis for axis, size in enumerate(asked) if _may_be_spare(size)]
        sizes = tuple(size for axis, size in enumerate(asked) if axis not in spare)
        left: Dim = UNKNOWN
        if len(spare) == 1 and x.shape is not None:
            left = _spare_size(x.shape, sizes, asked[spare[0]])
        asked = tuple(left if axis in spare else size for axis, size in enumerate(asked))
    if (result := as_declared(asked, declared)) is not None:
        fills = equal(product(result), x.size)
        expect(fills, f"{x.size} elements do not fill {list(result)}")
    return result


@shape_rule("ExpandDims")
def expand_dims(x: Operand, axis: Operand, *, declared: Result) -> Result:
    expect_one_element(axis)
    if (at := axis.number) is not None:
        return insert(x.shape, at, 1)
    if x.shape is None:
        return None
    rank = len(x.shape) + 1
    if declared is not None:
        fits = any(same_shape(insert(x.shape, at, 1), declared) is not False for at in range(rank))
        expect(fits, f"no new axis turns {list(x.shape)} into {list(declared)}")
    return unknown(rank)


@shape_rule("Squeeze")
def squeeze(x: Operand, *, squeeze_dims: tuple[int, ...]) -> Result:
    if x.shape is None:
        return None
    if not squeeze_dims:
        is_open = any(equal(dim, 1) is MAYBE for dim in x.shape)
        return None if is_open else tuple(dim for dim in x.shape if dim != 1)
    merge_dims(1, *(dim_at(x.shape, axis) for axis in squeeze_dims))
    return without(x.shape, squeeze_dims)


@shape_rule("Transpose", "ConjugateTranspose")
def transpose(x: Operand, perm: Operand) -> Result:
    axes = vector_of(perm, x.rank)
    expect_axes(perm, of=x)
    if axes is None:
        return None
    shape = expect_rank(x, len(axes))
    any_dim = shape[0] if len(set(shape)) == 1 else UNKNOWN
    return tuple(dim_at(shape, axis) if isinstance(axis, int) else any_dim for axis in axes)


@shape_rule("InvertPermutation")
def invert_permutation(x: Operand) -> Result:
    shape = expect_rank(x, 1)
    expect_at_least(x, 0)
    elements = x.ints or ()
    listed = [axis_in(i, len(elements)) for i in elements if isinstance(i, int)]
    expect(len(set(listed)) == len(listed), f"the axes {listed} have a repeat")
    return shape


@shape_rule("Fill")
def fill(shape: Operand, value: Operand) -> Result:
    expect_rank_in(shape, 0, 1)
    expect_rank_in(value, 0, 1)
    expect_one_element(value)
    return shape.ints


@shape_rule("Empty")
def empty(shape: Operand) -> Result:
    return stated_shape(shape)


@shape_rule("BroadcastTo")
def broadcast_to(x: Operand, shape: Operand, *, declared: Result) -> Result:
    result = stated_shape(shape, declared)
    expect_broadcast(x, result)
    return None if result is None else merge(result, broadcast(unknown(len(result)), x.shape))


@shape_rule("BroadcastArgs")
def broadcast_args(a: Operand, b: Operand) -> Result:
    broadcast(stated_shape(a), stated_shape(b))
    return (maximum(a.size, b.size),)


def broadcast_axes(s0: Operand, s1: Operand) -> list[Result]:
    """For each of two shapes, the axes over which its gradient is summed."""
    a, b = stated_shape(s0), stated_shape(s1)
    if a is None or b is None:
        return [None, None]
    broadcast(a, b)
    # Equal shapes sum over nothing, not even their axes of size 1.
    if (are_equal := same_shape(a, b)) is True:
        return [(), ()]

    def axes_of_size_one(shape: Dims) -> Result:
        ones = [True] * (max(len(a), len(b)) - len(shape)) + [equal(dim, 1) for dim in shape]
        if MAYBE in ones or (are_equal is MAYBE and True in ones):
            return None
        return tuple(axis for axis, is_one in enumerate(ones) if is_one)

    return [axes_of_size_one(a), axes_of_size_one(b)]


@shape_rule("BroadcastGradientArgs")
def broadcast_gradient_args(s0: Operand, s1: Operand) -> list[Result]:
    return [(UNKNOWN if axes is None else len(axes),) for axes in broadcast_axes(s0, s1)]


@shape_rule("Tile")
def tile(x: Operand, multiples: Operand, *, declared: Result) -> Result:
    counts = vector_of(multiples, x.rank)
    expect_at_least(multiples, 0)
    if counts is None:
        return None
    shape = expect_rank(x, len(counts))
    for old, new in zip(shape, declared or (), strict=False):
        if (old > 0) is True:
            message = f"no multiples turn {list(shape)} into {list(declared or ())}"
            expect(equal(new % old, 0), message)
    return tuple(dim * count for dim, count in zip(shape, counts, strict=True))


def _expect_float_range(start: float, limit: float, delta: float, declared: Result) -> None:
    steps = (limit - start) / delta
    expect(0 <= steps < math.inf, f"steps of {delta} do not lead from {start} to {limit}")
    if declared and (count := number(declared[0])) is not None:
        # The kernel rounds in the operands' precision, so a whole number may go either way.
        fits = steps * 0.99 <= count < steps * 1.01 + 1
        expect(fits, f"its result has shape [{math.ceil(steps)}], not {list(declared)}")


@shape_rule("Range")
def arithmetic_range(start: Operand, limit: Operand, delta: Operand, *, declared: Result) -> Result:
    expect_one_element(start, limit, delta)
    expect(delta.real != 0, "delta must not be 0")
    if start.dtype in FLOATS:
        if start.real is not None and limit.real is not None and delta.real is not None:
            _expect_float_range(start.real, limit.real, delta.real, declared)
        return (UNKNOWN,)
    first, last, step = start.scalar, limit.scalar, delta.scalar
    expect((last - first) * step >= 0, f"steps of {step} do not lead from {first} to {last}")
    if (step >= 0) is True:
        return (ceil_div(last - first, step),)
    return (ceil_div(first - last, -step) if (step <= 0) is True else UNKNOWN,)


@shape_rule("LinSpace")
def lin_space(start: Operand, stop: Operand, count: Operand) -> Result:
    expect_scalar(start, stop, count)
    expect_at_least(count, 1)
    return (count.scalar,)


@shape_rule("Pack")
def pack(values: list[Operand], *, axis: int) -> Result:
    return insert(merge(*(value.shape for value in values)), axis, len(values))


@shape_rule("Unpack")
def unpack(x: Operand, *, num: int, axis: int) -> list[Spec]:
    merge_dims(dim_at(x.shape, axis), num)
    return [x.with_shape(splice(x.shape, axis))] * num


@shape_rule("ConcatV2")
def concat(values: list[Operand], axis: Operand) -> Result:
    expect_one_element(axis)
    if (along := axis.number) is None:
        return merge(*(unknown(value.rank) for value in values))
    others = merge(*(splice(value.shape, along, UNKNOWN) for value in values))
    return splice(others, along, sum(dim_at(value.shape, along) for value in values))


@shape_rule("Concat")
def concat_axis_first(axis: Operand, values: list[Operand]) -> Result:
    return concat(values, axis)


@shape_rule("ParallelConcat")
def concat_rows(values: list[Operand], *, shape: Shape) -> Result:
    if shape is None:
        return None
    rows, *row = as_dims(shape) or ()
    expect(equal(rows, len(values)), "its shape must start with the number of values")
    for value in values:
        expect_shape(value, [1, *row])
    return (len(values), *row)


@shape_rule("ConcatOffset")
def concat_offset(axis: Operand, shapes: list[Operand]) -> list[Result]:
    expect_scalar(axis)
    result = merge(expect_rank(shapes[0], 1), expect_same_shapes(*shapes))
    if (along := axis.number) is not None:
        merge(*(splice(shape.ints, along, UNKNOWN) for shape in shapes))
    return [result] * len(shapes)


@shape_rule("Split")
def split(axis: Operand, x: Operand, *, num_split: int) -> list[Result]:
    expect_scalar(axis)
    if (along := axis.number) is None:
        return [x.shape if num_split == 1 else unknown(x.rank)] * num_split
    return [splice(x.shape, along, divide(dim_at(x.shape, along), num_split))] * num_split


@shape_rule("SplitV")
def split_by_sizes(x: Operand, sizes: Operand, axis: Operand, *, num_split: int) -> list[Result]:
    expect_one_element(axis)
    asked = vector_of(sizes, num_split)
    expect_at_least(sizes, -1)
    if (along := axis.number) is None or asked is None:
        return [unknown(x.rank)] * num_split
    whole = dim_at(x.shape, along)
    sure = [size for size in asked if (size >= 0) is True]
    left = whole - sum(sure)
    fits = equal(left, 0) if len(sure) == num_split else (left >= 0) & (asked.count(-1) <= 1)
    expect(fits, f"cannot split a size of {whole} into {list(asked)}")
    spare = left if len(sure) == num_split - 1 else UNKNOWN
    return [splice(x.shape, along, size if (size >= 0) is True else spare) for size in asked]


@shape_rule("ReverseV2")
def reverse(x: Operand, axes: Operand) -> Result:
    expect_rank(axes, 1)
    expect_axes(axes, of=x)
    return x.shape


@shape_rule("Reverse")
def reverse_by_mask(x: Operand, mask: Operand) -> Result:
    expect_shape(mask, [UNKNOWN if x.rank is None else x.rank])
    return x.shape


@shape_rule("ReverseSequence")
def reverse_sequence(x: Operand, lengths: Operand, *, seq_dim: int, batch_dim: int) -> Result:
    fits = seq_dim != batch_dim and min(seq_dim, batch_dim) >= 0
    expect(fits, "seq_dim and batch_dim must be two axes, counted from the front")
    expect_min_rank(x, max(seq_dim, batch_dim) + 1)
    expect_shape(lengths, [dim_at(x.shape, batch_dim)])
    return x.shape


@shape_rule("Roll")
def roll(x: Operand, shifts: Operand, axes: Operand) -> Result:
    expect_min_rank(x, 1)
    expect_rank_in(axes, 0, 1)
    expect_same_shapes(axes, shifts)
    for axis in axes.ints or ():
        if isinstance(axis, int) and x.rank is not None:
            axis_in(axis, x.rank)
    return x.shape


@shape_rule("Bitcast")
def bitcast(x: Operand, *, type: str) -> Result:
    if not {x.dtype, type} <= NUMBERS:
        return None
    before, after = codec(x.dtype).size, codec(type).size
    if before < after:
        merge_dims(dim_at(x.shape, -1), after // before)
        return splice(x.shape, -1)
    return x.shape if before == after else chain(x.shape, (before // after,))


@shape_rule("OneHot")
def one_hot(indices: Operand, depth: Operand, on: Operand, off: Operand, *, axis: int) -> Result:
    expect_scalar(depth, on, off)
    expect(axis >= -1, f"the axis must be at least -1, but is {axis}")
    return insert(indices.shape, axis, depth.scalar)
