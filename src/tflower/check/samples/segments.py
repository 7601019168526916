"""Samples of the ops on segments and bins."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMin", "UnsortedSegmentMax")
def unsorted_segments(d: Draw) -> None:
    shape, count = d.tensor("data", d.shape(1)).shape, int(d.put("num_segments", d.size()))
    d.tensor("segment_ids", shape[: d.between(1, len(shape))], (-1, count - 1))


@samples("SegmentSumV2", "SegmentProdV2", "SegmentMinV2", "SegmentMaxV2")
def counted_segments(d: Draw) -> None:
    sorted_segments(d)
    d.put("num_segments", d.between(4, 5))


@samples("SegmentSum", "SegmentProd", "SegmentMin", "SegmentMax", "SegmentMean")
def sorted_segments(d: Draw) -> None:
    rows = len(d.tensor("data", d.shape(1)))
    d.put("segment_ids", sorted(d.between(0, 3) for _ in range(rows)), constant=0.6)


@samples("SparseSegmentSum", "SparseSegmentSumWithNumSegments", "SparseSegmentSumGrad")
@samples("SparseSegmentMean", "SparseSegmentMeanWithNumSegments", "SparseSegmentMeanGrad")
@samples("SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments", "SparseSegmentSqrtNGrad")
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


@samples("Bincount", "DenseBincount")
def bincount(d: Draw) -> None:
    shape = d.tensor(d.first, d.shape(1, 1 if d.name == "Bincount" else 2), (0, 4)).shape
    d.put("size", d.size())
    d.tensor("weights", d.pick(shape, (0,)))
