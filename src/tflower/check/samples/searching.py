"""Samples of the ops that search and sort."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.types import FLOATS, INTEGERS


@samples("Bucketize")
def bucketize(d: Draw) -> None:
    d.tensor("input")
    d.attr("boundaries", d.pick((0.0,), (-1.0, 0.5, 1.0), ()))


@samples("TopKV2")
def top_k(d: Draw) -> None:
    d.put("k", d.between(0, d.tensor("input", d.shape(1)).shape[-1]))


@samples("ApproxTopK")
def approximate_top_k(d: Draw) -> None:
    shape = d.tensor("input", d.shape(1)).shape
    d.attr("k", d.between(1, shape[d.attr("reduction_dimension", d.axis(len(shape)))]))
    d.attr("recall_target", d.pick(0.5, 0.875))


@samples("NthElement")
def nth_element(d: Draw) -> None:
    d.put("n", d.between(0, d.tensor("input", d.shape(1)).shape[-1] - 1), constant=0.6)


@samples("HistogramFixedWidth")
def histogram(d: Draw) -> None:
    d.tensor("values")
    d.put("value_range", [d.between(-2, 0), d.between(1, 5)], constant=0.5)
    d.put("nbins", d.size())


@samples("InTopKV2")
def in_top_k(d: Draw) -> None:
    batch, classes = d.tensor("predictions", d.shape(2, 2)).shape
    d.indices("targets", [batch], classes)
    d.put("k", d.between(1, classes))


@samples("Unique", "UniqueWithCounts", "ListDiff")
def vectors(d: Draw) -> None:
    for arg in d.definition.inputs:
        d.tensor(arg.name, d.shape(1, 1))


@samples("LowerBound", "UpperBound")
def search_sorted(d: Draw) -> None:
    d.only(FLOATS | INTEGERS)
    rows = len(d.tensor("values", d.shape(2, 2)))
    steps = [sorted(d.between(0, 3) for _ in range(3)) for _ in range(rows)]
    d.put("sorted_inputs", steps, constant=0.2)


@samples("UniqueV2", "UniqueWithCountsV2")
def unique_slices(d: Draw) -> None:
    d.put("axis", [d.axis(d.tensor("x", d.shape(1, 3)).ndim)])
