"""Gradients of ops that pick elements by their values."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.gradients import gradient
from tflower.rewrite.tensors import cast, move_axis, rank_of
from tflower.rewrite.values import Val
from tflower.rules.gradients.gathering import gather_v2
from tflower.rules.gradients.reductions import extreme


@gradient(tf.TopKV2)
def top_k(dy: list[Val], y: list[Val], input: Val) -> Val:
    last = rank_of(input) - 1
    return gather_v2(dy[0], input, cast(y[1], "i32"), constant(last), last)


@gradient(tf.ApproxTopK)
def approximate_top_k(dy: list[Val], y: list[Val], input: Val, reduction_dimension: int) -> Val:
    d_values, order, rows = (move_axis(x, reduction_dimension, -1) for x in (dy[0], y[1], input))
    return move_axis(top_k([d_values], [rows, order], rows), -1, reduction_dimension)


@gradient(tf.NthElement)
def nth_element(dy: Val, y: Val, input: Val) -> Val:
    """Equal elements share the gradient."""
    return extreme(dy, y, input, constant(-1), False)
