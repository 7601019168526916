"""Shapes of the ops that stand for one XLA instruction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from tflower.dialect.dims import UNKNOWN, Dim, Dims, maximum
from tflower.shapes.axes import splice, unknown, without
from tflower.shapes.checks import divide, expect, expect_rank, merge
from tflower.shapes.elementwise import like_first
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule
from tflower.shapes.windows import reach

shape_rule("XlaSort", "XlaSelectAndScatter", "XlaReducePrecision")(like_first)


@shape_rule("XlaVariadicSort", "XlaOptimizationBarrier")
def like_each(inputs: list[Operand], *_dimension: Operand) -> list[Result]:
    return [x.shape for x in inputs]


@shape_rule("XlaReduce")
def reduce_one(x: Operand, init: Operand, *, dimensions_to_reduce: tuple[int, ...]) -> Result:
    return reduce_each([x], [init], dimensions_to_reduce=dimensions_to_reduce)[0]


@shape_rule("XlaVariadicReduce", "XlaVariadicReduceV2")
def reduce_each(
    inputs: list[Operand], _inits: list[Operand], *, dimensions_to_reduce: tuple[int, ...]
) -> list[Result]:
    return [without(merge(*(x.shape for x in inputs)), dimensions_to_reduce)] * len(inputs)


def _elements(x: Operand, count: int) -> Dims:
    elements = (UNKNOWN,) * count if x.ints is None else x.ints
    expect(len(elements) == count, f"'{x.name}' must hold {count} numbers, not {len(elements)}")
    return elements


def _spread(size: Dim, dilation: Dim, low: Dim, high: Dim) -> Dim:
    """The size of an axis with its elements `dilation` apart, and then padded."""
    return low + high + (0 if size == 0 else maximum(reach(size, dilation), 0))


def _window_counts(shape: Dims, window: Dims, *geometry: Operand) -> Dims:
    *vectors, padding = geometry
    strides, spread, dilations = (_elements(vector, len(shape)) for vector in vectors)
    margins = _elements(padding, 2 * len(shape))
    sizes = map(_spread, shape, spread, margins[::2], margins[1::2])
    axes = zip(sizes, map(reach, window, dilations), strides, strict=True)
    return tuple(maximum(size - extent + stride, 0) // stride for size, extent, stride in axes)


@shape_rule("XlaPad")
def pad(x: Operand, _value: Operand, *amounts: Operand) -> Result:
    if x.shape is None:
        return None
    lows, highs, gaps = (_elements(vector, len(x.shape)) for vector in amounts)
    return tuple(map(_spread, x.shape, [gap + 1 for gap in gaps], lows, highs))


@shape_rule("XlaReduceWindow")
def reduce_window(x: Operand, _init: Operand, window: Operand, *geometry: Operand) -> Result:
    if x.shape is None:
        return None
    return _window_counts(x.shape, _elements(window, len(x.shape)), *geometry)


@shape_rule("XlaSetDynamicDimensionSize")
def set_dynamic_size(x: Operand, dim_index: Operand, _size: Operand) -> Result:
    axis = dim_index.number
    return unknown(x.rank) if axis is None else splice(x.shape, axis, UNKNOWN)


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
def gather(_x: Operand, starts: Operand, slice_sizes: Operand, *, dimension_numbers: str) -> Result:
    fields, sizes = _fields(dimension_numbers), slice_sizes.ints
    if sizes is None or starts.shape is None:
        return None
    offset_axes, dropped, index_axis = fields[1], fields[2] + fields[5], _one(fields[4])
    dims = [dim for axis, dim in enumerate(starts.shape) if axis != index_axis]
    kept = [size for axis, size in enumerate(sizes) if axis not in dropped]
    for axis, size in zip(offset_axes, kept, strict=True):
        dims.insert(axis, size)
    return tuple(dims)


@shape_rule("XlaDot", "XlaDotV2")
def dot(lhs: Operand, rhs: Operand, *, dimension_numbers: str) -> Result:
    fields = _fields(dimension_numbers)
    if lhs.shape is None or rhs.shape is None:
        return None
    return (
        *(lhs.shape[axis] for axis in fields[3]),
        *(dim for axis, dim in enumerate(lhs.shape) if axis not in fields[1] + fields[3]),
        *(dim for axis, dim in enumerate(rhs.shape) if axis not in fields[2] + fields[4]),
    )


@shape_rule("XlaConv", "XlaConvV2")
def convolution(lhs: Operand, rhs: Operand, *geometry: Operand, attrs: Attrs) -> Result:
    fields = _fields(attrs["dimension_numbers"])
    window_axes, input_axes, output_axes = fields[6], fields[11], fields[12]
    count = len(input_axes)
    x, kernel = expect_rank(lhs, count + 2), expect_rank(rhs, count + 2)
    strides, padding, spread, dilations, _groups = geometry
    sizes, window = tuple(x[a] for a in input_axes), tuple(kernel[a] for a in window_axes)
    places = _window_counts(sizes, window, strides, spread, dilations, padding)
    dims = dict(zip(output_axes, places, strict=True))
    dims[_one(fields[9])] = divide(x[_one(fields[7])], attrs.get("batch_group_count", 1))
    dims[_one(fields[10])] = kernel[_one(fields[4])]
    return tuple(dims.get(axis, UNKNOWN) for axis in range(count + 2))
