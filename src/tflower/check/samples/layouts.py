"""Samples of ops that say where an axis, an element or the program itself is."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("DataFormatDimMap", "DataFormatVecPermute")
def formats(d: Draw) -> None:
    source = d.attr("src_format", "".join(d.shuffled(d.pick("NHWC", "NDHWC"))))
    d.attr("dst_format", "".join(d.shuffled(source)))
    if d.name == "DataFormatDimMap":
        d.tensor("x", None, (-4, 3))
    else:
        d.tensor("x", (len(source) - d.pick(0, 2), *d.pick((), (2,))))


@samples("UnravelIndex")
def unravel(d: Draw) -> None:
    dims = d.put("dims", [d.short_size() for _ in range(d.between(1, 3))])
    d.indices("indices", d.shape(0, 1), int(dims.prod()))


@samples("DeviceIndex")
def index_of_cpu(d: Draw) -> None:
    d.attr("device_names", d.pick(("GPU", "CPU"), ("CPU", "GPU"), ("GPU",)))
