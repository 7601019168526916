"""The fused LSTM and GRU ops. Over a sequence, only what needs the last step is in the loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tflower.dialect.dims import Dim
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import widened
from tflower.rewrite.tensors import (
    cast,
    concat,
    count_to,
    masked,
    part,
    reshape,
    row_at,
    sized_shape,
    with_row,
    zeros_like,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives


def _split(x: Val, axis: int, first: Dim) -> tuple[Val, Val]:
    return part(x, axis, 0, first), part(x, axis, first, sized_shape(x)[axis] - first)


def _in_order(gates: Sequence[Val], op_name: str) -> list[Val]:
    """The second versions have the forget gate in front of the cell's input."""
    i, c, f, o = gates
    return [i, f, c, o] if op_name.endswith("V2") else [i, c, f, o]


def _lstm_step(
    sums: Val, cs_prev: Val, peepholes: Sequence[Val], op_name: str, attrs: Mapping[str, Any]
) -> list[Val]:
    i, c, f, o = _in_order(tf.Split(1, sums, num_split=4), op_name)
    if attrs["use_peephole"]:
        i, f = i + cs_prev * peepholes[0], f + cs_prev * peepholes[1]
    i, f, ci = tf.Sigmoid(i), tf.Sigmoid(f + attrs.get("forget_bias", 0)), tf.Tanh(c)
    cs = ci * i + cs_prev * f
    if attrs["cell_clip"] > 0:
        cs = tf.ClipByValue(cs, -attrs["cell_clip"], attrs["cell_clip"])
    if attrs["use_peephole"]:
        o += cs * peepholes[2]
    o, co = tf.Sigmoid(o), tf.Tanh(cs)
    return [i, cs, f, o, ci, co, co * o]


@in_primitives(tf.LSTMBlockCell)
@widened
def lstm_cell(*operands: Val, op_name: str, attrs: Mapping[str, Any]) -> list[Val]:
    x, cs_prev, h_prev, w, *peepholes, b = operands
    sums = tf.MatMul(concat([x, h_prev], 1), w) + b
    return _lstm_step(sums, cs_prev, peepholes, op_name, attrs)


@in_primitives(tf.BlockLSTM, tf.BlockLSTMV2)
def block_lstm(seq_len_max: Val, /, *operands: Val, op_name: str, attrs: Mapping[str, Any]) -> Any:
    return _forward(*operands, count=cast(seq_len_max, "i32"), op_name=op_name, attrs=attrs)


@widened
def _forward(*operands: Val, count: Val, op_name: str, attrs: Mapping[str, Any]) -> list[Val]:
    x, cs_first, h_first, w, *peepholes, b = operands
    steps, _, features = sized_shape(x)
    w_x, w_h = _split(w, 0, features)
    from_x = tf.BatchMatMulV2(x, w_x) + b

    def step(t: Val, cs: Val, h: Val, *sequences: Val) -> list[Val]:
        rows = _lstm_step(row_at(from_x, t) + tf.MatMul(h, w_h), cs, peepholes, op_name, attrs)
        written = [with_row(whole, t, row) for whole, row in zip(sequences, rows, strict=True)]
        return [rows[1], rows[6], *written]

    blank = constant(0, x.dtype, [steps, *sized_shape(cs_first)])
    return for_loop(count, step, [cs_first, h_first, *[blank] * 7])[2:]


def _lstm_step_back(
    gates: Sequence[Val], cs_prev: Val, d_cs: Val, d_h: Val, peepholes: Sequence[Val]
) -> tuple[Val, list[Val]]:
    """The gradients of `cs_prev` and of the four sums. `peepholes` is empty if they are unused."""
    i, _, f, o, ci, co = gates
    d_o = tf.SigmoidGrad(o, d_h * co)
    d_cs += tf.TanhGrad(co, d_h * o)
    if peepholes:
        d_cs += d_o * peepholes[2]
    d_i, d_f = tf.SigmoidGrad(i, d_cs * ci), tf.SigmoidGrad(f, d_cs * cs_prev)
    d_cs_prev = d_cs * f
    if peepholes:
        d_cs_prev += d_i * peepholes[0] + d_f * peepholes[1]
    return d_cs_prev, [d_i, tf.TanhGrad(ci, d_cs * i), d_f, d_o]


def _peephole_gradients(d_sums: Sequence[Val], cs_prev: Val, cs: Val, is_used: bool) -> list[Val]:
    d_i, _, d_f, d_o = d_sums
    totals = [tf.Sum(terms, 0) for terms in (d_i * cs_prev, d_f * cs_prev, d_o * cs)]
    return totals if is_used else list(map(zeros_like, totals))


@in_primitives(tf.LSTMBlockCellGrad)
@widened
def lstm_cell_grad(*operands: Val, use_peephole: bool) -> list[Val]:
    cs_prev, peepholes = operands[1], operands[4:7] if use_peephole else ()
    *gates, d_cs, d_h = operands[8:]
    d_cs_prev, d_sums = _lstm_step_back(gates, cs_prev, d_cs, d_h, peepholes)
    d_peepholes = _peephole_gradients(d_sums, cs_prev, gates[1], use_peephole)
    return [d_cs_prev, concat(d_sums, 1), *d_peepholes]


@in_primitives(tf.BlockLSTMGrad, tf.BlockLSTMGradV2)
def block_lstm_grad(seq_len_max: Val, /, *operands: Val, op_name: str, use_peephole: bool) -> Any:
    count = cast(seq_len_max, "i32")
    return _backward(*operands, count=count, op_name=op_name, use_peephole=use_peephole)


@widened
def _backward(*operands: Val, count: Val, op_name: str, use_peephole: bool) -> list[Val]:
    x, cs_first, h_first, w = operands[:4]
    if sized_shape(x)[0] == 0:
        return list(map(zeros_like, operands[:8]))
    peepholes = operands[4:7] if use_peephole else ()
    *gates, h, cs_grad, h_grad = operands[8:]
    (steps, batch, features), cells = sized_shape(x), sized_shape(h)[2]
    w_x, w_h = _split(w, 0, features)

    def before(first: Val, sequence: Val) -> Val:
        return part(concat([tf.ExpandDims(first, 0), sequence], 0), 0, 0, steps)

    def flat(sequence: Val) -> Val:
        """What lies past the last step may be NaN."""
        kept = masked(count_to(steps) < count, sequence)
        return reshape(kept, [steps * batch, sized_shape(sequence)[2]])

    cs_prev = before(cs_first, gates[1])

    def step(done: Val, d_cs: Val, d_h: Val, d_all: Val) -> list[Val]:
        t = count - 1 - done
        d_cs, d_h = d_cs + row_at(cs_grad, t), d_h + row_at(h_grad, t)
        rows = [row_at(gate, t) for gate in gates]
        d_cs, d_sums = _lstm_step_back(rows, row_at(cs_prev, t), d_cs, d_h, peepholes)
        d_row = concat(_in_order(d_sums, op_name), 1)
        return [d_cs, tf.MatMul(d_row, w_h, transpose_b=True), with_row(d_all, t, d_row)]

    blank = constant(0, x.dtype, [steps, batch, 4 * cells])
    d_cs, d_h, d_all = for_loop(count, step, [zeros_like(cs_first), zeros_like(h_first), blank])
    d_flat = reshape(d_all, [steps * batch, 4 * cells])
    dw = tf.MatMul(flat(concat([x, before(h_first, h)], 2)), d_flat, transpose_a=True)
    d_sums = _in_order(tf.Split(1, d_flat, num_split=4), op_name)
    d_peepholes = _peephole_gradients(d_sums, flat(cs_prev), flat(gates[1]), use_peephole)
    dx = tf.BatchMatMulV2(d_all, w_x, adj_y=True)
    return [dx, d_cs, d_h, dw, *d_peepholes, tf.Sum(d_flat, 0)]


@in_primitives(tf.GRUBlockCell)
def gru_cell(x: Val, h_prev: Val, w_ru: Val, w_c: Val, b_ru: Val, b_c: Val) -> list[Val]:
    r, u = tf.Split(1, tf.Sigmoid(tf.MatMul(concat([x, h_prev], 1), w_ru) + b_ru), num_split=2)
    c = tf.Tanh(tf.MatMul(concat([x, h_prev * r], 1), w_c) + b_c)
    return [r, u, c, u * (h_prev - c) + c]


@in_primitives(tf.GRUBlockCellGrad)
def gru_cell_grad(
    x: Val, h_prev: Val, w_ru: Val, w_c: Val, r: Val, u: Val, c: Val, d_h: Val
) -> list[Val]:
    features = sized_shape(x)[1]
    d_c = tf.TanhGrad(c, d_h * (1 - u))
    dx_by_c, d_reset = _split(tf.MatMul(d_c, w_c, transpose_b=True), 1, features)
    d_ru = concat([tf.SigmoidGrad(r, d_reset * h_prev), tf.SigmoidGrad(u, d_h * (h_prev - c))], 1)
    dx_by_ru, d_h_prev = _split(tf.MatMul(d_ru, w_ru, transpose_b=True), 1, features)
    return [dx_by_ru + dx_by_c, d_h_prev + d_reset * r + d_h * u, d_c, d_ru]
