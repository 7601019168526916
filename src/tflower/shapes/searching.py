"""Shapes of ops that find, sort or tell apart elements."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, Dim
from tflower.dialect.settings import candidate_count
from tflower.shapes.axes import dim_at, splice, unknown
from tflower.shapes.checks import (
    expect,
    expect_at_least,
    expect_min_rank,
    expect_rank,
    expect_scalar,
    expect_shape,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule


@shape_rule("Where")
def where(condition: Operand) -> Result:
    expect_min_rank(condition, 1)
    flags = condition.numbers
    count = UNKNOWN if flags is None else len(flags) - flags.count(0)
    return (count, UNKNOWN if condition.rank is None else condition.rank)


@shape_rule("Unique")
def unique(x: Operand) -> list[Result]:
    values = x.numbers
    return [(UNKNOWN if values is None else len(set(values)),), expect_rank(x, 1)]


@shape_rule("UniqueWithCounts")
def unique_with_counts(x: Operand) -> list[Result]:
    values, positions = unique(x)
    return [values, positions, values]


@shape_rule("UniqueV2")
def unique_slices(x: Operand, axis: Operand) -> list[Result]:
    if axis.shape == (0,):
        return unique(x)
    expect_shape(axis, [1 if isinstance(axis.size, int) else UNKNOWN])
    if (along := axis.number) is None:
        return [unknown(x.rank), (UNKNOWN,)]
    return [splice(x.shape, along, UNKNOWN), (dim_at(x.shape, along),)]


@shape_rule("UniqueWithCountsV2")
def unique_slices_with_counts(x: Operand, axis: Operand) -> list[Result]:
    return [*unique_slices(x, axis), (UNKNOWN,)]


@shape_rule("ListDiff")
def list_diff(x: Operand, y: Operand) -> list[Result]:
    expect_rank(x, 1)
    expect_rank(y, 1)
    kept, dropped = x.numbers, y.numbers
    if kept is None or dropped is None:
        return [(UNKNOWN,)] * 2
    return [(sum(value not in dropped for value in kept),)] * 2


@shape_rule("TopK")
def top_k(x: Operand, *, k: Dim) -> list[Result]:
    expect_min_rank(x, 1)
    size = dim_at(x.shape, -1)
    expect((k >= 0) & (k <= size), f"k is {k}, but must be in [0, {size}]")
    return [splice(x.shape, -1, k)] * 2


@shape_rule("TopKV2")
def top_k_v2(x: Operand, k: Operand, *, declared: Result) -> list[Result]:
    expect_scalar(k)
    return top_k(x, k=declared[-1] if k.scalar is UNKNOWN and declared else k.scalar)


@shape_rule("InTopK", "InTopKV2")
def in_top_k(predictions: Operand, targets: Operand, *k: Operand) -> Result:
    expect_scalar(*k)
    return expect_shape(targets, expect_rank(predictions, 2)[:1])


@shape_rule("NthElement")
def nth_element(x: Operand, n: Operand) -> Result:
    expect_min_rank(x, 1)
    expect_scalar(n)
    size = dim_at(x.shape, -1)
    expect((n.scalar >= 0) & (n.scalar < size), f"n is {n.scalar}, but must be in [0, {size})")
    return splice(x.shape, -1)


@shape_rule("ApproxTopK")
def approximate_top_k(x: Operand, *, k: int, attrs: Attrs) -> list[Result]:
    axis = attrs["reduction_dimension"]
    size = dim_at(x.shape, axis)
    expect(0 < attrs["recall_target"] <= 1, "recall_target must be in (0, 1]")
    expect((k > 0) & (k <= size), f"k is {k}, but must be in [1, {size}]")
    count: Dim = k
    if not attrs["aggregate_to_topk"]:
        count = (
            candidate_count(size, x.rank, attrs) if x.rank and isinstance(size, int) else UNKNOWN
        )
    return [splice(x.shape, axis, count)] * 2


@shape_rule("HistogramFixedWidth")
def histogram(_values: Operand, ends: Operand, bins: Operand) -> Result:
    expect_shape(ends, [2])
    expect_scalar(bins)
    expect_at_least(bins, 1)
    return (bins.scalar,)


@shape_rule("LowerBound", "UpperBound")
def search_sorted(rows: Operand, values: Operand) -> Result:
    count, _ = expect_rank(rows, 2)
    return expect_shape(values, [count, expect_rank(values, 2)[1]])


@shape_rule("Bucketize")
def bucketize(x: Operand, *, boundaries: tuple[float, ...]) -> Result:
    expect(list(boundaries) == sorted(boundaries), "the boundaries must be sorted")
    return x.shape
