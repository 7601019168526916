"""Samples of reductions and scans."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "EuclideanNorm")
def reduction(d: Draw) -> None:
    rank = d.tensor("input").ndim
    axes = [axis - rank * d.chance(0.25) for axis in d.shuffled(range(rank))]
    axes = axes[: d.pick(1, 1, 1, rank, 2, 0)]
    d.put("reduction_indices", axes[0] if len(axes) == 1 and d.chance(0.4) else axes)


@samples("ArgMax", "ArgMin", "Cumsum", "Cumprod", "CumulativeLogsumexp")
def along_axis(d: Draw) -> None:
    data, axis = (arg.name for arg in d.definition.inputs)
    d.put(axis, d.axis(d.tensor(data, d.shape(1)).ndim))
