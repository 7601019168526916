"""Shapes of the fused LSTM and GRU ops."""

from __future__ import annotations

from collections.abc import Sequence

from tflower.dialect.dims import Dim, Dims
from tflower.shapes.checks import (
    expect,
    expect_at_least,
    expect_rank,
    expect_scalar,
    expect_shape,
    merge_dims,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def _state(batch: Dim, states: Sequence[Operand], vectors: Sequence[Operand]) -> Dims:
    """The batch and the number of cells. `vectors` have an element for each cell."""
    batches, widths = zip(*(expect_rank(x, 2) for x in states), strict=True)
    lengths = (expect_rank(x, 1)[0] for x in vectors)
    return merge_dims(batch, *batches), merge_dims(*widths, *lengths)


def _lstm_state(step: Dims, operands: Sequence[Operand]) -> Dims:
    """`step` is the shape of one step's input, and `operands` are those after it."""
    cs_prev, h_prev, w, *peepholes, b = operands[:7]
    batch, cells = _state(step[0], [cs_prev, h_prev], peepholes)
    expect_shape(w, [step[1] + cells, 4 * cells])
    expect_shape(b, [4 * cells])
    return batch, cells


@shape_rule("LSTMBlockCell")
def lstm_cell(x: Operand, *others: Operand) -> list[Result]:
    return [_lstm_state(expect_rank(x, 2), others)] * 7


@shape_rule("LSTMBlockCellGrad")
def lstm_cell_grad(x: Operand, *others: Operand) -> list[Result]:
    batch, cells = _lstm_state(expect_rank(x, 2), others)
    for forward in others[7:]:
        expect_shape(forward, [batch, cells])
    return [(batch, cells), (batch, 4 * cells), (cells,), (cells,), (cells,)]


def _sequence(seq_len_max: Operand, x: Operand, others: Sequence[Operand]) -> Dims:
    shape = expect_rank(x, 3)
    expect_scalar(seq_len_max)
    expect_at_least(seq_len_max, 0)
    expect(seq_len_max.scalar <= shape[0], "'seq_len_max' must not exceed the length of 'x'")
    return (shape[0], *_lstm_state(shape[1:], others))


@shape_rule("BlockLSTM", "BlockLSTMV2")
def block_lstm(seq_len_max: Operand, x: Operand, *others: Operand) -> list[Result]:
    return [_sequence(seq_len_max, x, others)] * 7


@shape_rule("BlockLSTMGrad", "BlockLSTMGradV2")
def block_lstm_grad(seq_len_max: Operand, x: Operand, *others: Operand) -> list[Result]:
    shape = _sequence(seq_len_max, x, others)
    for forward in others[7:]:
        expect_shape(forward, shape)
    return [operand.shape for operand in (x, *others[:7])]


def _gru_state(x: Operand, operands: Sequence[Operand]) -> Dims:
    h_prev, w_ru, w_c, b_ru, b_c, *forward = operands
    rows, features = expect_rank(x, 2)
    batch, cells = _state(rows, [h_prev, *forward], [b_c])
    expect_shape(w_ru, [features + cells, 2 * cells])
    expect_shape(w_c, [features + cells, cells])
    expect_shape(b_ru, [2 * cells])
    return batch, cells


@shape_rule("GRUBlockCell")
def gru_cell(x: Operand, *others: Operand) -> list[Result]:
    return [_gru_state(x, others)] * 4


@shape_rule("GRUBlockCellGrad")
def gru_cell_grad(x: Operand, *others: Operand) -> list[Result]:
    batch, cells = _gru_state(x, others)
    return [x.shape, (batch, cells), (batch, cells), (batch, 2 * cells)]
