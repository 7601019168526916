"""Ops that find elements: the size of a result depends on data, and has a static bound."""

from __future__ import annotations

from tflower.dialect.dims import product
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import axis_in, cast, count_to, known, part, reshape, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import Rows, Tensor, compacted, data_of, filled, like, rank_of


@padded_form(tf.Where)
def where(x: Tensor, /) -> Rows:
    data = data_of(x)
    # Not a cast, which would look only at the real part of a complex number.
    flags = filled(like(x, data if data.dtype == "i1" else tf.NotEqual(data, 0)), False)
    shape, size = sized_shape(flags), product(sized_shape(flags))
    found = compacted(count_to(size, "i64"), reshape(flags, [size]))
    places = tf.ExpandDims(found.data, 1)
    if len(shape) == 1:
        return Rows(places, found.count)
    steps = [product(shape[axis + 1 :]) for axis in range(len(shape))]
    return Rows(places // steps % list(shape), found.count)


def _first_places(x: Val) -> Val:
    """For each row, the position of the first row that equals it. No NaN equals anything."""
    size, places = sized_shape(x)[0], count_to(sized_shape(x)[0])
    if x.rank != 1 or x.dtype.startswith("complex"):  # these cannot be sorted
        flat = reshape(x, [size, product(sized_shape(x)[1:])])
        same = tf.All(tf.Equal(tf.ExpandDims(flat, 0), tf.ExpandDims(flat, 1)), 2)
        return tf.Min(tf.SelectV2(same, places, tf.ExpandDims(places, 1)), 1)
    values, order = tf.TopKV2(cast(x, "i32") if x.dtype == "i1" else x, size)
    differs = tf.NotEqual(part(values, 0, 1, size - 1), part(values, 0, 0, size - 1))
    groups = tf.Cumsum(cast(tf.PadV2(differs, [[1, 0]], False), "i32"), 0)
    firsts = tf.GatherV2(tf.UnsortedSegmentMin(order, groups, size), groups, 0)
    return tf.UnsortedSegmentSum(firsts, order, size)


@padded_form(tf.Unique, tf.UniqueV2, tf.UniqueWithCounts, tf.UniqueWithCountsV2)
def unique(x: Tensor, axes: Val | None = None, /, *, site: PaddedOp) -> list[Tensor]:
    data, dtype = data_of(x), site.attrs["out_idx"]
    listed = () if axes is None else known(axes, "axis")
    require(all(axis_in(axis, len(sized_shape(data))) == 0 for axis in listed))
    require(data.dtype != "string" and sized_shape(data) and sized_shape(data)[0] != 0)
    size = sized_shape(data)[0]
    firsts = _first_places(data)
    is_first = filled(like(x, tf.Equal(firsts, count_to(size))), False)
    distinct = compacted(data, is_first)
    ids = like(x, tf.GatherV2(tf.Cumsum(cast(is_first, "i32"), 0) - 1, firsts, 0))
    results: list[Tensor] = [distinct, like(x, cast(data_of(ids), dtype))]
    if site.name in ("UniqueWithCounts", "UniqueWithCountsV2"):
        counts = tf.UnsortedSegmentSum(constant(1, dtype, [size]), filled(ids, -1), size)
        results.append(Rows(counts, distinct.count))
    return results


@padded_form(tf.ListDiff)
def list_diff(x: Tensor, y: Tensor, /, site: PaddedOp) -> list[Rows]:
    data = data_of(x)
    matches = filled(like(y, tf.Equal(tf.ExpandDims(data_of(y), 1), data)), False)
    kept = filled(like(x, ~tf.Any(matches, 0)), False)
    places = compacted(count_to(sized_shape(data)[0], site.attrs["out_idx"]), kept)
    return [Rows(tf.GatherV2(data, places.data, 0), places.count), places]


@padded_form(tf.TopKV2)
def top_k(x: Tensor, k: Val, /, site: PaddedOp) -> list[Rows]:
    return site.row_by_row(rank_of(x) > 1, x, k)
