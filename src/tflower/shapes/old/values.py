"""Value rules: what is known of the elements of shapes, axes and other small integer tensors."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

from tflower.dialect.traits import FORWARDING, tf_names
from tflower.dialect.types import static
from tflower.shapes.old import dims
from tflower.shapes.old.creation import known_range
from tflower.shapes.old.dims import Dim, axis_in, exact_ints, ints_of, scalar
from tflower.shapes.old.reshaping import broadcast_axes
from tflower.shapes.old.slicing import slice_, split, split_v, strided_box
from tflower.shapes.old.table import MOST_KNOWN_INTS, Ints, Operand, ShapeError, value_rule
from tflower.shapes.old.variables import content

_Known: TypeAlias = Ints | None


def _take(x: Operand, picks: Sequence[Sequence[Dim] | None]) -> _Known:
    """The elements at every combination of the indices picked on each axis."""
    ints, shape = ints_of(x), x.spec.static_shape
    axes = [pick for pick in picks if pick is not None]
    if ints is None or shape is None or len(axes) != len(shape):
        return None
    if math.prod(map(len, axes)) > MOST_KNOWN_INTS:
        return None

    def element(index: tuple[Dim, ...]) -> Dim:
        flat = 0
        for i, extent in zip(index, shape, strict=True):
            if i is None or not 0 <= i < extent:
                return None
            flat = flat * extent + i
        return ints[flat]

    return tuple(map(element, itertools.product(*axes)))


def _take_along(x: Operand, axis: Dim, pick: Sequence[Dim] | None) -> _Known:
    shape = x.spec.static_shape
    if shape is None or axis is None:
        return None
    axis = axis_in(axis, len(shape))
    return _take(x, [pick if i == axis else range(dim) for i, dim in enumerate(shape)])


def _interleave(parts: list[Operand], axis: int) -> _Known:
    """The parts side by side, each cut into the rows that the axes before `axis` make."""
    pieces = [ints for ints in map(ints_of, parts) if ints is not None]
    rows = dims.product(dims.part(parts[0].shape, 0, axis))
    if len(pieces) < len(parts) or rows is None or rows > MOST_KNOWN_INTS:
        return None
    return tuple(
        element
        for row in range(rows)
        for piece in pieces
        for element in piece[row * len(piece) // rows : (row + 1) * len(piece) // rows]
    )


def _stretched(x: Operand, shape: tuple[int, ...]) -> _Known:
    if x.shape is None:
        return None
    lead = len(shape) - len(x.shape)
    repeats = math.prod(shape[:lead])
    if math.prod(shape) > MOST_KNOWN_INTS or 0 in shape:
        return None
    pairs = zip(x.shape, shape[lead:], strict=True)
    once = _take(x, [[0] * size if dim == 1 else range(size) for dim, size in pairs])
    return None if once is None else once * repeats


@value_rule("Shape")
def shape_of(x: Operand) -> _Known:
    return x.shape


@value_rule("ShapeN")
def shape_n(inputs: list[Operand]) -> list[_Known]:
    return [x.shape for x in inputs]


@value_rule("VariableShape")
def variable_shape(resource: Operand) -> _Known:
    return content(resource).shape


@value_rule("TensorListElementShape")
def element_shape(handle: Operand) -> _Known:
    return content(handle).shape


@value_rule("Size")
def size(x: Operand) -> _Known:
    return (dims.product(x.shape),)


@value_rule("Rank")
def rank(x: Operand) -> _Known:
    return (x.rank,)


@value_rule(*tf_names(FORWARDING.keys() - {"tf.IdentityN"}))
@value_rule("Reshape", "ExpandDims", "Squeeze")
def unchanged(x: Operand, *_others: Operand) -> _Known:
    return x.ints


@value_rule("IdentityN")
def identity_n(inputs: list[Operand]) -> list[_Known]:
    return [x.ints for x in inputs]


@value_rule("Pack")
def pack(values: list[Operand], *, axis: int) -> _Known:
    known = values[0].rank
    return None if known is None else _interleave(values, axis_in(axis, known + 1))


@value_rule("ConcatV2")
def concat_v2(values: list[Operand], axis: Operand) -> _Known:
    known, along = values[0].rank, scalar(axis)
    return None if not known or along is None else _interleave(values, axis_in(along, known))


@value_rule("Concat")
def concat(axis: Operand, values: list[Operand]) -> _Known:
    return concat_v2(values, axis)


@value_rule("Unpack")
def unpack(value: Operand, *, num: int, axis: int) -> list[_Known]:
    return [_take_along(value, axis, [i]) for i in range(num)]


def _pieces(value: Operand, axis: Dim, shapes: list[_Known]) -> list[_Known]:
    sizes = None if axis is None else static(tuple(dims.dim_at(s, axis) for s in shapes))
    if sizes is None:
        return [None] * len(shapes)
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [_take_along(value, axis, range(*bound)) for bound in bounds]


@value_rule("Split")
def even_pieces(axis: Operand, value: Operand, *, num_split: int) -> list[_Known]:
    return _pieces(value, scalar(axis), split(axis, value, num_split=num_split))


@value_rule("SplitV")
def sized_pieces(value: Operand, sizes: Operand, axis: Operand, *, num_split: int) -> list[_Known]:
    return _pieces(value, scalar(axis), split_v(value, sizes, axis, num_split=num_split))


@value_rule("Slice")
def box(x: Operand, begin: Operand, extent: Operand) -> _Known:
    starts, sizes = exact_ints(begin), static(slice_(x, begin, extent))
    if starts is None or sizes is None:
        return None
    return _take(x, [range(start, start + n) for start, n in zip(starts, sizes, strict=True)])


@value_rule("StridedSlice")
def strided(
    x: Operand,
    *limits: Operand,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
) -> _Known:
    masks = [begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask]
    found = strided_box(x.shape, list(map(ints_of, limits)), masks)
    return None if found is None else _take(x, found.picks)


@value_rule("Gather")
def gather(params: Operand, indices: Operand) -> _Known:
    return _take_along(params, 0, ints_of(indices))


@value_rule("GatherV2")
def gather_v2(params: Operand, indices: Operand, axis: Operand, *, batch_dims: int) -> _Known:
    return None if batch_dims else _take_along(params, scalar(axis), ints_of(indices))


@value_rule("ReverseV2")
def reverse(x: Operand, axes: Operand) -> _Known:
    shape, listed = x.spec.static_shape, exact_ints(axes)
    if shape is None or listed is None:
        return None
    flipped = {axis_in(axis, len(shape)) for axis in listed}
    return _take(x, [range(dim)[:: -1 if i in flipped else 1] for i, dim in enumerate(shape)])


@value_rule("Transpose")
def transpose(x: Operand, perm: Operand) -> _Known:
    ints, shape, axes = x.ints, x.spec.static_shape, exact_ints(perm)
    if not ints or shape is None or axes is None:
        return None
    steps = [math.prod(shape[axis_in(axis, len(shape)) + 1 :]) for axis in axes]
    offsets = (range(0, shape[axis] * step, step) for axis, step in zip(axes, steps, strict=True))
    return tuple(ints[sum(index)] for index in itertools.product(*offsets))


@value_rule("InvertPermutation")
def invert_permutation(x: Operand) -> _Known:
    perm = exact_ints(x)
    return None if perm is None else tuple(map(perm.index, range(len(perm))))


@value_rule("Tile")
def tile(x: Operand, multiples: Operand) -> _Known:
    shape, counts = x.spec.static_shape, exact_ints(multiples)
    if shape is None or counts is None or max((*shape, *counts), default=0) > MOST_KNOWN_INTS:
        return None
    return _take(x, [[*range(dim)] * count for dim, count in zip(shape, counts, strict=True)])


@value_rule("DynamicStitch")
def dynamic_stitch(indices: list[Operand], data: list[Operand]) -> _Known:
    places = static(dims.chain(*map(exact_ints, indices)))
    elements = dims.chain(*map(ints_of, data))
    if not places or elements is None or max(places) >= MOST_KNOWN_INTS:
        return None
    width = len(elements) // len(places)
    rows = {place: elements[i * width : (i + 1) * width] for i, place in enumerate(places)}
    return dims.chain(*(rows.get(place, (None,) * width) for place in range(max(places) + 1)))


def _filled(count: Dim, element: Dim) -> _Known:
    return None if count is None or count > MOST_KNOWN_INTS else (element,) * count


@value_rule("Fill")
def fill(shape: Operand, value: Operand) -> _Known:
    return _filled(dims.product(ints_of(shape)), scalar(value))


@value_rule("ZerosLike")
def zeros_like(x: Operand) -> _Known:
    return _filled(x.spec.size, 0)


@value_rule("OnesLike")
def ones_like(x: Operand) -> _Known:
    return _filled(x.spec.size, 1)


@value_rule("BroadcastTo")
def broadcast_to(x: Operand, shape: Operand) -> _Known:
    sizes = exact_ints(shape)
    return None if sizes is None else _stretched(x, sizes)


@value_rule("Range")
def range_(*limits: Operand) -> _Known:
    steps = known_range(*limits)
    return None if steps is None or len(steps) > MOST_KNOWN_INTS else tuple(steps)


@value_rule("BroadcastArgs")
def broadcast_args(s0: Operand, s1: Operand) -> _Known:
    return dims.broadcast(ints_of(s0), ints_of(s1))


@value_rule("BroadcastGradientArgs")
def broadcast_gradient_args(s0: Operand, s1: Operand) -> list[_Known]:
    return list(broadcast_axes(s0, s1))


@value_rule("ConcatOffset")
def concat_offset(axis: Operand, shapes: list[Operand]) -> list[_Known]:
    along, length = scalar(axis), shapes[0].spec.size
    zeros = _filled(length, 0)
    if along is None or zeros is None:
        return [None] * len(shapes)
    sizes = [dims.dim_at(ints_of(shape), along) for shape in shapes[:-1]]
    starts = itertools.accumulate([0, *sizes], dims.total)
    return [dims.splice(zeros, along, start) for start in starts]


def _columns(operands: Sequence[Operand]) -> list[Ints] | None:
    """For each element of a broadcast result, the elements that it is made from."""
    if all(x.ints is None for x in operands):
        return None
    try:
        shape = static(reduce(dims.broadcast, (x.shape for x in operands)))
    except ShapeError:  # `Equal` may be told to accept such shapes
        return None
    stretched = [] if shape is None else [_stretched(x, shape) for x in operands]
    rows = [row for row in stretched if row is not None]
    return list(zip(*rows, strict=True)) if len(rows) == len(operands) else None


@value_rule("SelectV2")
def select_v2(*operands: Operand) -> _Known:
    columns = _columns(operands)
    if columns is None:
        return None
    return tuple(x if x == y or flag else None if flag is None else y for flag, x, y in columns)


@value_rule("Select")
def select(condition: Operand, x: Operand, y: Operand) -> _Known:
    return select_v2(condition, x, y) if condition.rank in (0, x.rank) else None


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _truncated_remainder(a: int, b: int) -> int:
    return a - b * _truncated_quotient(a, b)


def _elementwise(function: Callable[..., int]) -> Callable[..., _Known]:
    def element(column: Ints) -> Dim:
        known = static(column)
        try:
            return None if known is None else int(function(*known))
        except ZeroDivisionError:
            return None

    def rule(*operands: Operand) -> _Known:
        columns = _columns(operands)
        return None if columns is None else tuple(map(element, columns))

    return rule


_ARITHMETIC: dict[tuple[str, ...], Callable[..., int]] = {
    ("Add", "AddV2"): operator.add,
    ("Sub",): operator.sub,
    ("Mul",): operator.mul,
    ("FloorDiv",): operator.floordiv,
    ("FloorMod",): operator.mod,
    ("Div", "TruncateDiv"): _truncated_quotient,
    ("Mod", "TruncateMod"): _truncated_remainder,
    ("Maximum", "LogicalOr"): max,
    ("Minimum", "LogicalAnd"): min,
    ("Neg",): operator.neg,
    ("Abs",): abs,
    ("Square",): lambda x: x * x,
    ("LogicalNot",): operator.not_,
    ("Equal",): operator.eq,
    ("NotEqual",): operator.ne,
    ("Less",): operator.lt,
    ("LessEqual",): operator.le,
    ("Greater",): operator.gt,
    ("GreaterEqual",): operator.ge,
}
for _names, _function in _ARITHMETIC.items():
    value_rule(*_names)(_elementwise(_function))


def _whole_reduction(function: Callable[[Sequence[int]], int]) -> Callable[..., _Known]:
    def rule(x: Operand, reduction_indices: Operand) -> _Known:
        elements, axes = exact_ints(x), exact_ints(reduction_indices)
        if elements is None or axes is None or x.rank is None:
            return None
        if not axes:
            return elements
        if len({axis_in(axis, x.rank) for axis in axes}) < x.rank:
            return None
        return (int(function(elements)),) if elements or function not in (max, min) else None

    return rule


_REDUCTIONS: dict[str, Callable[[Sequence[int]], int]] = {
    "Prod": math.prod,
    "Sum": sum,
    "Max": max,
    "Min": min,
    "All": all,
    "Any": any,
}
for _name, _reducer in _REDUCTIONS.items():
    value_rule(_name)(_whole_reduction(_reducer))
