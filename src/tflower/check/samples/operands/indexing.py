"""Operands of the ops that slice, gather, scatter and search."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.check.rules.instances import Dims, Draw
from tflower.check.samples.operands.table import operands

_MASKS = ("begin_mask", "end_mask", "shrink_axis_mask", "new_axis_mask", "ellipsis_mask")


def index_shape(d: Draw) -> Dims:
    shape: Dims = d.pick((3,), (2,), (1,), (), (2, 2), (4,), (1, 3), (0,))
    return tuple(map(d.or_long, shape))


@operands("Slice")
def plain_slice(d: Draw) -> None:
    shape, whole = d.tensor("input", d.shape(1)).shape, d.chance(0.25)
    begin = d.put("begin", [0 if whole else d.between(0, max(n - 1, 0)) for n in shape], 0.7)
    left = (shape - begin).tolist()
    d.put("size", [d.pick(n, -1) if whole or d.chance(0.4) else d.between(0, n) for n in left])


@operands("XlaDynamicSlice", "XlaDynamicUpdateSlice")
def dynamic_slice(d: Draw) -> None:
    shape = d.tensor("input", d.shape(1)).shape
    sizes, starts = [d.between(1, n) for n in shape], [d.between(-1, n) for n in shape]
    if d.name == "XlaDynamicSlice":
        d.put("start_indices", starts, constant=0.4)
        d.put("size_indices", sizes)
    else:
        d.put("indices", starts, constant=0.4)
        d.tensor("update", sizes)


def draw_strides(d: Draw, shape: Dims) -> Dims:
    """Sets the bounds and masks of a strided slice of `shape`, and gives the slice's shape."""
    masks = dict.fromkeys(_MASKS, 0)
    bounds = []
    style = d.pick("plain", "any", "any", "whole", "element")
    for position, size in enumerate(shape[: d.pick(len(shape), len(shape), 1)]):
        start = d.between(0, max(size - 1, 0))
        if style == "any":
            bounds.append((start - size * d.chance(0.3), d.between(-size, size), d.pick(1, 2, -1)))
            for mask in _MASKS:
                masks[mask] |= d.chance(0.3 if mask in _MASKS[:2] else 0.12) << position
        elif style == "element":
            start -= size * d.chance(0.3)
            bounds.append((start, start + 1, 1))
            masks["shrink_axis_mask"] |= 1 << position
        else:
            bounds.append((0, size, 1) if style == "whole" else (start, d.between(start, size), 1))
            masks["end_mask"] |= d.chance(0.2) << position
    for name, bits in masks.items():
        d.attr(name, bits)
    columns = np.reshape(bounds, (-1, 3)).T
    constant = d.pick(1.0, 1.0, 1.0, 0.5)
    names = "begin", "end", "strides"
    given = [d.put(name, column, constant) for name, column in zip(names, columns, strict=True)]
    sliced: Dims = d.result_of("StridedSlice", np.zeros(shape), *given)[0].shape
    return sliced


@operands("StridedSlice")
def strided_slice(d: Draw) -> None:
    draw_strides(d, d.tensor("input", d.shape(1)).shape)


@operands("StridedSliceGrad")
def strided_slice_grad(d: Draw) -> None:
    d.tensor("dy", draw_strides(d, tuple(d.put("shape", d.shape(1)).tolist())))


@operands("TensorStridedSliceUpdate", "StridedSliceAssign", "ResourceStridedSliceAssign")
def strided_update(d: Draw) -> None:
    sliced = draw_strides(d, d.tensor(d.definition.inputs[0].name, d.shape(1)).shape)
    d.tensor("value", d.broadcastable(sliced, grow=False) if d.chance(0.2) else sliced)


@operands("Gather", "GatherV2", "ResourceGather")
def gather(d: Draw) -> None:
    shape = d.tensor(d.definition.inputs[0].name, d.shape(1, 4)).shape
    axis = batch = 0
    if d.name != "Gather":
        axis = batch = d.attr("batch_dims", d.between(0, len(shape) - 1) * d.chance(0.4))
    if d.name == "GatherV2":
        axis = int(d.put("axis", d.between(batch, len(shape) - 1) - len(shape) * d.chance(0.3)))
    d.indices("indices", (*shape[:batch], *index_shape(d)), shape[axis])


def _index_tuples(d: Draw, shape: Dims) -> Dims:
    """Sets `indices`, and gives the shape of what they pick."""
    depth = d.between(1, len(shape))
    indices = d.indices("indices", (*index_shape(d), depth), shape[:depth])
    return (*indices.shape[:-1], *shape[indices.shape[-1] :])


@operands("GatherNd", "ResourceGatherNd")
def gather_nd(d: Draw) -> None:
    _index_tuples(d, d.tensor(d.definition.inputs[0].name, d.shape(1, 4)).shape)


@operands(
    "ScatterNdNonAliasingAdd",
    *(
        form + kind
        for form in ("TensorScatter", "ScatterNd", "ResourceScatterNd")
        for kind in ("Update", "Add", "Sub", "Min", "Max")
    ),
)
def scatter_into(d: Draw) -> None:
    shape = d.tensor(d.definition.inputs[0].name, d.shape(1, 3)).shape
    d.tensor("updates", _index_tuples(d, shape))


@operands("ScatterNd")
def scatter_nd(d: Draw) -> None:
    d.tensor("updates", _index_tuples(d, tuple(d.put("shape", d.shape(1, 3)).tolist())))


@operands("SparseToDense")
def sparse_to_dense(d: Draw) -> None:
    shape = d.put("output_shape", [min(size, 9) for size in d.shape(1, 3)]).tolist()
    places = [place for place in np.ndindex(*shape) if d.chance(0.4)]
    indices: Any = np.reshape(places, (-1, len(shape)))
    if len(shape) == 1:
        indices = d.pick(indices, indices[:, 0], *indices[:1, 0])
    d.put("sparse_indices", indices, constant=0.4)
    d.tensor("sparse_values", d.pick(indices.shape[:1], ()))
    d.tensor("default_value", ())


@operands("OneHot")
def one_hot(d: Draw) -> None:
    depth = int(d.put("depth", d.size()))
    d.attr("axis", d.between(-1, d.tensor("indices", index_shape(d), (-1, depth)).ndim))
    d.tensor("on_value", ())
    d.tensor("off_value", ())


@operands(*(f"UnsortedSegment{kind}" for kind in ("Sum", "Prod", "Min", "Max")))
def unsorted_segments(d: Draw) -> None:
    shape, count = d.tensor("data", d.shape(1)).shape, int(d.put("num_segments", d.size()))
    d.tensor("segment_ids", shape[: d.between(1, len(shape))], (-1, count - 1))


@operands(*(f"Segment{kind}" for kind in ("Sum", "Prod", "Min", "Max", "Mean")))
def sorted_segments(d: Draw) -> None:
    rows = len(d.tensor("data", d.shape(1)))
    d.put("segment_ids", sorted(d.between(0, 3) for _ in range(rows)), constant=0.6)


@operands(
    *(
        f"SparseSegment{kind}{form}"
        for kind in ("Sum", "Mean", "SqrtN")
        for form in ("", "WithNumSegments", "Grad")
    )
)
def sparse_segments(d: Draw) -> None:
    ids = d.put("segment_ids", sorted(d.between(0, 2) for _ in range(d.size())), constant=0.6)
    if d.name.endswith("Grad"):
        d.tensor("grad", (ids[-1] + 1, *d.shape(0, 2)))
        rows = int(d.put("output_dim0", d.size()))
    else:
        rows = len(d.tensor("data", d.shape(1)))
    d.indices("indices", ids.shape, rows)
    if d.name.endswith("Segments"):
        d.put("num_segments", ids[-1] + d.between(1, 2))


@operands("DynamicStitch", "ParallelDynamicStitch")
def dynamic_stitch(d: Draw) -> None:
    shapes = [d.pick((2,), (1,), (), (2, 2)) for _ in range(d.count("indices", d.between(1, 3)))]
    sizes, row = [int(np.prod(shape)) for shape in shapes], d.shape(0, 2)
    total = sum(sizes)
    repeats = total > 1 and d.name == "DynamicStitch" and d.chance(0.3)
    order = np.array(d.shuffled(range(total))) % (total - repeats)
    constant = d.pick(1.0, 1.0, 0.5)
    for shape, part in zip(shapes, np.split(order, np.cumsum(sizes)[:-1]), strict=True):
        d.tensor("data", (*d.put("indices", part.reshape(shape), constant).shape, *row))


@operands("DynamicPartition")
def dynamic_partition(d: Draw) -> None:
    shape = d.tensor("data", d.shape(1)).shape
    d.indices("partitions", shape[: d.between(1, len(shape))], d.attr("num_partitions", d.size()))


@operands("TopKV2")
def top_k(d: Draw) -> None:
    d.put("k", d.between(0, d.tensor("input", d.shape(1)).shape[-1]))


@operands("InTopKV2")
def in_top_k(d: Draw) -> None:
    batch, classes = d.tensor("predictions", d.shape(2, 2)).shape
    d.indices("targets", [batch], classes)
    d.put("k", d.between(1, classes))


@operands("Unique", "UniqueWithCounts", "ListDiff")
def vectors(d: Draw) -> None:
    for arg in d.definition.inputs:
        d.tensor(arg.name, d.shape(1, 1))


@operands("LowerBound", "UpperBound")
def search_sorted(d: Draw) -> None:
    rows = len(d.tensor("values", d.shape(2, 2)))
    steps = [sorted(d.between(0, 3) for _ in range(3)) for _ in range(rows)]
    d.put("sorted_inputs", steps, constant=0.2)


@operands("Bincount")
def bincount(d: Draw) -> None:
    shape = d.tensor("arr", d.shape(1, 1), (0, 4)).shape
    d.put("size", d.size())
    d.tensor("weights", d.pick(shape, (0,)))


@operands("DenseBincount")
def dense_bincount(d: Draw) -> None:
    shape = d.tensor("input", d.shape(1, 2), (0, 4)).shape
    d.put("size", d.size())
    d.tensor("weights", d.pick(shape, (0,)))
