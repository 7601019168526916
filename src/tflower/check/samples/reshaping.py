"""Samples of the ops that make tensors or rearrange their elements."""

from __future__ import annotations

import math

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.forwarding import unrelated
from tflower.check.samples.gathering import index_shape
from tflower.dialect.types import StaticShape


def _replaced(shape: StaticShape, axis: int, size: int) -> list[int]:
    changed = list(shape)
    changed[axis] = size
    return changed


@samples("Shape")
def shape_of(d: Draw) -> None:
    wanted = d.goal.value
    d.tensor("input", abs(wanted).tolist() if wanted is not None and wanted.ndim == 1 else None)


@samples("Fill")
def fill(d: Draw) -> None:
    d.put("dims", d.shape())
    d.tensor("value", ())


@samples("Empty")
def empty(d: Draw) -> None:
    d.put("shape", d.shape())
    d.attr("init", True)


@samples("Range")
def range_of(d: Draw) -> None:
    d.attr("Tidx", d.goal.dtype or d.pick("i32", "i64", "f32", "f64"))
    start, step = d.pick(0, 0, 1, -2, 5), d.pick(1, 1, 2, -1, 3)
    d.put("start", start, constant=0.7)
    d.put("limit", start + (d.between(0, 6) + d.pick(0, 0.4)) * np.sign(step), constant=0.7)
    d.put("delta", step)


@samples("LinSpace")
def lin_space(d: Draw) -> None:
    d.tensor("start", ())
    d.tensor("stop", ())
    d.put("num", d.size())


@samples("Reshape")
def reshape(d: Draw) -> None:
    old = d.tensor("tensor").shape
    cut = d.between(0, len(old))
    head, tail = old[:cut], old[cut:]
    ways = [old, (math.prod(old),), (*head, 1, *tail), (math.prod(head), *tail), old[::-1]]
    ways += [(*head, math.prod(tail)), tuple(size for size in old if size != 1)]
    if d.goal.shape is not None and math.prod(d.goal.shape) == math.prod(old):
        ways += [d.goal.shape] * 4
    new = d.pick(*ways)
    d.put("shape", _replaced(new, d.axis(len(new)), -1) if new and d.chance(0.25) else new)


@samples("ExpandDims")
def expand_dims(d: Draw) -> None:
    axis = d.axis(d.tensor("input").ndim + 1)
    d.put("dim", [axis] if d.chance(0.15) else axis)


@samples("Squeeze")
def squeeze(d: Draw) -> None:
    shape = d.tensor("input", [d.pick(size, 1) for size in d.shape()]).shape
    ones = [axis - len(shape) * d.chance(0.3) for axis, size in enumerate(shape) if size == 1]
    d.attr("squeeze_dims", [axis for axis in ones if d.chance(0.6)])


@samples("Transpose", "ConjugateTranspose")
def transpose(d: Draw) -> None:
    axes = list(range(d.tensor("x").ndim))
    swapped = [*axes[:-2], *axes[-2:][::-1]]
    rotations = [*axes[:1], *axes[2:], *axes[1:2]], [*axes[:1], *axes[1:][-1:], *axes[1:-1]]
    d.put("perm", d.pick(swapped, swapped, axes, d.shuffled(axes), d.shuffled(axes), *rotations))


@samples("InvertPermutation")
def invert_permutation(d: Draw) -> None:
    d.put("x", d.shuffled(range(d.size())), constant=0.3)


@samples("BroadcastTo")
def broadcast_to(d: Draw) -> None:
    target = d.shape()
    shape = d.tensor("input", d.broadcastable(target, grow=False)).shape
    if not d.is_free("input") and d.goal.shape is None:
        target = (*[d.size()] * d.chance(0.5), *(d.size() if n == 1 else n for n in shape))
    d.put("shape", target)


@samples("BroadcastArgs", "BroadcastGradientArgs")
def broadcast_args(d: Draw) -> None:
    first = d.put("s0", d.shape(), constant=0.5)
    d.put("s1", d.broadcastable(tuple(first.tolist())), constant=0.5)


@samples("Tile")
def tile(d: Draw) -> None:
    shape, way = d.tensor("input").shape, d.pick("any", "any", "none", "broadcast")
    fixed = [way == "none" or (way == "broadcast" and size != 1) for size in shape]
    d.put("multiples", [1 if stays else d.pick(2, 1, 3, 1, 2, 0) for stays in fixed])


@samples("Pack")
def pack(d: Draw) -> None:
    wanted = d.goal.value
    if wanted is not None and wanted.ndim == 1 and d.count("values", len(wanted)) == len(wanted):
        for element in wanted:
            d.put("values", element, constant=0.6)
        return
    first = d.tensor("values", d.shape(0, 3))
    for _ in range(d.count("values") - 1):
        d.tensor("values", first.shape)
    d.attr("axis", d.axis(first.ndim + 1))


@samples("Unpack")
def unpack(d: Draw) -> None:
    shape = d.shape(1)
    axis = d.attr("axis", d.axis(len(shape)))
    value = d.tensor("value", _replaced(shape, axis, d.attrs.get("num", shape[axis])))
    d.attr("num", value.shape[axis])


@samples("ConcatV2", "Concat")
def concat(d: Draw) -> None:
    wanted, columns = d.shape(1, 4), d.chance(0.4)
    shape = d.tensor("values", (*wanted[:-1], 1) if columns else wanted).shape
    along = len(shape) - 1 if columns else d.axis(len(shape))
    axis = int(d.put("axis" if d.name == "ConcatV2" else "concat_dim", along))
    ragged = d.chance(0.6) and not columns
    for _ in range(d.count("values") - 1):
        d.tensor("values", _replaced(shape, axis, d.between(0, 3)) if ragged else shape)


@samples("ParallelConcat")
def concat_rows(d: Draw) -> None:
    row, count = tuple(d.size() for _ in range(d.between(0, 2))), d.count("values")
    d.attr("shape", (count, *row))
    for _ in range(count):
        d.tensor("values", (1, *row))


@samples("ConcatOffset")
def concat_offset(d: Draw) -> None:
    shape = d.shape(1)
    axis = int(d.put("concat_dim", d.axis(len(shape))))
    for _ in range(d.count("shape")):
        d.put("shape", _replaced(shape, axis, d.size()), constant=0.6)


@samples("Split")
def split(d: Draw) -> None:
    shape, count = d.shape(1, 4), d.attr("num_split", d.pick(2, 1, 3))
    axis = int(d.put("split_dim", d.axis(len(shape))))
    d.tensor("value", _replaced(shape, axis, count * d.or_long(d.between(1, 2))))


@samples("SplitV")
def split_unevenly(d: Draw) -> None:
    shape, count = d.tensor("value", d.shape(1, 4)).shape, d.attr("num_split", d.pick(2, 1, 3))
    left = shape[int(d.put("split_dim", d.axis(len(shape))))]
    sizes: list[int] = []
    for _ in range(count - 1):
        sizes.append(d.between(0, left - sum(sizes)))
    sizes.append(left - sum(sizes))
    d.put("size_splits", _replaced(tuple(sizes), d.axis(count), -1) if d.chance(0.3) else sizes)


@samples("ReverseV2")
def reverse(d: Draw) -> None:
    rank = d.tensor("tensor").ndim
    d.put("axis", [axis - rank * d.chance(0.3) for axis in range(rank) if d.chance(0.5)])


@samples("Reverse")
def reverse_by_mask(d: Draw) -> None:
    d.put("dims", [d.chance(0.5) for _ in d.tensor("tensor").shape])


@samples("ReverseSequence")
def reverse_sequence(d: Draw) -> None:
    shape = d.tensor("input", d.shape(2)).shape
    batch, sequence, *_ = d.shuffled(range(len(shape)))
    batch, sequence = d.attr("batch_dim", batch), d.attr("seq_dim", sequence)
    d.indices("seq_lengths", [shape[batch]], shape[sequence] + 1)


@samples("Roll")
def roll(d: Draw) -> None:
    rank = d.tensor("input", d.shape(1)).ndim
    axes = [d.axis(rank) for _ in range(d.between(1, 3))]
    shifts = [d.between(-5, 5) for _ in axes]
    lone = d.chance(0.3)
    d.put("axis", axes[0] if lone else axes)
    d.put("shift", shifts[0] if lone else shifts)


@samples("OneHot")
def one_hot(d: Draw) -> None:
    depth = int(d.put("depth", d.size()))
    d.attr("axis", d.between(-1, d.tensor("indices", index_shape(d), (-1, depth)).ndim))
    d.tensor("on_value", ())
    d.tensor("off_value", ())


samples("ShapeN")(unrelated)
