"""Gradients of padding, and of moves between space, batch and depth."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import full_like, known, shape_of
from tflower.rewrite.values import Val
from tflower.rules.gradients.reductions import sum_all


@gradient(tf.Pad)
def pad(dy: Val, input: Val, paddings: Val) -> Val:
    if paddings.ints is None or None in paddings.ints:
        begin = tf.GatherV2(paddings, 0, 1)
    else:
        begin = constant(known(paddings, "paddings")[::2], paddings.dtype)
    return tf.Slice(dy, begin, shape_of(input, paddings.dtype))


@gradient(tf.PadV2)
def pad_v2(dy: Val, input: Val, paddings: Val) -> Gradients:
    is_border = tf.PadV2(full_like(input, False, "i1"), paddings, True)
    return pad(dy, input, paddings), sum_all(tf.SelectV2(is_border, dy, 0))


@gradient(tf.MirrorPad)
def mirror_pad(dy: Val, paddings: Val, mode: str) -> Val:
    return tf.MirrorPadGrad(dy, paddings, mode=mode)


@gradient(tf.MirrorPadGrad)
def mirror_pad_grad(dy: Val, paddings: Val, mode: str) -> Val:
    return tf.MirrorPad(dy, paddings, mode=mode)


@gradient(tf.SpaceToBatch)
def space_to_batch(dy: Val, paddings: Val, block_size: int) -> Val:
    return tf.BatchToSpace(dy, paddings, block_size=block_size)


@gradient(tf.BatchToSpace)
def batch_to_space(dy: Val, crops: Val, block_size: int) -> Val:
    return tf.SpaceToBatch(dy, crops, block_size=block_size)


@gradient(tf.SpaceToBatchND)
def space_to_batch_nd(dy: Val, block_shape: Val, paddings: Val) -> Val:
    return tf.BatchToSpaceND(dy, block_shape, paddings)


@gradient(tf.BatchToSpaceND)
def batch_to_space_nd(dy: Val, block_shape: Val, crops: Val) -> Val:
    return tf.SpaceToBatchND(dy, block_shape, crops)


@gradient(tf.SpaceToDepth)
def space_to_depth(dy: Val, attrs: dict[str, Any]) -> Val:
    return tf.DepthToSpace(dy, **attrs)


@gradient(tf.DepthToSpace)
def depth_to_space(dy: Val, attrs: dict[str, Any]) -> Val:
    return tf.SpaceToDepth(dy, **attrs)
