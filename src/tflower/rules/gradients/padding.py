"""Gradients of padding, and of moves between space, batch and depth."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import numbers
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import TfOp, full_like, shape_of, sum_all
from tflower.rewrite.values import Val


@gradient(tf.Pad)
def pad(dy: Val, input: Val, paddings: Val) -> Val:
    if (amounts := numbers(paddings.ints)) is None:
        begin = tf.GatherV2(paddings, 0, 1)
    else:
        begin = constant(amounts[::2], paddings.dtype)
    return tf.Slice(dy, begin, shape_of(input, paddings.dtype))


@gradient(tf.PadV2)
def pad_v2(dy: Val, input: Val, paddings: Val) -> Gradients:
    is_border = tf.PadV2(full_like(input, False, "i1"), paddings, True)
    return pad(dy, input, paddings), sum_all(tf.SelectV2(is_border, dy, 0))


_TRANSPOSES: dict[str, TfOp] = {
    "MirrorPad": tf.MirrorPadGrad,
    "MirrorPadGrad": tf.MirrorPad,
    "SpaceToBatch": tf.BatchToSpace,
    "BatchToSpace": tf.SpaceToBatch,
    "SpaceToBatchND": tf.BatchToSpaceND,
    "BatchToSpaceND": tf.SpaceToBatchND,
    "SpaceToDepth": tf.DepthToSpace,
    "DepthToSpace": tf.SpaceToDepth,
}


@gradient(*ops_named(_TRANSPOSES))
def transposed(
    dy: Val,
    op_name: str,
    attrs: dict[str, Any],
    block_shape: Val | None = None,
    paddings: Val | None = None,
    crops: Val | None = None,
) -> Val:
    """Each of these ops is linear, and its transpose takes the same settings."""
    settings = [x for x in (block_shape, paddings, crops) if x is not None]
    return _TRANSPOSES[op_name](dy, *settings, **attrs)
