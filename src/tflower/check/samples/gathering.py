"""Samples of gathers and scatters."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.types import FLOATS, INTEGERS, StaticShape


def index_shape(d: Draw) -> StaticShape:
    shape: StaticShape = d.pick((3,), (2,), (1,), (), (2, 2), (4,), (1, 3), (0,))
    return tuple(map(d.or_long, shape))


@samples("Gather", "GatherV2")
def gather(d: Draw) -> None:
    shape = d.tensor(d.first, d.shape(1, 4)).shape
    axis = batch = 0
    if d.name != "Gather":
        axis = batch = d.attr("batch_dims", d.between(0, len(shape) - 1) * d.chance(0.4))
    if d.name == "GatherV2":
        axis = int(d.put("axis", d.between(batch, len(shape) - 1) - len(shape) * d.chance(0.3)))
    d.indices("indices", (*shape[:batch], *index_shape(d)), shape[axis])


def _index_tuples(d: Draw, shape: StaticShape) -> StaticShape:
    """Sets `indices`, and gives the shape of what they pick."""
    depth = d.between(1, len(shape))
    indices = d.indices("indices", (*index_shape(d), depth), shape[:depth])
    return (*indices.shape[:-1], *shape[indices.shape[-1] :])


@samples("GatherNd")
def gather_nd(d: Draw) -> None:
    _index_tuples(d, d.tensor(d.first, d.shape(1, 4)).shape)


@samples("ScatterNdNonAliasingAdd", "TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub")
@samples("TensorScatterMin", "TensorScatterMax")
def scatter_into(d: Draw) -> None:
    if d.name.endswith(("Min", "Max")):
        d.only(FLOATS | INTEGERS)
    shape = d.tensor(d.first, d.shape(1, 3)).shape
    d.tensor("updates", _index_tuples(d, shape))


@samples("ScatterNd")
def scatter_nd(d: Draw) -> None:
    d.tensor("updates", _index_tuples(d, tuple(d.put("shape", d.shape(1, 3)).tolist())))


@samples("SparseToDense")
def sparse_to_dense(d: Draw) -> None:
    shape = d.put("output_shape", [min(size, 9) for size in d.shape(1, 3)]).tolist()
    places = [place for place in np.ndindex(*shape) if d.chance(0.4)]
    indices: Any = np.reshape(places, (-1, len(shape)))
    if len(shape) == 1:
        indices = d.pick(indices, indices[:, 0], *indices[:1, 0])
    d.put("sparse_indices", indices, constant=0.4)
    d.tensor("sparse_values", d.pick(indices.shape[:1], ()))
    d.tensor("default_value", ())


@samples("DynamicStitch", "ParallelDynamicStitch")
def dynamic_stitch(d: Draw) -> None:
    shapes = [d.pick((2,), (1,), (), (2, 2)) for _ in range(d.count("indices", d.between(1, 3)))]
    sizes, row = [int(np.prod(shape)) for shape in shapes], d.shape(0, 2)
    total = sum(sizes)
    repeats = total > 1 and d.name == "DynamicStitch" and d.chance(0.3)
    order = np.array(d.shuffled(range(total))) % (total - repeats)
    constant = d.pick(1.0, 1.0, 0.5)
    for shape, part in zip(shapes, np.split(order, np.cumsum(sizes)[:-1]), strict=True):
        d.tensor("data", (*d.put("indices", part.reshape(shape), constant).shape, *row))


@samples("DynamicPartition")
def dynamic_partition(d: Draw) -> None:
    shape = d.tensor("data", d.shape(1)).shape
    d.indices("partitions", shape[: d.between(1, len(shape))], d.attr("num_partitions", d.size()))
