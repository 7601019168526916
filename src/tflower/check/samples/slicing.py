"""Samples of the ops that read or write a slice."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.types import NUMBERS, StaticShape

_MASKS = ("begin_mask", "end_mask", "shrink_axis_mask", "new_axis_mask", "ellipsis_mask")


@samples("Slice")
def plain_slice(d: Draw) -> None:
    shape, whole = d.tensor("input", d.shape(1)).shape, d.chance(0.25)
    begin = d.put("begin", [0 if whole else d.between(0, max(n - 1, 0)) for n in shape], 0.7)
    left = (shape - begin).tolist()
    d.put("size", [d.pick(n, -1) if whole or d.chance(0.4) else d.between(0, n) for n in left])


@samples("XlaDynamicSlice", "XlaDynamicUpdateSlice")
def dynamic_slice(d: Draw) -> None:
    shape = d.tensor("input", d.shape(1)).shape
    sizes, starts = [d.between(1, n) for n in shape], [d.between(-1, n) for n in shape]
    if d.name == "XlaDynamicSlice":
        d.put("start_indices", starts, constant=0.4)
        d.put("size_indices", sizes)
    else:
        d.put("indices", starts, constant=0.4)
        d.tensor("update", sizes)


def draw_strides(d: Draw, shape: StaticShape) -> StaticShape:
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
    sliced: StaticShape = d.result_of("StridedSlice", np.zeros(shape), *given)[0].shape
    return sliced


@samples("StridedSlice")
def strided_slice(d: Draw) -> None:
    draw_strides(d, d.tensor("input", d.shape(1)).shape)


@samples("StridedSliceGrad")
def strided_slice_grad(d: Draw) -> None:
    d.tensor("dy", draw_strides(d, tuple(d.put("shape", d.shape(1)).tolist())))


@samples("TensorStridedSliceUpdate")
def strided_update(d: Draw) -> None:
    sliced = draw_strides(d, d.tensor(d.first, d.shape(1)).shape)
    d.tensor("value", d.broadcastable(sliced, grow=False) if d.chance(0.2) else sliced)


@samples("InplaceUpdate", "InplaceAdd", "InplaceSub")
def update_rows(d: Draw) -> None:
    if d.name != "InplaceUpdate":
        d.only(NUMBERS)
    shape = d.tensor("x", d.shape(1)).shape
    indices = d.put("i", [d.between(-4, 4) for _ in range(d.short_size())], constant=0.5)
    d.tensor("v", (len(indices), *shape[1:]))
