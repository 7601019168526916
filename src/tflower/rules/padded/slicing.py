"""Slices of padded tensors, and those such as `x[i : i + k]` whose ends only run time knows.

These are cut short at the end of `x`, so even where `k` is a constant it is only a bound.
"""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import cast, count_to, element, known, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import Rows, Tensor, data_of, rank_of, require_padded


def _most_rows(site: PaddedOp, whole: int, begin: Val, end: Val) -> int:
    length = site.sizes.elements(end)[0] - site.sizes.elements(begin)[0]
    # From 1 to -1 is a negative distance, yet nearly all rows.
    return min(length, whole) if isinstance(length, int) and length > 0 else whole


def _window(site: PaddedOp, whole: int, begin: Val, end: Val, strides: Val) -> Rows:
    """The indices of the rows that the slice takes."""
    masks = site.attrs
    reshapes = masks["ellipsis_mask"] | masks["new_axis_mask"] | masks["shrink_axis_mask"]
    require(whole and not reshapes & 1 and known(strides, "stride")[:1] == (1,))

    def place(vector: Val) -> Val:
        index = element(vector, 0)
        inside = tf.Minimum(tf.Maximum(tf.SelectV2(index < 0, index + whole, index), 0), whole)
        return cast(inside, "i32")

    start = constant(0, "i32") if masks["begin_mask"] & 1 else place(begin)
    stop = constant(whole, "i32") if masks["end_mask"] & 1 else place(end)
    is_open = (masks["begin_mask"] | masks["end_mask"]) & 1
    bound = whole if is_open else _most_rows(site, whole, begin, end)
    return Rows(count_to(bound) + start, tf.Maximum(stop - start, 0))


def _with_all_rows(site: PaddedOp) -> dict[str, Any]:
    return {name: site.attrs[name] | 1 for name in ("begin_mask", "end_mask")}


def _takes_every_row(masks: dict[str, Any], rank: int, strides: Val) -> bool:
    """Whether a `StridedSlice` leaves the first axis as it is, and in front."""
    if masks["ellipsis_mask"] & 1:
        named = sum(not masks["new_axis_mask"] >> i & 1 for i in range(1, sized_shape(strides)[0]))
        return named < rank
    reshapes = masks["shrink_axis_mask"] | masks["new_axis_mask"]
    is_whole = masks["begin_mask"] & masks["end_mask"] & ~reshapes & 1
    return bool(is_whole) and known(strides, "stride")[:1] == (1,)


@padded_form(tf.StridedSlice)
def strided_slice(x: Tensor, begin: Val, end: Val, strides: Val, /, site: PaddedOp) -> list[Rows]:
    if isinstance(x, Rows):
        is_whole = _takes_every_row(site.attrs, rank_of(x), strides)
        return site.row_by_row(is_whole, x, begin, end, strides)
    rows = _window(site, sized_shape(x)[0], begin, end, strides)
    taken = site.again(
        tf.GatherV2(x, rows.filled(0), 0), begin, end, strides, **_with_all_rows(site)
    )
    sized_shape(taken)  # declines if another axis has run-time ends too
    return [Rows(taken, rows.count)]


@padded_form(tf.Slice)
def block_slice(x: Tensor, begin: Val, size: Val, /, site: PaddedOp) -> list[Rows]:
    """Of a plain tensor, the first size may be known only at run time, as of a list's elements."""
    if isinstance(x, Rows):
        is_whole = known(begin, "begin")[0] == 0 and known(size, "size")[0] == -1
        return site.row_by_row(is_whole, x, begin, size)
    _, *rest = size.ints or (None,) * len(sized_shape(x))
    require(None not in rest)
    data = tf.Slice(x, list(known(begin, "begin")), [-1, *(n or 0 for n in rest)])
    count = cast(element(size, 0), "i32")
    return [Rows(data, tf.SelectV2(count < 0, sized_shape(data)[0], count))]


@padded_form(tf.StridedSliceGrad)
def sliced_rows_grad(
    shape: Val, begin: Val, end: Val, strides: Val, dy: Tensor, /, site: PaddedOp
) -> Val:
    require_padded(dy)
    whole, *rest = known(shape, "shape")
    rows = _window(site, whole, begin, end, strides)
    given = Rows(data_of(dy), rows.count).resized(rows.bound).data
    sizes = constant([rows.bound, *rest], shape.dtype)
    spread = site.again(sizes, begin, end, strides, given, **_with_all_rows(site))
    return tf.UnsortedSegmentSum(spread, rows.filled(-1), whole)
