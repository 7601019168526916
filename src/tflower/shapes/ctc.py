"""Shapes of the ops of connectionist temporal classification."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, Dims
from tflower.shapes.checks import expect, expect_rank, expect_shape, expect_that, merge_dims
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def _logits(inputs: Operand, lengths: Operand) -> Dims:
    steps, batch, classes = expect_rank(inputs, 3)
    expect_that(inputs, (steps > 0) & (classes > 0), "have some steps and some classes")
    return steps, merge_dims(batch, *expect_rank(lengths, 1)), classes


@shape_rule("CTCGreedyDecoder")
def greedy_decoder(inputs: Operand, lengths: Operand, *, blank_index: int) -> list[Result]:
    _, batch, classes = _logits(inputs, lengths)
    expect((blank_index < classes) & (-blank_index <= classes), "blank_index names no class")
    return [(UNKNOWN, 2), (UNKNOWN,), (2,), (batch, 1)]


@shape_rule("CTCLoss")
def loss(inputs: Operand, indices: Operand, values: Operand, lengths: Operand) -> list[Result]:
    shape = _logits(inputs, lengths)
    expect_that(inputs, shape[1] > 0, "have some rows")
    expect_shape(indices, [*expect_rank(values, 1), 2])
    return [shape[1:2], shape]
