"""Operands of the ops that make tensors or rearrange their elements."""

from __future__ import annotations

import math

from tflower.check.rules.instances import Dims, Draw
from tflower.check.samples.operands.table import operands
from tflower.dialect.types import NUMBERS


def _replaced(shape: Dims, axis: int, size: int) -> list[int]:
    changed = list(shape)
    changed[axis] = size
    return changed


@operands("Shape")
def shape_of(d: Draw) -> None:
    wanted = d.goal.value
    d.tensor("input", abs(wanted).tolist() if wanted is not None and wanted.ndim == 1 else None)


@operands("Fill")
def fill(d: Draw) -> None:
    d.put("dims", d.shape())
    d.tensor("value", ())


@operands("Empty")
def empty(d: Draw) -> None:
    d.put("shape", d.shape())
    d.attr("init", True)


@operands("Range")
def range_of(d: Draw) -> None:
    start, step = d.pick(0, 0, 1, -2, 5), d.pick(1, 1, 2, -1, 3)
    d.put("start", start, constant=0.7)
    d.put("limit", start + d.between(0, 6) * (1 if step > 0 else -1), constant=0.7)
    d.put("delta", step)


@operands("LinSpace")
def lin_space(d: Draw) -> None:
    d.tensor("start", ())
    d.tensor("stop", ())
    d.put("num", d.size())


@operands("Reshape")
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


@operands("ExpandDims")
def expand_dims(d: Draw) -> None:
    axis = d.axis(d.tensor("input").ndim + 1)
    d.put("dim", [axis] if d.chance(0.15) else axis)


@operands("Squeeze")
def squeeze(d: Draw) -> None:
    shape = d.tensor("input", [d.pick(size, 1) for size in d.shape()]).shape
    ones = [axis - len(shape) * d.chance(0.3) for axis, size in enumerate(shape) if size == 1]
    d.attr("squeeze_dims", [axis for axis in ones if d.chance(0.6)])


@operands("Transpose", "ConjugateTranspose")
def transpose(d: Draw) -> None:
    axes = list(range(d.tensor("x").ndim))
    swapped = [*axes[:-2], *axes[-2:][::-1]]
    rotations = [*axes[:1], *axes[2:], *axes[1:2]], [*axes[:1], *axes[1:][-1:], *axes[1:-1]]
    d.put("perm", d.pick(swapped, swapped, axes, d.shuffled(axes), d.shuffled(axes), *rotations))


@operands("InvertPermutation")
def invert_permutation(d: Draw) -> None:
    d.put("x", d.shuffled(range(d.size())), constant=0.3)


@operands("BroadcastTo")
def broadcast_to(d: Draw) -> None:
    target = d.shape()
    shape = d.tensor("input", d.broadcastable(target, grow=False)).shape
    if not d.is_free("input") and d.goal.shape is None:
        target = (*[d.size()] * d.chance(0.5), *(d.size() if n == 1 else n for n in shape))
    d.put("shape", target)


@operands("BroadcastArgs", "BroadcastGradientArgs")
def broadcast_args(d: Draw) -> None:
    first = d.put("s0", d.shape(), constant=0.5)
    d.put("s1", d.broadcastable(tuple(first.tolist())), constant=0.5)


@operands("Tile")
def tile(d: Draw) -> None:
    shape, way = d.tensor("input").shape, d.pick("any", "any", "none", "broadcast")
    fixed = [way == "none" or (way == "broadcast" and size != 1) for size in shape]
    d.put("multiples", [1 if stays else d.pick(2, 1, 3, 1, 2, 0) for stays in fixed])


@operands("Pack")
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


@operands("Unpack")
def unpack(d: Draw) -> None:
    shape = d.shape(1)
    axis = d.attr("axis", d.axis(len(shape)))
    value = d.tensor("value", _replaced(shape, axis, d.attrs.get("num", shape[axis])))
    d.attr("num", value.shape[axis])


@operands("ConcatV2", "Concat")
def concat(d: Draw) -> None:
    wanted, columns = d.shape(1, 4), d.chance(0.4)
    shape = d.tensor("values", (*wanted[:-1], 1) if columns else wanted).shape
    along = len(shape) - 1 if columns else d.axis(len(shape))
    axis = int(d.put("axis" if d.name == "ConcatV2" else "concat_dim", along))
    ragged = d.chance(0.6) and not columns
    for _ in range(d.count("values") - 1):
        d.tensor("values", _replaced(shape, axis, d.between(0, 3)) if ragged else shape)


@operands("ConcatOffset")
def concat_offset(d: Draw) -> None:
    shape = d.shape(1)
    axis = int(d.put("concat_dim", d.axis(len(shape))))
    for _ in range(d.count("shape")):
        d.put("shape", _replaced(shape, axis, d.size()), constant=0.6)


@operands("Split")
def split(d: Draw) -> None:
    shape, count = d.shape(1, 4), d.attr("num_split", d.pick(2, 1, 3))
    axis = int(d.put("split_dim", d.axis(len(shape))))
    d.tensor("value", _replaced(shape, axis, count * d.or_long(d.between(1, 2))))


@operands("SplitV")
def split_unevenly(d: Draw) -> None:
    shape, count = d.tensor("value", d.shape(1, 4)).shape, d.attr("num_split", d.pick(2, 1, 3))
    left = shape[int(d.put("split_dim", d.axis(len(shape))))]
    sizes: list[int] = []
    for _ in range(count - 1):
        sizes.append(d.between(0, left - sum(sizes)))
    sizes.append(left - sum(sizes))
    d.put("size_splits", _replaced(tuple(sizes), d.axis(count), -1) if d.chance(0.3) else sizes)


@operands("Pad", "PadV2", "MirrorPad", "MirrorPadGrad")
def pad(d: Draw) -> None:
    if d.name == "MirrorPadGrad":
        d.only(NUMBERS)
    shape = d.tensor("input", d.shape(1, 4)).shape
    most = [d.pick(2, 2, 2, 0)] * len(shape)
    if "Mirror" in d.name:
        room = [size // 3 if d.name.endswith("Grad") else size for size in shape]
        most = [max(size - (d.attr("mode") == "REFLECT"), 0) for size in room]
    elif len(shape) == 4 and d.chance(0.5):  # as in front of a convolution
        most = [0, 2, 2, 0]
    d.put("paddings", [[d.between(0, limit), d.between(0, limit)] for limit in most])
    if d.name == "PadV2":
        d.tensor("constant_values", ())


@operands("ReverseV2")
def reverse(d: Draw) -> None:
    rank = d.tensor("tensor").ndim
    d.put("axis", [axis - rank * d.chance(0.3) for axis in range(rank) if d.chance(0.5)])


@operands("Reverse")
def reverse_by_mask(d: Draw) -> None:
    d.put("dims", [d.chance(0.5) for _ in d.tensor("tensor").shape])


@operands("ReverseSequence")
def reverse_sequence(d: Draw) -> None:
    shape = d.tensor("input", d.shape(2)).shape
    batch, sequence, *_ = d.shuffled(range(len(shape)))
    batch, sequence = d.attr("batch_dim", batch), d.attr("seq_dim", sequence)
    d.indices("seq_lengths", [shape[batch]], shape[sequence] + 1)


@operands("Roll")
def roll(d: Draw) -> None:
    rank = d.tensor("input", d.shape(1)).ndim
    axes = [d.axis(rank) for _ in range(d.between(1, 3))]
    shifts = [d.between(-5, 5) for _ in axes]
    lone = d.chance(0.3)
    d.put("axis", axes[0] if lone else axes)
    d.put("shift", shifts[0] if lone else shifts)


@operands("SpaceToDepth", "DepthToSpace")
def depth_and_space(d: Draw) -> None:
    block = d.attr("block_size", d.pick(2, 3))
    grown = (block, block, 1) if d.name == "SpaceToDepth" else (1, 1, block * block)
    height, width, depth = (factor * d.between(1, 2) for factor in grown)
    last = d.attr("data_format") == "NHWC"
    d.tensor("input", (d.size(), *((height, width, depth) if last else (depth, height, width))))


@operands("SpaceToBatchND", "BatchToSpaceND", "SpaceToBatch", "BatchToSpace")
def batch_and_space(d: Draw) -> None:
    if d.name.endswith("ND"):
        blocks = d.put("block_shape", [d.pick(2, 1, 3) for _ in range(d.between(1, 2))]).tolist()
        rest = [d.size()] * d.between(0, 1)
    else:
        blocks, rest = [d.attr("block_size", d.pick(2, 3))] * 2, [d.size()]
    edges = [[d.between(0, block // 2), d.between(0, (block - 1) // 2 + 1)] for block in blocks]
    if d.name.startswith("Space"):
        sizes = [2 * block - sum(edge) for block, edge in zip(blocks, edges, strict=True)]
        d.tensor("input", (d.between(1, 2), *sizes, *rest))
        d.put("paddings", edges)
    else:
        sizes = [d.between(1, 3) for _ in blocks]
        d.tensor("input", (math.prod(blocks) * d.between(1, 2), *sizes, *rest))
        d.put("crops", edges)
