"""Ops that take padded tensors: they work row by row, or the padding is masked for them."""

from __future__ import annotations

import math
from typing import Any

from tflower.dialect.traits import DIVISIONS, ELEMENTWISE, FORWARDING, Forwarding, tf_names
from tflower.dialect.types import INTEGERS, UNSIGNED, Spec, spec_of
from tflower.passes.stablehlo.padding.rows import (
    Rows,
    Tensor,
    as_rows,
    broadcast_together,
    data_of,
    filled,
    like,
    paired,
)
from tflower.passes.stablehlo.padding.table import PaddedOp, padded_form
from tflower.passes.stablehlo.padding.windows import leading_rows, sliced_rows
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import value_range, widen
from tflower.rewrite.tensors import axes_in, axis_in, cast, known, reshape, static_shape
from tflower.rewrite.values import Val

_FORWARDING = {name for name, kind in FORWARDING.items() if kind is not Forwarding.CHECK}
_ROW_BY_ROW = {"tf.BiasAdd", "tf.SoftmaxCrossEntropyWithLogits"}
_ELEMENTWISE = " ".join(tf_names(ELEMENTWISE | _ROW_BY_ROW | _FORWARDING - {"tf.IdentityN"}))


def _rank(x: Tensor) -> int:
    return len(static_shape(data_of(x)))


def _padded(x: Tensor) -> Rows:
    require(isinstance(x, Rows))
    return as_rows(x)


def _static(*operands: Any) -> None:
    require(not any(isinstance(operand, Rows) for operand in operands))


@padded_form(_ELEMENTWISE)
def elementwise(site: PaddedOp, *operands: Tensor) -> list[Rows]:
    rank = max(map(_rank, operands))
    _static(*(x for x in operands if _rank(x) < rank))
    varying = [
        position
        for position, x in enumerate(operands)
        if isinstance(x, Rows) or (rank and _rank(x) == rank and static_shape(x)[0] != 1)
    ]
    require(any(isinstance(x, Rows) for x in operands))
    inputs = list(map(data_of, operands))
    aligned = broadcast_together([operands[position] for position in varying])
    for position, rows in zip(varying, aligned, strict=True):
        # An integer division by a 0 in the padding would fail.
        may_fail = rows.data.dtype in INTEGERS and site.op.name in (*DIVISIONS, "tf.Pow")
        inputs[position] = rows.filled(1) if may_fail else rows.data
    return [Rows(result, aligned[0].count) for result in site.results(*inputs)]


@padded_form("EnsureShape")
def ensure_shape(_site: PaddedOp, x: Tensor) -> Rows:
    return _padded(x)


@padded_form("Select")
def select(site: PaddedOp, condition: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    *flags, then, otherwise = paired([condition] * bool(_rank(condition)) + [then, otherwise])
    return like(then, site.again(*map(data_of, (*(flags or [condition]), then, otherwise))))


@padded_form("AddN Pack")
def combine(site: PaddedOp, values: list[Tensor]) -> Tensor:
    require(axis_in(site.attrs.get("axis", 1), _rank(values[0]) + 1))
    values = paired(values)
    return like(values[0], site.again(list(map(data_of, values))))


@padded_form("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(site: PaddedOp, logits: Tensor, labels: Tensor) -> list[Tensor]:
    logits, labels = paired([logits, labels])
    return [like(logits, result) for result in site.results(data_of(logits), filled(labels, 0))]


def _takes_every_row(masks: dict[str, Any], rank: int, strides: Val) -> bool:
    """Whether a `StridedSlice` leaves the first axis as it is, and in front."""
    if masks["ellipsis_mask"] & 1:
        named = sum(not masks["new_axis_mask"] >> i & 1 for i in range(1, static_shape(strides)[0]))
        return named < rank
    reshapes = masks["shrink_axis_mask"] | masks["new_axis_mask"]
    is_whole = masks["begin_mask"] & masks["end_mask"] & ~reshapes & 1
    return bool(is_whole) and known(strides, "stride")[:1] == (1,)


def _keeps_rows_apart(site: PaddedOp, rank: int, operands: tuple[Val, ...]) -> bool:
    attrs = site.attrs
    match site.name:
        case "ExpandDims":
            return axis_in(operands[0], rank + 1) > 0
        case "Squeeze":
            return min((axis_in(axis, rank) for axis in attrs["squeeze_dims"]), default=0) > 0
        case "Transpose":
            return axis_in(operands[0], rank) == 0
        case "ArgMax" | "ArgMin":
            return axis_in(operands[0], rank) > 0
        case "Unpack":
            return axis_in(attrs["axis"], rank) > 0
        case "OneHot":
            return bool(attrs["axis"])
        case "Slice":
            return known(operands[0], "begin")[0] == 0 and known(operands[1], "size")[0] == -1
        case "StridedSlice":
            return _takes_every_row(attrs, rank, operands[2])
    return rank > 1


@padded_form("ExpandDims Squeeze Transpose ArgMax ArgMin Unpack OneHot Slice StridedSlice")
@padded_form("Softmax LogSoftmax TopKV2")
def row_by_row(site: PaddedOp, x: Tensor, *operands: Val) -> list[Rows]:
    _static(*operands)
    if site.name == "StridedSlice" and isinstance(x, Val):
        return [sliced_rows(site, x, *operands)]
    if site.name == "Slice" and isinstance(x, Val):
        return [leading_rows(x, *operands)]
    rows = _padded(x)
    require(_keeps_rows_apart(site, _rank(x), operands))
    return [Rows(result, rows.count) for result in site.results(rows.data, *operands)]


@padded_form("Reshape")
def reshape_rows(site: PaddedOp, x: Tensor, shape: Val) -> Tensor:
    """In row-major order the elements in use come first, whatever the shape."""
    rows, sizes = _padded(x), site.sizes.of(shape.value)
    require(sizes and all(isinstance(size, int) and size > 0 for size in sizes[1:]))
    rest = [size for size in (sizes or ())[1:] if isinstance(size, int)]
    old, new = math.prod(static_shape(rows.data)[1:]), math.prod(rest)
    whole = math.lcm(max(old, 1), new) // max(old, 1)
    data = rows.resized(-(-rows.bound // whole) * whole).data
    count = rows.count if old == new else rows.count * old // new
    result = Rows(reshape(data, [math.prod(static_shape(data)) // new, *rest]), count)
    first = (sizes or ())[0]
    return result.resized(first).data if isinstance(first, int) and first >= 0 else result


@padded_form("ConcatV2")
def concatenate(site: PaddedOp, values: list[Tensor], axis: Val) -> Tensor:
    if axis_in(axis, _rank(values[0])):
        values = paired(values)
        return like(values[0], site.again(list(map(data_of, values)), axis))
    first, *others = map(as_rows, values)
    whole = first.resized(first.bound + sum(rows.bound for rows in others))
    for rows in others:  # each one overwrites the padding of those before it
        start: list[Val | int] = [whole.count, *[0] * (_rank(rows) - 1)]
        whole = Rows(
            tf.XlaDynamicUpdateSlice(whole.data, rows.data, start), whole.count + rows.count
        )
    return whole


@padded_form("Sum Prod Max Min All Any Mean EuclideanNorm")
def reduce(site: PaddedOp, x: Tensor, axes: Val) -> Tensor:
    rows, reduced = _padded(x), axes_in(axes, _rank(x))
    dtype = rows.data.dtype
    if 0 not in reduced:
        return Rows(site.again(rows.data, axes), rows.count)
    if site.name in ("Max", "Min"):
        return site.again(rows.filled(value_range(dtype)[site.name == "Min"]), axes)
    if site.name != "Mean":
        return site.again(rows.filled(int(site.name in ("Prod", "All"))), axes)
    count = rows.count * math.prod(static_shape(rows.data)[axis] for axis in reduced[1:])
    wide = widen(rows.filled(0))
    if dtype in INTEGERS:
        wide, count = cast(wide, "ui64" if dtype[0] == "u" else "i64"), tf.Maximum(count, 1)
    total = tf.Sum(wide, axes, keep_dims=site.attrs["keep_dims"])
    return cast(total / cast(count, total.dtype), dtype)


@padded_form("L2Loss BiasAddGrad")
def sum_over_rows(site: PaddedOp, x: Tensor) -> Val:
    return site.again(_padded(x).filled(0))


@padded_form("Cumsum Cumprod")
def scan(site: PaddedOp, x: Tensor, axis: Val) -> Tensor:
    return like(x, site.again(_padded(x).filled(int(site.name == "Cumprod")), axis))


@padded_form("MatMul")
def matmul(site: PaddedOp, a: Tensor, b: Tensor) -> Tensor:
    if not site.attrs["transpose_a"]:
        _static(b)
        return like(a, site.again(data_of(a), b))
    require(not site.attrs["transpose_b"])
    return site.again(*(filled(x, 0) for x in paired([a, b])))


@padded_form("Gather GatherV2 GatherNd")
def gather(site: PaddedOp, params: Tensor, indices: Tensor, *axis: Val) -> Tensor:
    _static(*axis)
    require(site.name != "GatherNd" or _rank(indices) > 1 or isinstance(indices, Val))
    batch = site.attrs.get("batch_dims", 0)
    if batch + _rank(indices) * (batch < 0):
        params, indices = paired([params, indices])
    elif axis and axis_in(axis[0], _rank(params)):
        _static(indices)
        return like(params, site.again(data_of(params), indices, *axis))
    require(static_shape(data_of(params))[0] and site.attrs.get("bad_indices_policy") != "IGNORE")
    require(site.name != "GatherNd" or static_shape(data_of(indices))[-1])
    return like(indices, site.again(data_of(params), filled(indices, 0), *axis))


def _skipping_spare_rows(indices: Tensor, updates: Tensor) -> tuple[Val, Val]:
    if not _rank(indices):
        _static(updates)
        return data_of(indices), data_of(updates)
    indices, updates = paired([indices, updates])
    given = data_of(indices)
    signed = cast(given, "i64") if given.dtype in UNSIGNED else given
    return filled(like(indices, signed), -1), data_of(updates)


@padded_form(
    "TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax"
)
def scatter(site: PaddedOp, target: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    require(_rank(indices) > 1)
    operands = _skipping_spare_rows(indices, updates)
    return like(target, site.again(data_of(target), *operands, bad_indices_policy="IGNORE"))


@padded_form("ScatterNd")
def scatter_into_zeros(site: PaddedOp, indices: Tensor, updates: Tensor, shape: Val) -> Tensor:
    require(_rank(indices) > 1)
    operands = _skipping_spare_rows(indices, updates)
    if not site.sizes.varies(shape):
        return site.again(*operands, shape, bad_indices_policy="IGNORE")
    largest, count = site.sizes.shape(shape)
    return Rows(site.again(*operands, list(largest), bad_indices_policy="IGNORE"), count)


@padded_form("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")
def segments(site: PaddedOp, data: Tensor, ids: Tensor, number: Val) -> Tensor:
    kept, rows = _skipping_spare_rows(ids, data)
    if not site.sizes.varies(number):
        return site.again(rows, kept, number)
    (most,), count = site.sizes.shape(number)
    return Rows(site.again(rows, kept, constant(most, number.dtype)), count)


@padded_form("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN")
@padded_form("SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments")
@padded_form("SparseSegmentSqrtNWithNumSegments")
def sparse_segments(site: PaddedOp, data: Tensor, *operands: Val) -> Val:
    """The indices name only rows in use."""
    _static(*operands)
    shape = static_shape(spec_of(site.op.results[0]))
    return site.again(_padded(data).data, *operands, result_spec=Spec(data_of(data).dtype, shape))


@padded_form("SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad")
def sparse_segments_grad(site: PaddedOp, dy: Val, indices: Val, ids: Val, number: Val) -> Rows:
    _static(dy, indices, ids, number)
    (most,), count = site.sizes.shape(number)
    return Rows(site.again(dy, indices, ids, most), count)


@padded_form("DynamicStitch ParallelDynamicStitch")
def stitch(site: PaddedOp, indices: list[Tensor], data: list[Tensor]) -> Rows:
    limits = [site.sizes.limits.get(data_of(places).value) for places in indices]
    require(None not in limits)
    first, bound = data_of(data[0]), max(limit or 0 for limit in limits)
    whole, count = constant(0, first.dtype, (bound, *static_shape(first)[1:])), constant(0, "i32")
    for places, rows in map(_skipping_spare_rows, indices, data):
        targets = tf.ExpandDims(places, 1)
        whole = tf.TensorScatterUpdate(whole, targets, rows, bad_indices_policy="IGNORE")
        count = tf.Maximum(count, tf.Max(places, 0) + 1)
    return Rows(whole, count)
