"""Samples of the ops that work on the entries of a sparse or ragged tensor."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.sparse import draw_dense_shape, draw_indices
from tflower.dialect.types import FLOATS

_BINS = (0, 4)


def _sparse(d: Draw, bounds: tuple[int, int] | None = None) -> tuple[list[int], int]:
    """Draws the first three operands. Returns the dense shape, and the number of entries."""
    indices, values, dense_shape = (arg.name for arg in d.definition.inputs[:3])
    shape = draw_dense_shape(d, dense_shape)
    return shape, len(d.tensor(values, (draw_indices(d, indices, shape),), bounds))


@samples("SparseReorder")
def reorder(d: Draw) -> None:
    _sparse(d)


@samples("SparseSlice")
def block(d: Draw) -> None:
    shape, _ = _sparse(d)
    d.put("start", [d.pick(0, d.between(0, size)) for size in shape])
    d.put("size", [d.between(1, 5) for _ in shape])


@samples("SparseTensorDenseAdd")
def add_to_dense(d: Draw) -> None:
    d.tensor("b", _sparse(d)[0])


@samples("SparseReduceSum")
def reduce_sum(d: Draw) -> None:
    rank = len(_sparse(d)[0])
    d.put("reduction_axes", d.pick([d.axis(rank)], d.shuffled(range(rank))[:2]))


@samples("SparseFillEmptyRowsGrad")
def fill_empty_rows_grad(d: Draw) -> None:
    count = len(d.tensor("grad_values", (d.size(),)))
    d.put("reverse_index_map", d.shuffled(range(count))[: d.between(0, count)], constant=0.3)


@samples("SparseSegmentSumGradV2", "SparseSegmentMeanGradV2", "SparseSegmentSqrtNGradV2")
def sparse_segments_rows(d: Draw) -> None:
    d.only(FLOATS | {"i32", "i64"})
    ids = d.put("segment_ids", sorted(d.between(0, 2) for _ in range(d.size())), constant=0.3)
    d.tensor("grad", (ids[-1] + 1, *d.shape(0, 2)))
    d.indices("indices", ids.shape, int(d.put("dense_output_dim0", d.size())))


def _splits(d: Draw, name: str, rows: int) -> int:
    """Returns the number of items."""
    lengths = [d.between(0, 3) for _ in range(rows)]
    return int(d.put(name, np.cumsum([0, *lengths]), constant=0.3)[-1])


@samples("SparseBincount", "RaggedBincount")
def bincount(d: Draw) -> None:
    if d.name == "SparseBincount":
        _, count = _sparse(d, _BINS)
    else:
        count = len(d.tensor("values", (_splits(d, "splits", d.short_size()),), _BINS))
    d.put("size", d.size())
    d.tensor("weights", (d.pick(count, 0),))


@samples("RaggedTensorToSparse")
def ragged_to_sparse(d: Draw) -> None:
    count = d.short_size()
    for _ in range(d.count("rt_nested_splits", d.pick(1, 1, 2))):
        count = _splits(d, "rt_nested_splits", count)
    d.tensor("rt_dense_values", (count, *d.pick((), (), (2,), (2, 3))))
