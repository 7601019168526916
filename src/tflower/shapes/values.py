"""Value rules: what is known of the elements of shapes, axes and other small integer tensors.

A value rule takes what a shape function takes, and gives the elements of each result, flat.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias, TypeVar

from tflower.dialect.dims import (
    MAYBE,
    UNKNOWN,
    Dim,
    Expr,
    UndecidedError,
    maximum,
    minimum,
    number,
    numbers,
    product,
)
from tflower.dialect.families import Entry, keyword_names
from tflower.dialect.opdefs import OpDef
from tflower.dialect.traits import FORWARDING, tf_names
from tflower.shapes import reshaping
from tflower.shapes.arithmetic import ARITHMETIC, wrapped
from tflower.shapes.axes import broadcast, chain, dim_at, part, splice
from tflower.shapes.checks import axis_in
from tflower.shapes.entries import ragged_dense_shape, sliced_dense_shape
from tflower.shapes.operands import MAX_KNOWN_INTS, Elements, Operand, ShapeError, holds_ints
from tflower.shapes.slicing import block_slice, strided_box
from tflower.shapes.sparse import reshaped_dense_shape
from tflower.shapes.table import Attrs, Result, apply_rule, unranked_results

_F = TypeVar("_F", bound=Callable[..., Any])
_Indices: TypeAlias = Sequence[Dim] | None

VALUES: dict[str, Entry] = {}


def value_rule(*op_names: str) -> Callable[[_F], _F]:
    def add(function: _F) -> _F:
        VALUES.update(dict.fromkeys(op_names, Entry(function, keyword_names(function))))
        return function

    return add


def _held_as(dtype: str, element: Dim) -> Dim | None:
    """An expression is taken not to overflow in the dtypes that sizes have."""
    if not isinstance(element, Expr):
        return wrapped(element, dtype)
    return element if element is not UNKNOWN and dtype in ("i32", "i64") else None


def infer_ints(definition: OpDef, inputs: Sequence[Any], attrs: Attrs) -> list[Elements | None]:
    """The elements of each result. They hold expressions only if the inputs do."""
    specs, rule = unranked_results(definition, attrs), VALUES.get(definition.name)
    if rule is None or not any(holds_ints(spec.dtype) for spec in specs):
        return [None] * len(specs)
    found = apply_rule(rule, definition, inputs, {**attrs, "attrs": attrs}, len(specs))
    return [
        tuple(_held_as(spec.dtype, element) for element in ints)
        if ints is not None and holds_ints(spec.dtype) and len(ints) <= MAX_KNOWN_INTS
        else None
        for spec, ints in zip(specs, found, strict=True)
    ]


def _take(x: Operand, picks: Sequence[_Indices]) -> Result:
    """The elements at every combination of the indices picked on each axis."""
    ints, shape = x.ints, numbers(x.shape)
    axes = [pick for pick in picks if pick is not None]
    if ints is None or shape is None or len(axes) != len(shape):
        return None
    if math.prod(map(len, axes)) > MAX_KNOWN_INTS:
        return None

    def element(index: tuple[Dim, ...]) -> Dim:
        flat = 0
        for i, extent in zip(index, shape, strict=True):
            if isinstance(i, Expr) or not 0 <= i < extent:
                return UNKNOWN
            flat = flat * extent + i
        return ints[flat]

    return tuple(map(element, itertools.product(*axes)))


def _take_along(x: Operand, axis: int | None, pick: _Indices) -> Result:
    shape = numbers(x.shape)
    if shape is None or axis is None:
        return None
    axis = axis_in(axis, len(shape))
    return _take(x, [pick if i == axis else range(dim) for i, dim in enumerate(shape)])


def _interleave(parts: list[Operand], axis: int) -> Result:
    """The parts side by side, each cut into the rows that the axes before `axis` make."""
    pieces = [ints for x in parts if (ints := x.ints) is not None]
    rows = number(product(part(parts[0].shape, 0, axis) or ()))
    if len(pieces) < len(parts) or rows is None or rows > MAX_KNOWN_INTS:
        return None
    return tuple(
        element
        for row in range(rows)
        for piece in pieces
        for element in piece[row * len(piece) // rows : (row + 1) * len(piece) // rows]
    )


def _stretched(x: Operand, shape: tuple[int, ...]) -> Result:
    if x.shape is None or math.prod(shape) > MAX_KNOWN_INTS or 0 in shape:
        return None
    lead = len(shape) - len(x.shape)
    pairs = zip(x.shape, shape[lead:], strict=True)
    once = _take(x, [[0] * size if dim == 1 else range(size) for dim, size in pairs])
    return None if once is None else once * math.prod(shape[:lead])


@value_rule("Shape")
def shape_of(x: Operand) -> Result:
    return x.shape


@value_rule("ShapeN")
def shapes_of(tensors: list[Operand]) -> list[Result]:
    return [x.shape for x in tensors]


@value_rule("VariableShape", "TensorListElementShape")
def content_shape(handle: Operand) -> Result:
    return handle.content.shape


@value_rule("Size")
def size_of(x: Operand) -> Result:
    return (x.size,)


@value_rule("Rank")
def rank_of(x: Operand) -> Result:
    return (UNKNOWN if x.rank is None else x.rank,)


@value_rule(*tf_names(FORWARDING.keys() - {"tf.IdentityN", "tf.Cast"}))
@value_rule("Reshape", "ExpandDims", "Squeeze")
def unchanged(x: Operand, *_others: Operand) -> Result:
    return x.ints


@value_rule("IdentityN")
def identity_n(inputs: list[Operand]) -> list[Result]:
    return [x.ints for x in inputs]


@value_rule("Cast")
def cast(x: Operand, *, DstT: str) -> Result:
    if (ints := x.ints) is None or (x.dtype, DstT) != ("i64", "i32"):
        return ints
    return tuple(n if isinstance(n, int) or (n >= 0) is True else UNKNOWN for n in ints)


@value_rule("Pack")
def pack(values: list[Operand], *, axis: int) -> Result:
    rank = values[0].rank
    return None if rank is None else _interleave(values, axis_in(axis, rank + 1))


@value_rule("ConcatV2")
def concat(values: list[Operand], axis: Operand) -> Result:
    rank, along = values[0].rank, axis.number
    return None if not rank or along is None else _interleave(values, axis_in(along, rank))


@value_rule("Concat")
def concat_axis_first(axis: Operand, values: list[Operand]) -> Result:
    return concat(values, axis)


@value_rule("Unpack")
def unpack(x: Operand, *, num: int, axis: int) -> list[Result]:
    return [_take_along(x, axis, [i]) for i in range(num)]


def _pieces(x: Operand, axis: int | None, shapes: list[Result]) -> list[Result]:
    sizes = None if axis is None else numbers(dim_at(shape, axis) for shape in shapes)
    if sizes is None:
        return [None] * len(shapes)
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [_take_along(x, axis, range(*bound)) for bound in bounds]


@value_rule("Split")
def split(axis: Operand, x: Operand, *, num_split: int) -> list[Result]:
    return _pieces(x, axis.number, reshaping.split(axis, x, num_split=num_split))


@value_rule("SplitV")
def split_by_sizes(x: Operand, sizes: Operand, axis: Operand, *, num_split: int) -> list[Result]:
    return _pieces(x, axis.number, reshaping.split_by_sizes(x, sizes, axis, num_split=num_split))


@value_rule("Slice")
def box(x: Operand, begin: Operand, size: Operand) -> Result:
    starts, sizes = begin.numbers, numbers(block_slice(x, begin, size, declared=None))
    if starts is None or sizes is None:
        return None
    return _take(x, [range(start, start + n) for start, n in zip(starts, sizes, strict=True)])


@value_rule("StridedSlice")
def strided_slice(x: Operand, *limits: Operand, attrs: Attrs) -> Result:
    shape, picks = strided_box(x.shape, limits, attrs)
    return None if shape is None else _take(x, [pick.indices for pick in picks])


@value_rule("Gather")
def gather_rows(params: Operand, indices: Operand) -> Result:
    return _take_along(params, 0, indices.ints)


@value_rule("GatherV2")
def gather_v2(params: Operand, indices: Operand, axis: Operand, *, batch_dims: int) -> Result:
    return None if batch_dims else _take_along(params, axis.number, indices.ints)


@value_rule("ReverseV2")
def reverse(x: Operand, axes: Operand) -> Result:
    shape, listed = numbers(x.shape), axes.numbers
    if shape is None or listed is None:
        return None
    flipped = {axis_in(axis, len(shape)) for axis in listed}
    return _take(x, [range(dim)[:: -1 if i in flipped else 1] for i, dim in enumerate(shape)])


@value_rule("Transpose")
def transpose(x: Operand, perm: Operand) -> Result:
    ints, shape, axes = x.ints, numbers(x.shape), perm.numbers
    if not ints or shape is None or axes is None:
        return None
    steps = [math.prod(shape[axis_in(axis, len(shape)) + 1 :]) for axis in axes]
    offsets = (range(0, shape[axis] * step, step) for axis, step in zip(axes, steps, strict=True))
    return tuple(ints[sum(index)] for index in itertools.product(*offsets))


@value_rule("InvertPermutation")
def invert_permutation(x: Operand) -> Result:
    perm = x.numbers
    return None if perm is None else tuple(map(perm.index, range(len(perm))))


@value_rule("Tile")
def tile(x: Operand, multiples: Operand) -> Result:
    shape, counts = numbers(x.shape), multiples.numbers
    if shape is None or counts is None or max((*shape, *counts), default=0) > MAX_KNOWN_INTS:
        return None
    return _take(x, [[*range(dim)] * count for dim, count in zip(shape, counts, strict=True)])


@value_rule("DynamicStitch")
def dynamic_stitch(indices: list[Operand], data: list[Operand]) -> Result:
    places = numbers(chain(*(x.ints for x in indices)))
    elements = chain(*(x.ints for x in data))
    if not places or elements is None or max(places) >= MAX_KNOWN_INTS:
        return None
    width = len(elements) // len(places)
    rows = {place: elements[i * width : (i + 1) * width] for i, place in enumerate(places)}
    return chain(*(rows.get(place, (UNKNOWN,) * width) for place in range(max(places) + 1)))


def _counted(count: Dim, first: Dim, step: Dim = 0) -> Result:
    if isinstance(count, Expr) or count > MAX_KNOWN_INTS:
        return None
    return tuple(first + i * step for i in range(count))


@value_rule("Fill")
def fill(shape: Operand, value: Operand) -> Result:
    return None if shape.ints is None else _counted(product(shape.ints), value.scalar)


@value_rule("ZerosLike")
def zeros_like(x: Operand) -> Result:
    return _counted(x.size, 0)


@value_rule("OnesLike")
def ones_like(x: Operand) -> Result:
    return _counted(x.size, 1)


@value_rule("Range")
def arithmetic_range(start: Operand, limit: Operand, delta: Operand) -> Result:
    shape = reshaping.arithmetic_range(start, limit, delta, declared=None)
    return _counted(dim_at(shape, 0), start.scalar, delta.scalar)


@value_rule("BroadcastTo")
def broadcast_to(x: Operand, shape: Operand) -> Result:
    sizes = shape.numbers
    return None if sizes is None else _stretched(x, sizes)


@value_rule("BroadcastArgs")
def broadcast_args(s0: Operand, s1: Operand) -> Result:
    return broadcast(s0.ints, s1.ints)


value_rule("BroadcastGradientArgs")(reshaping.broadcast_axes)


@value_rule("SparseReshape")
def sparse_reshape(_indices: Operand, shape: Operand, new_shape: Operand) -> list[Result]:
    return [None, reshaped_dense_shape(shape, new_shape)]


@value_rule("SparseSlice")
def sparse_slice(_indices: Operand, _values: Operand, *shapes: Operand) -> list[Result]:
    return [None, None, sliced_dense_shape(*shapes)]


@value_rule("RaggedTensorToSparse")
def ragged_to_sparse(nested_splits: list[Operand], values: Operand) -> list[Result]:
    return [None, None, ragged_dense_shape(nested_splits, values)]


@value_rule("ConcatOffset")
def concat_offset(axis: Operand, shapes: list[Operand]) -> list[Result]:
    along, zeros = axis.number, zeros_like(shapes[0])
    if along is None or zeros is None:
        return [None] * len(shapes)
    sizes = [dim_at(shape.ints, along) for shape in shapes[:-1]]
    return [splice(zeros, along, start) for start in itertools.accumulate(sizes, initial=0)]


def _columns(operands: Sequence[Operand]) -> list[tuple[Dim, ...]] | None:
    """For each element of a broadcast result, the elements that it is made from."""
    if all(element is UNKNOWN for x in operands for element in x.ints or ()):
        return None
    try:
        shape = numbers(reduce(broadcast, (x.shape for x in operands)))
    except ShapeError:  # `Equal` may be told to accept such shapes
        return None
    stretched = [] if shape is None else [_stretched(x, shape) for x in operands]
    rows = [row for row in stretched if row is not None]
    return list(zip(*rows, strict=True)) if len(rows) == len(operands) else None


@value_rule("SelectV2")
def select_v2(*operands: Operand) -> Result:
    def element(flag: Dim, x: Dim, y: Dim) -> Dim:
        if isinstance(flag, int):
            return x if flag else y
        return x if x == y else UNKNOWN

    columns = _columns(operands)
    return None if columns is None else tuple(itertools.starmap(element, columns))


@value_rule("Select")
def select(condition: Operand, x: Operand, y: Operand) -> Result:
    return select_v2(condition, x, y) if condition.rank in (0, x.rank) else None


def _compute(function: Callable[..., Any], *elements: Dim) -> Dim:
    try:
        found = UNKNOWN if UNKNOWN in elements else function(*elements)
    except (ZeroDivisionError, UndecidedError):
        return UNKNOWN
    return UNKNOWN if found is MAYBE else found


def _elementwise(function: Callable[..., Any], *operands: Operand) -> Result:
    columns = _columns(operands)
    return None if columns is None else tuple(_compute(function, *column) for column in columns)


for _name, _function in ARITHMETIC.items():
    value_rule(*tf_names([_name]))(partial(_elementwise, _function))


def _reduction(combine: Callable[..., Any], start: int | None, x: Operand, axes: Operand) -> Result:
    """Only over no axis, or over all."""
    elements, listed = x.ints, axes.numbers
    if elements is None or listed is None or x.rank is None or UNKNOWN in elements:
        return None
    if not listed:
        return elements
    if len({axis_in(axis, x.rank) for axis in listed}) < x.rank:
        return None
    if elements:
        return (reduce(combine, elements),)
    return None if start is None else (start,)


value_rule("Sum")(partial(_reduction, operator.add, 0))
value_rule("Prod")(partial(_reduction, operator.mul, 1))
value_rule("Max")(partial(_reduction, maximum, None))
value_rule("Min")(partial(_reduction, minimum, None))
value_rule("Any")(partial(_reduction, maximum, 0))
value_rule("All")(partial(_reduction, minimum, 1))
