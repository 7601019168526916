"""Shapes of the ops that stand for one XLA instruction."""

from __future__ import annotations

from tflower.dialect.types import Shape, Spec
from tflower.shapes.convolution import window_count
from tflower.shapes.dims import Dim, axis_in, ints_of, merge, times, total, unknown, with_rank
from tflower.shapes.table import Operand, shape_rule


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
