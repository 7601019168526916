"""Ops that find elements: the size of a result depends on data, and has a static bound."""

from __future__ import annotations

from tflower.dialect.dims import (
    maximum,
    product,
)
from tflower.dialect.scalars import codec
from tflower.dialect.types import COMPLEX, PARTS
from tflower.rewrite import tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import (
    axis_in,
    cast,
    concat,
    count_to,
    flagged_positions,
    known,
    reshape,
    row_at,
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

_GOLDEN_RATIO = 0x9E3779B1
"""Its fraction in 32 bits, made odd. A product with it spreads close numbers far apart."""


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


def _words(rows: Val) -> Val:
    """Each row of a matrix as a row of ui32. Equal numbers give equal words."""
    if rows.dtype in COMPLEX:
        parts = [op(rows, Tout=PARTS[rows.dtype]) for op in (tf.Real, tf.Imag)]
        rows = concat(parts, 1)
    if rows.dtype == "i1" or codec(rows.dtype).bits < 32:
        rows = cast(rows, "f32")
    rows = tf.SelectV2(tf.Equal(rows, 0), 0, rows)  # -0.0 becomes 0.0
    if codec(rows.dtype).bits == 32:
        return tf.Bitcast(rows, type="ui32")
    pairs = tf.Bitcast(rows, type="ui64")
    return cast(concat([tf.BitwiseAnd(pairs, 2**32 - 1), tf.RightShift(pairs, 32)], 1), "ui32")


def _hashes(words: Val, seed: Val) -> Val:
    """An i32 for each row that is not negative."""

    def scrambled(x: Val) -> Val:
        x *= _GOLDEN_RATIO
        return tf.BitwiseXor(x, tf.RightShift(x, 16))

    width = sized_shape(words)[1]
    salts = scrambled(cast(seed * width + count_to(width), "ui32"))
    return cast(tf.RightShift(tf.Sum(scrambled(scrambled(words + salts)), 1), 1), "i32")


def _first_places(x: Val) -> Val:
    """For each row, the position of the first row that equals it. No NaN equals anything.

    The first row to claim a slot of a hash table settles all its equals. The other rows try again
    with another hash, and few are left after each round.
    """
    size, *rest = sized_shape(x)
    rows, places = reshape(x, [size, product(rest)]), count_to(size)
    words, slot_count = _words(rows), 2 * size

    def goes_on(_seed: Val, firsts: Val) -> Val:
        return tf.Any(firsts < 0, 0)

    def settle(seed: Val, firsts: Val) -> list[Val]:
        slots, is_open = tf.TruncateMod(_hashes(words, seed), slot_count), firsts < 0
        claims = tf.UnsortedSegmentMin(places, tf.SelectV2(is_open, slots, -1), slot_count)
        owners = tf.SelectV2(is_open, row_at(claims, slots), firsts)
        is_same = tf.All(tf.Equal(rows, row_at(rows, owners)), 1)
        return [seed + 1, tf.SelectV2(is_same, owners, firsts)]

    has_nan = tf.Any(tf.NotEqual(rows, rows), 1)
    return while_loop(goes_on, settle, [0, tf.SelectV2(has_nan, places, -1)])[1]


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
