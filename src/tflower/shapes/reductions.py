"""Shapes of ops that reduce, scan or rank along axes."""

from __future__ import annotations

from tflower.dialect.types import Shape, static
from tflower.shapes.dims import axis_in, dim_at, ints_of, scalar, splice, total, unknown
from tflower.shapes.table import Operand, shape_rule


@shape_rule("Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "EuclideanNorm")
def reduction(x: Operand, reduction_indices: Operand, *, keep_dims: bool) -> Shape:
    if not x.shape:
        return x.shape
    listed = ints_of(reduction_indices)
    axes = static(listed)
    if axes is None:
        if keep_dims:
            return tuple(1 if dim == 1 else None for dim in x.shape)
        # The kernel refuses an axis that is listed twice.
        return None if listed is None else unknown(len(x.shape) - len(listed))
    reduced = {axis_in(axis, len(x.shape)) for axis in axes}
    if keep_dims:
        return tuple(1 if axis in reduced else dim for axis, dim in enumerate(x.shape))
    return tuple(dim for axis, dim in enumerate(x.shape) if axis not in reduced)


@shape_rule("ArgMax", "ArgMin")
def arg_extreme(x: Operand, dimension: Operand) -> Shape:
    axis = scalar(dimension)
    return unknown(total(x.rank, -1)) if axis is None else splice(x.shape, axis)


@shape_rule("Cumsum", "Cumprod", "CumulativeLogsumexp")
def scan(x: Operand, _axis: Operand) -> Shape:
    return x.shape


@shape_rule("TopK")
def top_k(x: Operand, *, k: int) -> list[Shape]:
    return [splice(x.shape, -1, k)] * 2


@shape_rule("TopKV2")
def top_k_v2(x: Operand, k: Operand) -> list[Shape]:
    return [splice(x.shape, -1, scalar(k))] * 2


@shape_rule("InTopK", "InTopKV2")
def in_top_k(predictions: Operand, *_others: Operand) -> Shape:
    return (dim_at(predictions.shape, 0),)


@shape_rule("NthElement")
def nth_element(x: Operand, _n: Operand) -> Shape:
    return splice(x.shape, -1)
