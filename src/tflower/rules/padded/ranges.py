"""The range in which all elements of a tensor of integers lie, by the op that makes it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple, Protocol

from xdsl.ir import Operation, OpResult, SSAValue

from tflower.analysis.counting.values import computed
from tflower.analysis.integers import known_ints
from tflower.dialect import ir
from tflower.dialect.calls import BRANCH_REGIONS
from tflower.dialect.dims import (
    UNKNOWN,
    Dim,
    Dims,
    Expr,
    highest,
    lowest,
    maximum,
    minimum,
    numbers,
    product,
    variable,
)
from tflower.dialect.ops import constant_of
from tflower.dialect.traits import FORWARDING, MOVES_ELEMENTS
from tflower.dialect.types import INTEGERS, spec_of
from tflower.flow.view import region_flow
from tflower.rules.padded.demands import demanded_maximum
from tflower.shapes.arithmetic import ARITHMETIC

_COUNTING = {"i32": 2**31 - 1, "i64": 2**63 - 1, "f32": 2**24, "f64": 2**53}
"""Up to where a sum of integers is exact in each dtype."""
_FROM_FIRST = (
    (MOVES_ELEMENTS | FORWARDING.keys() | {"tf.Gather", "tf.DynamicPartition"})
    - {"tf.ConcatV2", "tf.Pack", "tf.Split", "tf.IdentityN"}  # these move other operands
    - {"tf.Pad", "tf.ExtractImagePatches", "tf.Cast"}  # and these make other elements
)
_TOTALS = ("tf.Sum", "tf.Cumsum", "tf.Max")
_VALUES_AND_PLACES = ("tf.Unique", "tf.UniqueWithCounts", "tf.TopKV2")


class Range(NamedTuple):
    """Each end is a number, an open size, or None if it is not known."""

    low: Dim | None
    high: Dim | None

    @staticmethod
    def of(dim: Dim) -> Range:
        return Range(lowest(dim), highest(dim))

    def any_element(self) -> Dim:
        return variable(object(), *self)


ANY = Range(None, None)


class Known(Protocol):
    def range_of(self, value: SSAValue) -> Range: ...

    def dims(self, value: SSAValue) -> Dims | None: ...


def hull(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return Range(
        None if None in lows else reduce(minimum, lows),
        None if None in highs else reduce(maximum, highs),
    )


def range_of_result(value: SSAValue, known: Known) -> Range:
    assert isinstance(value, OpResult)
    op, dtype = value.op, spec_of(value).dtype
    if dtype not in INTEGERS and dtype not in _COUNTING:
        return ANY
    if (constant := constant_of(value)) is not None:
        elements = constant.stored_elements() if dtype in INTEGERS else ()
        return Range(min(elements), max(elements)) if elements else ANY
    if sources := _sources(op, value.index):
        return hull(map(known.range_of, sources))
    if op.name == "tf.Cast" or (op.name in ARITHMETIC and dtype in INTEGERS):
        operands = [known.range_of(x).any_element() for x in ir.operands(op)]
        if dtype not in INTEGERS:
            return Range.of(operands[0])
        found = computed(op, operands)
        return Range.of(found) if isinstance(found, int | Expr) else ANY
    return _reduced(op, known) if op.name in _TOTALS else _places(op, value.index, known)


def _sources(op: Operation, index: int) -> Sequence[SSAValue]:
    """The values whose elements are the only ones that a result can have."""
    operands = list(ir.operands(op))
    if op.name in _FROM_FIRST or (op.name in _VALUES_AND_PLACES and index == 0):
        return operands[:1]
    if op.name in BRANCH_REGIONS:
        return region_flow(op).sources(index)
    if op.name in ("tf.Fill", "tf.Select", "tf.SelectV2"):
        return operands[1:]
    return {"tf.Pack": operands, "tf.ConcatV2": operands[:-1]}.get(op.name, ())


def _reduced(op: Operation, known: Known) -> Range:
    x, axes = ir.operands(op)
    low, high = known.range_of(x)
    dims, listed = known.dims(x), numbers(known_ints(axes))
    if dims is None or listed is None or not all(-len(dims) <= i < len(dims) for i in listed):
        return ANY
    count = product(dims[axis] for axis in listed)
    if op.name == "tf.Max":
        # The maximum of nothing is the lowest value of the dtype.
        top = demanded_maximum(op) if high is None else high
        return Range(low if (count > 0) is True else None, top)
    if low is None or high is None or (low >= 0) is not True:
        return ANY
    total, dtype = highest(count * high), spec_of(x).dtype
    if total is None or dtype not in _COUNTING:
        return ANY
    # An open size is taken not to overflow.
    return ANY if (total > _COUNTING[dtype]) is True else Range(0, total)


def _places(op: Operation, index: int, known: Known) -> Range:
    """Of a result that holds positions in its operand, or counts up."""
    operands = ir.operands(op)
    if op.name == "tf.Range" and spec_of(op.results[0]).dtype in INTEGERS:
        start, limit, step = (known.range_of(x).any_element() for x in operands)
        return Range(lowest(start), highest(limit - 1)) if (step > 0) is True else ANY
    if op.name == "tf.SparseFillEmptyRows" and index == 0:
        top = known.range_of(operands[2]).high
        return Range(0, None if top is None else top - 1)
    is_place = op.name in ("tf.Where", "tf.ArgMax", "tf.ArgMin")
    if not (is_place or (op.name in _VALUES_AND_PLACES and index == 1)):
        return ANY
    dims = known.dims(operands[0]) or (UNKNOWN,)
    if op.name in ("tf.ArgMax", "tf.ArgMin"):
        (axis, *_) = known_ints(operands[1]) or (None,)
        dims = dims if axis is None else (dims[axis % len(dims)],)
    elif op.name == "tf.TopKV2":
        dims = dims[-1:]
    is_wide = spec_of(op.results[index]).dtype in ("i32", "i64")
    return Range(0, highest(reduce(maximum, dims) - 1)) if is_wide else ANY
