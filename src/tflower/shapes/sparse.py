"""Shapes of the ops on sparse and ragged tensors."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, Dim, equal, product
from tflower.shapes.axes import chain, dim_at, part, partial_shape, splice, unknown
from tflower.shapes.checks import (
    divide,
    expect,
    expect_at_least,
    expect_broadcast,
    expect_min_rank,
    expect_rank,
    expect_rank_in,
    expect_scalar,
    expect_shape,
    merge,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def reshaped_dense_shape(shape: Operand, new_shape: Operand) -> Result:
    """The elements of the shape that `SparseReshape` gives."""
    asked = partial_shape(new_shape)
    if asked is None or shape.ints is None or (given := new_shape.ints or ()).count(-1) != 1:
        return asked
    left = divide(product(shape.ints), product(size for size in given if size != -1))
    return splice(asked, given.index(-1), left)


@shape_rule("SparseReshape")
def sparse_reshape(indices: Operand, shape: Operand, new_shape: Operand) -> list[Result]:
    count, _ = expect_shape(indices, [UNKNOWN, *expect_rank(shape, 1)]) or ()
    (rank,) = expect_rank(new_shape, 1)
    expect_at_least(shape, 0)
    expect_at_least(new_shape, -1)
    expect((new_shape.ints or ()).count(-1) <= 1, "only one size can be -1")
    old, new = shape.ints, reshaped_dense_shape(shape, new_shape)
    if old is not None and new is not None:
        expect(equal(product(old), product(new)), f"{list(old)} and {list(new)} differ in size")
    return [(count, rank), (rank,)]


@shape_rule("SparseFillEmptyRows")
def fill_empty_rows(
    indices: Operand, values: Operand, shape: Operand, default: Operand
) -> list[Result]:
    expect_scalar(default)
    count, rank = expect_shape(indices, [*expect_rank(values, 1), *expect_rank(shape, 1)]) or ()
    expect(rank > 0, "dense_shape must start with a number of rows")
    rows = dim_at(shape.ints, 0)
    expect((rows > 0) | equal(count, 0), "it has values, but no rows")
    return [(UNKNOWN, rank), (UNKNOWN,), (rows,), (count,)]


@shape_rule("RaggedTensorToTensor")
def ragged_to_dense(
    shape: Operand,
    values: Operand,
    default: Operand,
    partitions: list[Operand],
    *,
    row_partition_types: tuple[str, ...],
) -> Result:
    expect_rank_in(shape, 0, 1)
    expect_at_least(shape, -1)
    expect_min_rank(values, 1)
    expect_broadcast(default, part(values.shape, 1))
    expect(len(partitions) == len(row_partition_types), "each partition needs a type")
    states_rows = row_partition_types[0] == "FIRST_DIM_SIZE"
    levels = partitions[1:] if states_rows else partitions
    for partition in levels:
        expect_rank(partition, 1)
    ragged = unknown(1 + len(levels))
    sizes = merge(partial_shape(shape), chain(ragged, part(values.shape, 1)))
    if sizes is None or shape.rank is None or (shape.rank and dim_at(shape.ints, 0) != -1):
        return sizes
    rows: Dim = partitions[0].scalar if states_rows else partitions[0].size - 1
    return (rows, *sizes[1:])
