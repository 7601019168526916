"""Ops that sort, count or add up the entries of a sparse or ragged tensor."""

from __future__ import annotations

from collections.abc import Sequence

from tflower.dialect.dims import Dims, maximum, product
from tflower.dialect.types import NUMBERS, Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import (
    along,
    axes_in,
    broadcast,
    cast,
    masked,
    pad_axis,
    part,
    positions,
    reshape,
    shifted,
    sized_count,
    sized_shape,
    static,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.sparse import ragged_places, row_ids, steps_of
from tflower.rules.primitives.static import in_primitives


def dense_places(indices: Val, shape: Val) -> Val:
    """Where each entry is in the flat dense tensor."""
    return tf.Sum(indices * steps_of(shape), 1)


def sorted_by(keys: Val, *tensors: Val) -> list[Val]:
    """The rows in the order of keys that are not negative. Equal ones keep their order."""
    _, order = tf.TopKV2(-keys, sized_shape(keys)[0])
    return [tf.GatherV2(x, order, 0) for x in tensors]


@in_primitives(tf.SparseReorder)
def reorder(indices: Val, values: Val, shape: Val, /) -> list[Val]:
    return sorted_by(dense_places(indices, shape), indices, values)


@in_primitives(tf.SparseTensorDenseAdd)
def add_to_dense(a_indices: Val, a_values: Val, b: Val) -> Val:
    return tf.TensorScatterAdd(b, a_indices, a_values)


def result_places(indices: Val, axes: Val, result: Dims, keep_dims: bool) -> Val:
    """Where each entry goes in the flat result of a reduction."""
    (rank,) = static(sized_shape(indices)[1])
    reduced = axes_in(axes, rank)
    kept = [axis for axis in range(rank) if keep_dims or axis not in reduced]
    steps = {axis: product(result[place + 1 :]) for place, axis in enumerate(kept)}
    return tf.Sum(indices * [0 if axis in reduced else steps[axis] for axis in range(rank)], 1)


def added_up(values: Val, places: Val, shape: Dims) -> Val:
    """A value whose place is negative is left out."""
    totals = tf.UnsortedSegmentSum(widen(values), places, product(shape))
    return reshape(cast(totals, values.dtype), shape)


@in_primitives(tf.SparseReduceSum)
def reduce_sum(
    indices: Val, values: Val, _shape: Val, axes: Val, /, keep_dims: bool, result_spec: Spec
) -> Val:
    shape = sized_shape(result_spec)
    return added_up(values, result_places(indices, axes, shape, keep_dims), shape)


@in_primitives(tf.SparseFillEmptyRowsGrad)
def fill_empty_rows_grad(reverse_index_map: Val, grad_values: Val) -> list[Val]:
    return [
        tf.GatherV2(grad_values, reverse_index_map, 0),
        sum_of_others(reverse_index_map, grad_values),
    ]


def sum_of_others(places: Val, vector: Val) -> Val:
    require(
        vector.dtype in NUMBERS, f"it cannot add up {vector.dtype}; cast grad_values to a number"
    )
    ones = constant(1, "i32", sized_shape(places))
    is_other = tf.UnsortedSegmentSum(ones, places, sized_shape(vector)[0]) < 1
    return tf.Sum(masked(is_other, vector), 0)


def counts_by_row(rows: Val, values: Val, weights: Val, shape: Dims, binary: bool) -> Val:
    """Weights that are missing stand for ones. A result of rank 1 takes all rows together."""
    (count,), given, bins = sized_shape(values), sized_count(weights), shape[-1]
    amounts = constant(1, weights.dtype, [count])
    if not binary and given != 0:
        amounts = pad_axis(reshape(weights, [given]), 0, 0, maximum(count - given, 0), 1)
        amounts = part(amounts, 0, 0, count)
    places = cast(values, "i64")
    if len(shape) == 2:
        places += cast(rows, "i64") * bins
    counts = added_up(amounts, tf.SelectV2((values >= 0) & (values < bins), places, -1), shape)
    return tf.Minimum(counts, 1) if binary else counts


def first_column(indices: Val) -> Val:
    return reshape(part(indices, 1, 0, 1), sized_shape(indices)[:1])


@in_primitives(tf.SparseBincount)
def sparse_bincount(
    indices: Val, values: Val, weights: Val, binary_output: bool, result_spec: Spec
) -> Val:
    shape = sized_shape(result_spec)
    return counts_by_row(first_column(indices), values, weights, shape, binary_output)


@in_primitives(tf.RaggedBincount)
def ragged_bincount(
    splits: Val, values: Val, weights: Val, binary_output: bool, result_spec: Spec
) -> Val:
    rows = row_ids(splits, sized_shape(values)[0])
    return counts_by_row(rows, values, weights, sized_shape(result_spec), binary_output)


def ragged_indices(nested_splits: Sequence[Val], shape: Dims) -> Val:
    """The index of each element of flat values that have `shape`."""
    places = ragged_places(["ROW_SPLITS"] * len(nested_splits), nested_splits, shape[0])[-1]
    columns = [along(place, 0, len(shape)) for place in places]
    columns += [positions(shape, axis) for axis in range(1, len(shape))]
    flat = [reshape(broadcast(column, shape), [product(shape)]) for column in columns]
    return cast(tf.Pack(flat, axis=1), "i64")


def longest_row(splits: Val) -> Val:
    return tf.Max(splits - shifted(splits, 0, 1), 0)


@in_primitives(tf.RaggedTensorToSparse)
def ragged_to_sparse(nested_splits: list[Val], values: Val, /) -> list[Val]:
    shape = sized_shape(values)
    longest = [cast(longest_row(splits), "i64") for splits in nested_splits]
    sizes = constant([sized_shape(nested_splits[0])[0] - 1, *longest, *shape[1:]], "i64")
    return [ragged_indices(nested_splits, shape), reshape(values, [product(shape)]), sizes]
