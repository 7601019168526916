"""Shapes of ops that cut a box out of a tensor, or put one back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tflower.dialect.dims import (
    UNKNOWN,
    Dim,
    Dims,
    Truth,
    ceil_div,
    is_sized,
    maximum,
    minimum,
    numbers,
)
from tflower.shapes.axes import unknown, vector_of
from tflower.shapes.checks import (
    as_declared,
    expect,
    expect_at_least,
    expect_broadcast,
    expect_min_rank,
    expect_rank,
    expect_same_shapes,
    expect_shape,
    merge,
    stated_shape,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule


def _if_negative(value: Dim) -> Dim:
    """1 for a negative value, and else 0."""
    return minimum(maximum(-value, 0), 1)


def _is_within(starts: Dims, sizes: Dims, shape: Dims) -> Truth:
    fits: Truth = len(sizes) == len(shape)
    for start, size, whole in zip(starts, sizes, shape, strict=False):
        fits &= (start <= whole) & (size <= whole) & (start + size <= whole)
    return fits


@shape_rule("Slice")
def block_slice(x: Operand, begin: Operand, size: Operand, *, declared: Result) -> Result:
    starts = vector_of(begin, x.rank)
    extents = vector_of(size, None if starts is None else len(starts))
    expect_at_least(begin, 0)
    expect_at_least(size, -1)
    if extents is None:
        return None
    shape = expect_rank(x, len(extents))
    starts = (UNKNOWN,) * len(extents) if starts is None else starts
    # An extent of -1 stands for all that is left.
    sizes = tuple(
        maximum(extent, 0) + _if_negative(extent) * (whole - start)
        for start, extent, whole in zip(starts, extents, shape, strict=True)
    )
    fits = _is_within(starts, as_declared(sizes, declared) or (), shape)
    expect(fits, f"the slice is not within {list(shape)}")
    return sizes


def _expect_block(x: Operand, starts: Operand, sizes: Result) -> None:
    """A block that starts too late is moved back."""
    expect_shape(starts, [UNKNOWN if x.rank is None else x.rank])
    if x.shape is not None and sizes is not None:
        fits = _is_within((0,) * len(sizes), sizes, x.shape)
        expect(fits, f"a block of {list(sizes)} does not fit in {list(x.shape)}")


@shape_rule("XlaDynamicSlice")
def dynamic_slice(x: Operand, starts: Operand, sizes: Operand, *, declared: Result) -> Result:
    result = stated_shape(sizes, declared)
    _expect_block(x, starts, result)
    return merge(unknown(x.rank), result)


@shape_rule("XlaDynamicUpdateSlice")
def dynamic_update_slice(x: Operand, update: Operand, starts: Operand) -> Result:
    _expect_block(x, starts, update.shape)
    return x.shape


@shape_rule("InplaceUpdate", "InplaceAdd", "InplaceSub")
def update_rows(x: Operand, indices: Operand, rows: Operand) -> Result:
    expect_min_rank(x, 1)
    count = expect_rank(indices, 1)
    expect_shape(rows, None if x.shape is None else [*count, *x.shape[1:]])
    return x.shape


class Pick(NamedTuple):
    """The indices that a strided slice takes from one axis."""

    first: Dim
    step: Dim
    length: Dim

    @property
    def indices(self) -> range | None:
        if (known := numbers(self)) is None:
            return None
        first, step, length = known
        return range(first, first + step * length, step)


def _from_front(index: Dim, dim: Dim) -> Dim:
    return index + _if_negative(index) * dim


def picked(dim: Dim, begin: Dim | None, end: Dim | None, step: Dim) -> Pick:
    """None is a bound that a mask leaves open."""
    expect(step != 0, "a stride is 0")
    if (step >= 0) is True:
        first = 0 if begin is None else maximum(_from_front(begin, dim), 0)
        stop = dim if end is None else minimum(_from_front(end, dim), dim)
        length = maximum(ceil_div(stop - first, step), 0)
        if is_sized(length) or begin is None:
            return Pick(first, step, length)
        if end is None and isinstance(begin, int) and begin < 0:
            return Pick(first, step, ceil_div(minimum(dim, -begin), step))
        span = None if end is None else end - begin
        # From 1 to -1 is a negative span, yet nearly all.
        if isinstance(span, int) and span > 0:
            length = minimum(length, ceil_div(span, step))
        return Pick(first, step, length)
    if (step <= 0) is True:
        first = dim - 1 if begin is None else minimum(_from_front(begin, dim), dim - 1)
        stop = -1 if end is None else maximum(_from_front(end, dim), -1)
        return Pick(first, step, maximum(ceil_div(first - stop, -step), 0))
    return Pick(UNKNOWN, step, UNKNOWN)


def _single(dim: Dim, index: Dim, step: Dim) -> Pick:
    expect(step > 0, "the stride of a single index must be positive")
    fits = (index >= -dim) & (index < dim)
    expect(fits, f"the index {index} is out of range for a dimension of size {dim}")
    return Pick(_from_front(index, dim), 1, 1)


def strided_box(
    shape: Result, limits: Sequence[Operand], attrs: Attrs
) -> tuple[Result, list[Pick]]:
    """The shape of a slice by begin, end and strides, and what it takes from each axis."""
    expect_rank(limits[0], 1)
    expect_same_shapes(*limits)
    ellipses = attrs["ellipsis_mask"]
    expect(ellipses & (ellipses - 1) == 0, "a slice can have only one ellipsis")
    count = next((len(ints) for x in limits if (ints := x.ints) is not None), None)
    if shape is None or count is None:
        return None, []
    begin, end, strides = (vector_of(x, count) or () for x in limits)
    open_begin, open_end, ellipsis, new, shrink = (
        {i for i in range(count) if attrs[mask] >> i & 1}
        for mask in ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
    )
    spanned = len(shape) - (count - len(ellipsis | new))
    expect(spanned >= 0, f"the slice does not fit the shape {list(shape)}")
    dims: list[Dim] = []
    picks: list[Pick] = []
    for i in range(count if ellipsis else count + 1):
        if i in ellipsis or i == count:
            whole = shape[len(picks) : len(picks) + spanned]
            dims += whole
            picks += [Pick(0, 1, dim) for dim in whole]
        elif i in new:
            dims.append(1)
        elif i in shrink:
            picks.append(_single(shape[len(picks)], begin[i], strides[i]))
        else:
            first, stop = None if i in open_begin else begin[i], None if i in open_end else end[i]
            picks.append(picked(shape[len(picks)], first, stop, strides[i]))
            dims.append(picks[-1].length)
    return tuple(dims), picks


@shape_rule("StridedSlice")
def strided_slice(x: Operand, *limits: Operand, attrs: Attrs) -> Result:
    return strided_box(x.shape, limits, attrs)[0]


@shape_rule("StridedSliceGrad")
def strided_slice_grad(
    shape: Operand, *operands: Operand, attrs: Attrs, declared: Result
) -> Result:
    *limits, dy = operands
    result = stated_shape(shape, declared)
    expect_shape(dy, strided_box(result, limits, attrs)[0])
    return result


@shape_rule("TensorStridedSliceUpdate")
def strided_slice_update(x: Operand, *operands: Operand, attrs: Attrs) -> Result:
    *limits, value = operands
    sliced = strided_slice(x, *limits, attrs=attrs)
    if sliced is not None and value.rank is not None:
        expect_broadcast(value, (1,) * (value.rank - len(sliced)) + sliced)
    return x.shape
