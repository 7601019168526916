"""Ops that sort, select, count or add up entries whose number depends on data."""

from __future__ import annotations

from tflower.dialect.dims import product
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import value_range
from tflower.rewrite.tensors import cast, clamp, count_to, reshape, shifted, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.segments import padded_segments_grad
from tflower.rules.padded.tensors import Padded, compacted, gathered, require_plain
from tflower.rules.primitives import entries
from tflower.rules.primitives.sparse import row_ids


@padded_form(tf.SparseReorder)
def reorder(indices: Padded, values: Padded, shape: Val, /) -> list[Val]:
    require_plain(indices, [1])
    keys = values.like(entries.dense_places(indices.data, shape)).filled(value_range("i64")[1])
    return entries.sorted_by(keys, indices.data, values.data)


@padded_form(tf.SparseSlice)
def sparse_slice(
    indices: Padded, values: Padded, shape: Val, start: Val, size: Val, site: PaddedOp
) -> list[Val | Padded]:
    require_plain(indices, [1])
    sizes, moved = clamp(shape - start, 0, size), indices.data - start
    kept = values.like(tf.All((moved >= 0) & (moved < sizes), 1)).filled(False)
    first = site.rows(*compacted(moved, kept))
    return [first, Padded(compacted(values.data, kept)[0], first.dims[:1]), sizes]


@padded_form(tf.SparseTensorDenseAdd)
def add_to_dense(a_indices: Padded, a_values: Padded, b: Padded) -> Val:
    require_plain(a_indices, [1])
    return tf.TensorScatterAdd(
        b.data, a_indices.filled(-1), a_values.data, bad_indices_policy="IGNORE"
    )


@padded_form(tf.SparseReduceSum)
def sparse_sum(
    indices: Padded, values: Padded, _shape: Val, axes: Val, /, keep_dims: bool, site: PaddedOp
) -> Val:
    require_plain(indices, [1])
    places = entries.result_places(indices.data, axes, site.bounds(), keep_dims)
    return entries.added_up(values.data, values.like(places).filled(-1), site.bounds())


@padded_form(tf.SparseFillEmptyRowsGrad)
def fill_empty_rows_grad(places: Padded, dy: Padded, /) -> list[Val]:
    others = entries.sum_of_others(places.filled(-1), dy.filled(0))
    return [gathered(dy.data, places.data, 0), others]


@padded_form(tf.SparseSegmentSumGradV2, tf.SparseSegmentMeanGradV2, tf.SparseSegmentSqrtNGradV2)
def sparse_segments_rows(
    dy: Padded, indices: Padded, ids: Padded, /, site: PaddedOp
) -> list[Padded]:
    """The first version, with each index replaced by its rank among the distinct ones."""
    (count,) = indices.bounds
    keys = indices.filled(value_range(indices.dtype)[1])
    ordered, origins = entries.sorted_by(keys, keys, count_to(count))
    is_new = indices.like(tf.NotEqual(ordered, shifted(ordered, 0, 1, -1))).filled(False)
    ranks = tf.UnsortedSegmentSum(tf.Cumsum(cast(is_new, "i32"), 0) - 1, origins, count)
    rows = site.rows(*compacted(ordered, is_new))
    totals = padded_segments_grad(site.name.removesuffix("V2"), dy, indices.like(ranks), ids, count)
    return [Padded(totals, (*rows.dims, *dy.dims[1:])), rows]


@padded_form(tf.SparseBincount)
def sparse_bincount(
    indices: Padded, values: Padded, weights: Padded, binary_output: bool, site: PaddedOp
) -> Val:
    rows = entries.first_column(indices.data)
    given = values.filled(-1), weights.filled(1)
    return entries.counts_by_row(rows, *given, site.bounds(), binary_output)


@padded_form(tf.RaggedBincount)
def ragged_bincount(
    splits: Padded, values: Padded, weights: Padded, binary_output: bool, site: PaddedOp
) -> Val:
    rows = row_ids(splits.filled(values.bounds[0]), values.bounds[0])
    given = values.filled(-1), weights.filled(1)
    return entries.counts_by_row(rows, *given, site.bounds(), binary_output)


@padded_form(tf.RaggedTensorToSparse)
def ragged_to_sparse(nested_splits: list[Val], values: Padded, /, site: PaddedOp) -> list[Val]:
    require_plain(values, range(1, values.rank))
    indices = entries.ragged_indices(nested_splits, values.bounds)
    rows = [sized_shape(splits)[0] - 1 for splits in nested_splits]
    longest = map(
        site.sizes.counted, map(entries.longest_row, nested_splits), [*rows[1:], values.bounds[0]]
    )
    sizes = constant([rows[0], *longest, *values.dims[1:]], "i64")
    return [indices, reshape(values.data, [product(values.bounds)]), sizes]
