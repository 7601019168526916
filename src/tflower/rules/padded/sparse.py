"""Sparse and ragged tensors whose number of values depends on data."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import cast, count_to, pad_axis, part, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, require_plain, resized
from tflower.rules.primitives.entries import first_column
from tflower.rules.primitives.sparse import ragged_places, reshaped_indices, scattered


@padded_form(tf.SparseReshape)
def sparse_reshape(indices: Padded, /, *shapes: Val) -> list[Val]:
    require_plain(indices, [1])
    # The padding is not in range if the dense shape has a 0, so the op itself would fail.
    return reshaped_indices(indices.data, *shapes)


@padded_form(tf.SparseFillEmptyRows)
def fill_empty_rows(
    indices: Padded, values: Padded, _shape: Val, default: Val, /, site: PaddedOp
) -> list[Val | Padded]:
    require_plain(indices, [1])
    (rows,), (count, rank) = site.dims(2), indices.bounds
    most = site.bounds(index=2)[0]
    ids = values.like(cast(first_column(indices.data), "i32")).filled(most)
    sizes = tf.UnsortedSegmentSum(constant(1, "i32", [count]), ids, most + 1)
    is_empty = tf.Equal(sizes, 0) & (count_to(most + 1) < rows)
    added = cast(is_empty, "i32")
    # Each value keeps its rank among the values, and moves past the empty rows before it.
    _, order = tf.TopKV2(-ids, count)
    ranks = tf.UnsortedSegmentSum(count_to(count), order, count)
    places = ranks + tf.GatherV2(tf.Cumsum(added, 0, exclusive=True), ids, 0)
    gaps = tf.SelectV2(is_empty, tf.Cumsum(sizes + added, 0, exclusive=True), -1)
    firsts = pad_axis(tf.ExpandDims(count_to(most + 1, "i64"), 1), 1, 0, rank - 1)
    targets = tf.ConcatV2([values.like(places).filled(-1), gaps], 0)
    tuples = tf.ConcatV2([indices.data, firsts], 0)
    whole = scattered([targets], tuples, constant(0, "i64"), (count + most, rank))
    first = site.rows(whole, tf.Sum(added, 0) + values.dims[0])
    filled = scattered([values.like(places).filled(-1)], values.data, default, (count + most,))
    return [first, Padded(filled, first.dims[:1]), part(is_empty, 0, 0, most), cast(places, "i64")]


@padded_form(tf.RaggedTensorToTensor)
def ragged_to_dense(
    shape: Val, values: Padded, default: Val, partitions: list[Val], /, site: PaddedOp
) -> Padded:
    """A row that is as long as its longest is no longer than all rows together."""
    kinds, dims = site.attrs["row_partition_types"], list(site.dims())
    require_plain(values, range(1, values.rank))
    asked = site.elements(shape)
    places = ragged_places(kinds, partitions, values.bounds[0])
    for axis, (*_, columns) in enumerate(places, 1):
        if not shape.rank or asked[axis] == -1:
            longest = tf.Max(columns, 0) + 1
            dims[axis] = site.sizes.counted(longest, sized_shape(columns)[0])
    require(UNKNOWN not in dims, "its shape is known only at run time; make it a constant")
    bounds = site.bounds(tuple(dims))
    rows = resized(values.data, (*sized_shape(places[-1][0]), *values.bounds[1:]))
    return Padded(scattered(places[-1], rows, default, bounds), tuple(dims))
