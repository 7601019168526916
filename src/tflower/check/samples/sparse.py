"""Samples of the ops on sparse and ragged tensors."""

from __future__ import annotations

import math

import numpy as np

from tflower.check.drawing.instances import Draw, samples


def draw_indices(d: Draw, name: str, shape: list[int]) -> int:
    """Returns how many there are."""
    places = d.shuffled([place for place in np.ndindex(*shape) if d.chance(0.3)])
    return len(d.put(name, np.reshape(places, (-1, len(shape))), constant=0.3))


def draw_dense_shape(d: Draw, name: str) -> list[int]:
    return list(d.put(name, [d.between(1, 4) for _ in range(d.between(1, 3))]).tolist())


@samples("SparseReshape")
def sparse_reshape(d: Draw) -> None:
    shape = draw_dense_shape(d, "input_shape")
    draw_indices(d, "input_indices", shape)
    d.put("new_shape", d.pick(shape[::-1], [-1], [-1, shape[0]], [1, math.prod(shape)], shape))


@samples("SparseFillEmptyRows")
def fill_empty_rows(d: Draw) -> None:
    d.tensor("values", (draw_indices(d, "indices", draw_dense_shape(d, "dense_shape")),))
    d.tensor("default_value", ())


@samples("RaggedTensorToTensor")
def ragged_to_dense(d: Draw) -> None:
    levels, by_ids, count = d.pick(1, 1, 2), d.chance(0.4), d.between(1, 3)
    kinds = ["FIRST_DIM_SIZE", *["VALUE_ROWIDS"] * levels] if by_ids else ["ROW_SPLITS"] * levels
    d.count("row_partition_tensors", len(d.attr("row_partition_types", tuple(kinds))))
    if by_ids:
        d.put("row_partition_tensors", count)
    for _ in range(levels):
        lengths = [d.between(1, 3), *(d.between(0, 3) for _ in range(count - 1))]
        partition = np.repeat(range(count), lengths) if by_ids else np.cumsum([0, *lengths])
        count = sum(lengths)
        d.put("row_partition_tensors", partition, constant=0.3)
    inner = d.pick((), (), (2,))
    d.tensor("values", (count, *inner))
    d.tensor("default_value", d.pick((), inner))
    stated = [d.between(1, 4) for _ in range(levels + 1)] + list(inner)
    d.put("shape", d.pick(stated, stated, [-1, *stated[1:]], [-1] * len(stated), -1))
