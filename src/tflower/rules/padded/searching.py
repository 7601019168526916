"""Ops that find elements: the size of a result depends on data, and has a static bound."""

from __future__ import annotations

from tflower.dialect.dims import (
    maximum,
    product,
)
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import (
    axis_in,
    cast,
    count_to,
    flagged_positions,
    known,
    pad_axis,
    part,
    reshape,
    sized_shape,
    with_dim,
)
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import (
    Padded,
    compacted,
    room_for,
)
from tflower.shapes.slicing import Pick


@padded_form(tf.Where)
def where(x: Padded, /, site: PaddedOp) -> Padded:
    # Not a cast, which would look only at the real part of a complex number.
    flags = x.like(x.data if x.dtype == "i1" else tf.NotEqual(x.data, 0)).filled(False)
    size = product(x.bounds)
    found, count = flagged_positions(reshape(flags, [size]))
    places = tf.ExpandDims(cast(found, "i64"), 1)
    if x.rank > 1:
        shape = [maximum(bound, 1) for bound in x.bounds]
        places = places // [product(shape[axis + 1 :]) for axis in range(x.rank)] % shape
    return site.rows(places, count)


def _first_places(x: Val) -> Val:
    """For each row, the position of the first row that equals it. No NaN equals anything."""
    size, places = sized_shape(x)[0], count_to(sized_shape(x)[0])
    if x.rank != 1 or x.dtype.startswith("complex"):  # these cannot be sorted
        flat = reshape(x, [size, product(sized_shape(x)[1:])])
        same = tf.All(tf.Equal(tf.ExpandDims(flat, 0), tf.ExpandDims(flat, 1)), 2)
        return tf.Min(tf.SelectV2(same, places, tf.ExpandDims(places, 1)), 1)
    values, order = tf.TopKV2(cast(x, "i32") if x.dtype == "i1" else x, size)
    differs = tf.NotEqual(values, part(pad_axis(values, 0, 1, 0), 0, 0, size))
    groups = tf.Cumsum(cast(differs & (places > 0), "i32"), 0)
    firsts = tf.GatherV2(tf.UnsortedSegmentMin(order, groups, size), groups, 0)
    return tf.UnsortedSegmentSum(firsts, order, size)


@padded_form(tf.Unique, tf.UniqueV2, tf.UniqueWithCounts, tf.UniqueWithCountsV2)
def unique(x: Padded, /, *axes: Val, out_idx: str, site: PaddedOp) -> list[Padded]:
    listed = known(axes[0], "axis") if axes else ()
    require(all(axis_in(axis, x.rank) == 0 for axis in listed), "its axis is not the first")
    size = x.bounds[0]
    require(size != 0, "its operand is empty")
    firsts = _first_places(x.filled(0, range(1, x.rank)))
    is_first = Padded(tf.Equal(firsts, count_to(size)), x.dims[:1]).filled(False)
    distinct = site.rows(*compacted(x.data, is_first), *x.dims[1:])
    ids = Padded(tf.GatherV2(tf.Cumsum(cast(is_first, "i32"), 0) - 1, firsts, 0), x.dims[:1])
    results = [distinct, ids.like(cast(ids.data, out_idx))]
    if site.name in ("UniqueWithCounts", "UniqueWithCountsV2"):
        counts = tf.UnsortedSegmentSum(constant(1, out_idx, [size]), ids.filled(-1), size)
        results.append(Padded(counts, distinct.dims[:1]))
    return results


@padded_form(tf.ListDiff)
def list_diff(x: Padded, y: Padded, out_idx: str, site: PaddedOp) -> list[Padded]:
    matches = Padded(tf.Equal(tf.ExpandDims(y.data, 1), x.data), (*y.dims, *x.bounds))
    kept = x.like(~tf.Any(matches.filled(False), 0)).filled(False)
    places = site.rows(*compacted(count_to(x.bounds[0], out_idx), kept))
    return [places.like(tf.GatherV2(x.data, places.data, 0)), places]


@padded_form(tf.TopKV2)
def top_k(x: Padded, k: Val, /, site: PaddedOp) -> list[Val]:
    """Of equal elements the first wins, so the padding comes last."""
    most = room_for(Pick(0, 1, site.dims()[-1]), x.bounds[-1])
    x = x.resized(with_dim(x.bounds, x.rank - 1, maximum(x.bounds[-1], most)))
    data = x.filled(value_range(x.dtype)[0], [x.rank - 1])
    return site.results(data, constant(most, k.dtype), sorted=True)


@padded_form(tf.LowerBound, tf.UpperBound)
def search_sorted(rows: Padded, values: Padded, /, site: PaddedOp) -> Val:
    places = site.again(rows.filled(value_range(rows.dtype)[1]), values)
    return tf.Minimum(places, rows.dims[1]) if 1 in rows.padded_axes else places
