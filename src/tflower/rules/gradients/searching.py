"""Gradients of ops that pick elements by their values."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import gradient
from tflower.rewrite.tensors import cast, rank_of
from tflower.rewrite.values import Val
from tflower.rules.gradients.gathering import gather_v2


@gradient(tf.TopKV2)
def top_k(dy: list[Val], y: list[Val], input: Val) -> Val:
    last = rank_of(input) - 1
    return gather_v2(dy[0], input, cast(y[1], "i32"), constant(last), last)
