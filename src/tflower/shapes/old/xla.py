"""Shapes of the ops that stand for one XLA instruction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from tflower.dialect.types import Shape, Spec
from tflower.shapes.old.convolution import window_count
from tflower.shapes.old.dims import (
    Dim,
    axis_in,
    divide,
    ints_of,
    merge,
    times,
    total,
    unknown,
    with_rank,
)
from tflower.shapes.old.table import Operand, shape_rule


@shape_rule("XlaSharding", "XlaSort", "XlaSelectAndScatter", "XlaReducePrecision")
def like_first(x: Operand, *_others: Operand) -> Spec:
    return x.spec


@shape_rule("XlaVariadicSort", "XlaOptimizationBarrier")
def like_each(inputs: list[Operand], *_dimension: Operand) -> list[Shape]:
    return [x.shape for x in inputs]


@shape_rule("XlaReduce")
def reduce_one(x: Operand, init: Operand, *, dimensions_to_reduce: tuple[int, ...]) -> Shape:
    return reduce_each([x], [init], dimensions_to_reduce=dimensions_to_reduce)[0]


@shape_rule("XlaVariadicReduce", "XlaVariadicReduceV2")
def reduce_each(
    inputs: list[Operand], _inits: list[Operand], *, dimensions_to_reduce: tuple[int, ...]
) -> list[Shape]:
    shape = merge(*(x.shape for x in inputs))
    if shape is not None:
        reduced = {axis_in(axis, len(shape)) for axis in dimensions_to_reduce}
        shape = tuple(dim for axis, dim in enumerate(shape) if axis not in reduced)
    return [shape] * len(inputs)


def _spread(size: Dim, dilation: Dim, low: Dim, high: Dim) -> Dim:
    """The size of an axis with its elements `dilation` apart, and then padded."""
    return total(0 if size == 0 else total(times(total(size, -1), dilation), 1), low, high)


@shape_rule("XlaPad")
def pad(x: Operand, _value: Operand, low: Operand, high: Operand, interior: Operand) -> Shape:
    if x.shape is None:
        return None
    lows, highs, gaps = (with_rank(v.ints, len(x.shape)) for v in (low, high, interior))
    return tuple(map(_spread, x.shape, [total(gap, 1) for gap in gaps], lows, highs))


@shape_rule("XlaReduceWindow")
def reduce_window(x: Operand, _init: Operand, *geometry: Operand) -> Shape:
    if x.shape is None:
        return None
    *vectors, padding = geometry
    window, strides, spread, dilations = (with_rank(v.ints, len(x.shape)) for v in vectors)
    margins = with_rank(padding.ints, 2 * len(x.shape))
    sizes = map(_spread, x.shape, spread, margins[::2], margins[1::2])
    return tuple(map(window_count, sizes, window, strides, dilations))


@shape_rule("XlaSetDynamicDimensionSize")
def set_dynamic_size(x: Operand, dim_index: Operand, _size: Operand) -> Shape:
    (axis,) = with_rank(ints_of(dim_index), 1)
    if x.shape is None or axis is None:
        return unknown(x.rank)
    return tuple(None if i == axis else dim for i, dim in enumerate(x.shape))


def _varints(data: Iterator[int]) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0


def _fields(message: str) -> defaultdict[int, list[int]]:
    """The numbers in each field of a serialized protocol buffer that has only integers."""
    data = iter(message.encode("utf-8", "surrogateescape"))
    fields: defaultdict[int, list[int]] = defaultdict(list)
    numbers = _varints(data)
    for tag in numbers:
        number = next(numbers, 0)
        packed = tag & 7 == 2
        fields[tag >> 3] += _varints(islice(data, number)) if packed else [number]
    return fields


def _one(field: list[int]) -> int:
    return field[-1] if field else 0


@shape_rule("XlaGather")
def gather(_x: Operand, starts: Operand, slice_sizes: Operand, *, dimension_numbers: str) -> Shape:
    fields, sizes = _fields(dimension_numbers), ints_of(slice_sizes)
    if sizes is None or starts.shape is None:
        return None
    offset_axes, dropped, index_axis = fields[1], fields[2] + fields[5], _one(fields[4])
    dims = [dim for axis, dim in enumerate(starts.shape) if axis != index_axis]
    kept = [size for axis, size in enumerate(sizes) if axis not in dropped]
    for axis, size in zip(offset_axes, kept, strict=True):
        dims.insert(axis, size)
    return tuple(dims)


@shape_rule("XlaDot", "XlaDotV2")
def dot(lhs: Operand, rhs: Operand, *, dimension_numbers: str) -> Shape:
    fields = _fields(dimension_numbers)
    if lhs.shape is None or rhs.shape is None:
        return None
    return (
        *(lhs.shape[axis] for axis in fields[3]),
        *(dim for axis, dim in enumerate(lhs.shape) if axis not in fields[1] + fields[3]),
        *(dim for axis, dim in enumerate(rhs.shape) if axis not in fields[2] + fields[4]),
    )


@shape_rule("XlaConvV2")
def conv_v2(
    lhs: Operand, rhs: Operand, *geometry: Operand, dimension_numbers: str, batch_group_count: int
) -> Shape:
    fields = _fields(dimension_numbers)
    window_axes, input_axes, output_axes = fields[6], fields[11], fields[12]
    count = len(input_axes)
    x, kernel = with_rank(lhs.shape, count + 2), with_rank(rhs.shape, count + 2)
    strides, spread, dilations = (with_rank(geometry[i].ints, count) for i in (0, 2, 3))
    margins = with_rank(geometry[1].ints, 2 * count)
    sizes = map(_spread, (x[axis] for axis in input_axes), spread, margins[::2], margins[1::2])
    places = map(window_count, sizes, (kernel[axis] for axis in window_axes), strides, dilations)
    dims = dict(zip(output_axes, places, strict=True))
    dims[_one(fields[9])] = divide(x[_one(fields[7])], batch_group_count)
    dims[_one(fields[10])] = kernel[_one(fields[4])]
    return tuple(map(dims.get, range(count + 2)))


@shape_rule("XlaConv")
def conv(*operands: Operand, dimension_numbers: str) -> Shape:
    return conv_v2(*operands, dimension_numbers=dimension_numbers, batch_group_count=1)
