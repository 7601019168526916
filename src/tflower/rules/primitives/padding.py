"""Mirrored padding, and the ops that trade space for batch or depth."""

from __future__ import annotations

from tflower.dialect.dims import Dim, maximum
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    concat,
    known_dims,
    move_axis,
    pad_axis,
    part,
    reshape,
    sized_shape,
    transpose,
)
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import padding as lower_tf
from tflower.rules.primitives.static import in_primitives, reusing
from tflower.rules.primitives.windows import Pairs


def pairs_of(paddings: Val, what: str = "padding") -> Pairs:
    amounts = known_dims(paddings, what)
    require(all((amount >= 0) is not False for amount in amounts), f"its {what} is negative")
    return list(zip(amounts[::2], amounts[1::2], strict=True))


def _require_mirror(size: Dim, edge: int, before: Dim, after: Dim) -> None:
    fits = maximum(before, after) <= size - edge
    require(fits is not False, f"cannot mirror that much of {size}")


def _mirrored(x: Val, axis: int, start: Dim, size: Dim) -> Val:
    return tf.ReverseV2(part(x, axis, start, size), [axis])


@in_primitives(tf.MirrorPad)
def mirror_pad(x: Val, paddings: Val, /, mode: str) -> Val:
    edge = int(mode == "REFLECT")
    for axis, (before, after) in enumerate(pairs_of(paddings)):
        if (before, after) != (0, 0):
            size = sized_shape(x)[axis]
            _require_mirror(size, edge, before, after)
            ends = _mirrored(x, axis, edge, before), _mirrored(x, axis, size - edge - after, after)
            x = concat([ends[0], x, ends[1]], axis)
    return x


@in_primitives(tf.MirrorPadGrad)
def mirror_pad_grad(dy: Val, paddings: Val, /, mode: str) -> Val:
    edge = int(mode == "REFLECT")
    for axis, (before, after) in enumerate(pairs_of(paddings)):
        if (before, after) != (0, 0):
            size = sized_shape(dy)[axis] - before - after
            _require_mirror(size, edge, before, after)
            front = pad_axis(_mirrored(dy, axis, 0, before), axis, edge, size - edge - before)
            back = _mirrored(dy, axis, before + size, after)
            inner = part(dy, axis, before, size) + front
            dy = inner + pad_axis(back, axis, size - edge - after, edge)
    return dy


@in_primitives(tf.SpaceToBatch)
def space_to_batch_2d(input: Val, paddings: Val, block_size: int) -> Val:
    return tf.SpaceToBatchND(input, [block_size] * 2, paddings)


@in_primitives(tf.BatchToSpace)
def batch_to_space_2d(input: Val, crops: Val, block_size: int) -> Val:
    return tf.BatchToSpaceND(input, [block_size] * 2, crops)


@in_primitives(tf.SpaceToDepth, tf.DepthToSpace)
def trade_depth(
    input: Val, block_size: int, data_format: str, op_name: str, result_spec: Spec
) -> Val:
    require(data_format in ("NHWC", "NCHW"), f"the format {data_format} is only for GPUs")
    channels, block = data_format.index("C"), block_size
    x, shape = move_axis(input, channels, -1), list(sized_shape(result_spec))
    shape.append(shape.pop(channels))
    batch, height, width, depth = sized_shape(x)
    if op_name == "SpaceToDepth":
        blocks = reshape(x, [batch, height // block, block, width // block, block, depth])
    else:
        blocks = reshape(x, [batch, height, width, block, block, depth // block**2])
    return move_axis(reshape(transpose(blocks, [0, 1, 3, 2, 4, 5]), shape), -1, channels)


AS_IN_LOWER_TF = reusing(
    lower_tf.lower_pad, lower_tf.lower_space_to_batch, lower_tf.lower_batch_to_space
)
