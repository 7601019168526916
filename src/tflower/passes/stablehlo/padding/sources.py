"""Ops whose result has a size that depends on data, and a static bound."""

from __future__ import annotations

import math

from tflower.dialect import ir
from tflower.dialect.types import INTEGERS, Spec
from tflower.passes.stablehlo.padding.rows import (
    Rows,
    Tensor,
    as_rows,
    compacted,
    data_of,
    filled,
    like,
    paired,
)
from tflower.passes.stablehlo.padding.sizes import bound_of, counted
from tflower.passes.stablehlo.padding.table import PaddedOp, padded_form
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    axis_in,
    broadcast,
    cast,
    count_to,
    known,
    part,
    reshape,
    static_shape,
)
from tflower.rewrite.values import Val


@padded_form("Where")
def where(_site: PaddedOp, x: Tensor) -> Rows:
    data = data_of(x)
    # Not a cast, which would look only at the real part of a complex number.
    flags = filled(like(x, data if data.dtype == "i1" else tf.NotEqual(data, 0)), False)
    shape, size = static_shape(flags), math.prod(static_shape(flags))
    found = compacted(count_to(size, "i64"), reshape(flags, [size]))
    places = tf.ExpandDims(found.data, 1)
    if len(shape) == 1:
        return Rows(places, found.count)
    steps = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return Rows(places // steps % list(shape), found.count)


def _first_places(x: Val) -> Val:
    """For each row, the position of the first row that equals it. No NaN equals anything."""
    size, places = static_shape(x)[0], count_to(static_shape(x)[0])
    if x.rank != 1 or x.dtype.startswith("complex"):  # these cannot be sorted
        flat = reshape(x, [size, math.prod(static_shape(x)[1:])])
        same = tf.All(tf.Equal(tf.ExpandDims(flat, 0), tf.ExpandDims(flat, 1)), 2)
        return tf.Min(tf.SelectV2(same, places, tf.ExpandDims(places, 1)), 1)
    values, order = tf.TopKV2(cast(x, "i32") if x.dtype == "i1" else x, size)
    differs = tf.NotEqual(part(values, 0, 1, size - 1), part(values, 0, 0, size - 1))
    groups = tf.Cumsum(cast(tf.PadV2(differs, [[1, 0]], False), "i32"), 0)
    firsts = tf.GatherV2(tf.UnsortedSegmentMin(order, groups, size), groups, 0)
    return tf.UnsortedSegmentSum(firsts, order, size)


@padded_form("Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2")
def unique(site: PaddedOp, x: Tensor, axes: Val | None = None) -> list[Tensor]:
    data, dtype = data_of(x), site.attrs["out_idx"]
    listed = () if axes is None else known(axes, "axis")
    require(all(axis_in(axis, len(static_shape(data))) == 0 for axis in listed))
    require(data.dtype != "string" and static_shape(data) and static_shape(data)[0])
    size = static_shape(data)[0]
    firsts = _first_places(data)
    is_first = filled(like(x, tf.Equal(firsts, count_to(size))), False)
    distinct = compacted(data, is_first)
    ids = like(x, tf.GatherV2(tf.Cumsum(cast(is_first, "i32"), 0) - 1, firsts, 0))
    results: list[Tensor] = [distinct, like(x, cast(data_of(ids), dtype))]
    if site.name in ("UniqueWithCounts", "UniqueWithCountsV2"):
        counts = tf.UnsortedSegmentSum(constant(1, dtype, [size]), filled(ids, -1), size)
        results.append(Rows(counts, distinct.count))
    return results


@padded_form("ListDiff")
def list_diff(site: PaddedOp, x: Tensor, y: Tensor) -> list[Rows]:
    data = data_of(x)
    matches = filled(like(y, tf.Equal(tf.ExpandDims(data_of(y), 1), data)), False)
    kept = filled(like(x, ~tf.Any(matches, 0)), False)
    places = compacted(count_to(static_shape(data)[0], site.attrs["out_idx"]), kept)
    return [Rows(tf.GatherV2(data, places.data, 0), places.count), places]


@padded_form("DynamicPartition")
def dynamic_partition(site: PaddedOp, data: Tensor, partitions: Tensor) -> list[Rows]:
    require(static_shape(data_of(partitions)) or isinstance(data, Val))
    limit = _index_limit(data) if isinstance(data, Val) else None
    data, partitions = paired([data, partitions])
    shape = static_shape(data_of(partitions))
    rows = reshape(data_of(data), [math.prod(shape), *static_shape(data_of(data))[len(shape) :]])
    ids = reshape(filled(partitions, -1), [math.prod(shape)])
    parts = [compacted(rows, tf.Equal(ids, i)) for i in range(site.attrs["num_partitions"])]
    if limit is not None:
        site.sizes.limits |= {rows.data.value: limit for rows in parts}
    return parts


def _index_limit(x: Val) -> int | None:
    """The places by which partitions are stitched together again are partitions of a range."""
    if x.dtype != "i32" or x.rank != 1 or not static_shape(x)[0]:
        return None
    if (op := ir.producer(x.value)) is not None and op.name == "tf.Range":
        start, limit, _ = (Val(operand).ints or (None,) for operand in op.operands)
        return None if start[0] is None or limit[0] is None else max(start[0] + 1, limit[0])
    return None if x.constant is None else int(max(x.constant.stored_elements())) + 1


@padded_form("NonMaxSuppressionV3 NonMaxSuppressionV4")
def suppress(site: PaddedOp, *operands: Val) -> list[Tensor]:
    require(not any(isinstance(operand, Rows) for operand in operands))
    bound = max(known(operands[2], "max_output_size")[0], 0)
    specs = [Spec("i32", (bound,)), Spec("i32")]
    chosen, count = tf.NonMaxSuppressionV4(
        *operands, pad_to_max_output_size=True, result_spec=specs
    )
    first = chosen if site.attrs.get("pad_to_max_output_size") else Rows(chosen, count)
    return [first, count] if site.name == "NonMaxSuppressionV4" else [first]


def _shape(site: PaddedOp, x: Tensor) -> Val:
    dtype, shape = site.attrs["out_type"], static_shape(data_of(x))
    if not isinstance(x, Rows):
        return constant(list(shape), dtype)
    result = tf.Pack([cast(x.count, dtype), *shape[1:]])
    site.sizes.note(result.value, (counted(x.count, x.bound), *shape[1:]))
    return result


@padded_form("Shape ShapeN")
def shapes(site: PaddedOp, x: Tensor | list[Tensor]) -> list[Val]:
    return [_shape(site, member) for member in (x if isinstance(x, list) else [x])]


@padded_form("Size")
def size(site: PaddedOp, x: Tensor) -> Val:
    rows = as_rows(x)
    width = math.prod(static_shape(rows.data)[1:])
    result = cast(rows.count, site.attrs["out_type"]) * width
    site.sizes.note(result.value, (counted(rows.count, rows.bound) * width,))
    return result


@padded_form("BroadcastGradientArgs")
def axes_to_sum(site: PaddedOp, first: Val, second: Val) -> list[Val]:
    """Takes a count not to be 1. Where it is, a sum over it and a reshape change nothing."""
    sums = [user for result in site.op.results for user in ir.users(result)]
    require(all(user.name == "tf.Sum" for user in sums))
    require(all(user.name == "tf.Reshape" for op in sums for user in ir.users(op.results[0])))
    shapes = list(map(site.sizes.elements, (first, second)))
    rank = max(map(len, shapes))
    a, b = ((1,) * (rank - len(shape)) + shape for shape in shapes)
    require(all(x == y or 1 in (x, y) for x, y in zip(a, b, strict=True)))
    return [constant([i for i, n in enumerate(shape) if n == 1], first.dtype) for shape in (a, b)]


@padded_form("Fill")
def fill(site: PaddedOp, shape: Val, value: Val) -> Rows:
    largest, count = site.sizes.shape(shape)
    return Rows(tf.Fill(list(largest), value), count)


@padded_form("BroadcastTo")
def broadcast_to(site: PaddedOp, x: Tensor, shape: Val) -> Rows:
    largest, count = site.sizes.shape(shape)
    data = data_of(x)
    if data.rank == len(largest) and static_shape(data)[0] != 1:
        rows = as_rows(x).resized(largest[0])
        data = tf.SelectV2(tf.Equal(rows.count, 1), part(rows.data, 0, 0, 1), rows.data)
    else:
        require(data.rank == len(largest) or isinstance(x, Val))
    return Rows(broadcast(data, largest), count)


@padded_form("Tile")
def tile(site: PaddedOp, x: Tensor, multiples: Val) -> Rows:
    if isinstance(x, Rows):
        require(known(multiples, "multiples")[0] == 1)
        return Rows(site.again(x.data, multiples), x.count)
    largest, count = site.sizes.shape(multiples)
    return Rows(site.again(x, list(largest)), count * static_shape(x)[0])


@padded_form("Range")
def count_up(site: PaddedOp, start: Val, limit: Val, delta: Val) -> Rows:
    require(start.dtype in INTEGERS and known(delta, "delta") == (1,))
    (first,), (end,) = map(site.sizes.elements, (start, limit))
    most, count = bound_of(end - first)
    return Rows(count_to(most, start.dtype) + start, count)
