"""Kernels of the fused LSTM and GRU cells, and of an LSTM over a whole sequence."""

from __future__ import annotations

import numpy as np

from tflower.kernels.checks import as_int, check, check_rank, check_shape
from tflower.kernels.elementwise import sigmoid
from tflower.kernels.precision import widen, widened
from tflower.kernels.table import Attrs, kernel
from tflower.kernels.tensors import Array


def _gate_order(op_name: str) -> str:
    return "ifco" if op_name.endswith("V2") else "icfo"


def _check_lstm(x: Array, cs_prev: Array, h_prev: Array, w: Array, *vectors: Array) -> None:
    """`x` ends with the batch and the features, and `vectors` are the peepholes and the bias."""
    check_rank(cs_prev, 2, "cs_prev")
    (batch, features), cells = x.shape[-2:], cs_prev.shape[1]
    check_shape(cs_prev, (batch, cells), "cs_prev")
    check_shape(h_prev, (batch, cells), "h_prev")
    check_shape(w, (features + cells, 4 * cells), "w")
    for peephole in vectors[:3]:
        check_shape(peephole, (cells,), "each peephole")
    check_shape(vectors[3], (4 * cells,), "b")


def _step_count(seq_len_max: Array, x: Array) -> int:
    check_rank(x, 3, "x")
    count = as_int(seq_len_max, "seq_len_max")
    check(0 <= count <= len(x), f"seq_len_max must be in [0, {len(x)}]")
    return count


@kernel("LSTMBlockCell")
@widened
def lstm_cell(*operands: Array, op_name: str, attrs: Attrs) -> tuple[Array, ...]:
    x, cs_prev, h_prev, w, wci, wcf, wco, b = operands
    check_rank(x, 2, "x")
    _check_lstm(*operands)
    sums = np.split(np.hstack([x, h_prev]) @ w + b, 4, 1)
    gates = dict(zip(_gate_order(op_name), sums, strict=True))
    if attrs["use_peephole"]:
        gates["i"] += cs_prev * wci
        gates["f"] += cs_prev * wcf
    i, ci = sigmoid(gates["i"]), np.tanh(gates["c"])
    f = sigmoid(gates["f"] + attrs.get("forget_bias", 0))
    cs = ci * i + cs_prev * f
    if attrs["cell_clip"] > 0:
        cs = np.clip(cs, -attrs["cell_clip"], attrs["cell_clip"])
    o = sigmoid(gates["o"] + cs * wco if attrs["use_peephole"] else gates["o"])
    return i, cs, f, o, ci, np.tanh(cs), np.tanh(cs) * o


@kernel("BlockLSTM", "BlockLSTMV2")
def block_lstm(
    seq_len_max: Array, x: Array, cs: Array, h: Array, *weights: Array, op_name: str, attrs: Attrs
) -> tuple[Array, ...]:
    """Past `seq_len_max` all results are zero. TensorFlow sets only `cs` and `h` there."""
    count = _step_count(seq_len_max, x)
    _check_lstm(x, cs, h, *weights)
    results = np.zeros((7, len(x), *cs.shape), x.dtype)
    for t in range(count):
        results[:, t] = lstm_cell(x[t], cs, h, *weights, op_name=op_name, attrs=attrs)
        cs, h = results[1, t], results[6, t]
    return tuple(results)


@kernel("LSTMBlockCellGrad")
@widened
def lstm_cell_grad(*operands: Array, op_name: str, use_peephole: bool) -> tuple[Array, ...]:
    """It takes no account of `cell_clip`."""
    x, cs_prev, _, _, wci, wcf, wco, _, i, cs, f, o, ci, co, cs_grad, h_grad = operands
    check_rank(x, 2, "x")
    _check_lstm(*operands[:8])
    for forward in operands[8:]:
        check_shape(forward, cs_prev.shape, "each gate and gradient")
    d = {"o": o * (1 - o) * h_grad * co}
    d_cs = (1 - co**2) * h_grad * o + cs_grad
    if use_peephole:
        d_cs += d["o"] * wco
    d["c"] = (1 - ci**2) * d_cs * i
    d["f"] = f * (1 - f) * d_cs * cs_prev
    d["i"] = i * (1 - i) * d_cs * ci
    d_gates = np.hstack([d[gate] for gate in _gate_order(op_name)])
    if not use_peephole:
        return d_cs * f, d_gates, *np.zeros((3, *wci.shape))
    d_peepholes = (d["i"] * cs_prev).sum(0), (d["f"] * cs_prev).sum(0), (d["o"] * cs).sum(0)
    return d_cs * f + d["i"] * wci + d["f"] * wcf, d_gates, *d_peepholes


@kernel("BlockLSTMGrad", "BlockLSTMGradV2")
def block_lstm_grad(
    seq_len_max: Array, *operands: Array, op_name: str, use_peephole: bool
) -> tuple[Array, ...]:
    x, cs_first, h_first, w, wci, wcf, wco, b, *sequences = map(widen, operands)
    count = _step_count(seq_len_max, x)
    _check_lstm(x, cs_first, h_first, w, wci, wcf, wco, b)
    for sequence in sequences:
        check_shape(sequence, (len(x), *cs_first.shape), "each gate and gradient")
    *gates, h, cs_grad, h_grad = sequences
    dx, d_cs, d_h, dw, db = map(np.zeros_like, (x, cs_first, h_first, w, b))
    d_peepholes = np.zeros((3, *wci.shape), x.dtype)
    for t in reversed(range(count)):
        cs_prev, h_prev = (gates[1][t - 1], h[t - 1]) if t else (cs_first, h_first)
        forward = x[t], cs_prev, h_prev, w, wci, wcf, wco, b, *(gate[t] for gate in gates)
        d_cs, d_gates, *by_peephole = lstm_cell_grad(
            *forward, d_cs + cs_grad[t], d_h + h_grad[t], op_name=op_name, use_peephole=use_peephole
        )
        dx[t], d_h = np.split(d_gates @ w.T, [x.shape[2]], 1)
        dw += np.hstack([x[t], h_prev]).T @ d_gates
        db += d_gates.sum(0)
        d_peepholes += by_peephole
    return tuple(d.astype(operands[0].dtype) for d in (dx, d_cs, d_h, dw, *d_peepholes, db))


def _check_gru(x: Array, h_prev: Array, w_ru: Array, w_c: Array, b_ru: Array, b_c: Array) -> None:
    check(x.ndim == h_prev.ndim == 2, "x and h_prev must be matrices")
    (batch, features), cells = x.shape, h_prev.shape[1]
    check_shape(h_prev, (batch, cells), "h_prev")
    check_shape(w_ru, (features + cells, 2 * cells), "w_ru")
    check_shape(w_c, (features + cells, cells), "w_c")
    check_shape(b_ru, (2 * cells,), "b_ru")
    check_shape(b_c, (cells,), "b_c")


@kernel("GRUBlockCell")
def gru_cell(*operands: Array) -> tuple[Array, ...]:
    _check_gru(*operands)
    x, h_prev, w_ru, w_c, b_ru, b_c = operands
    r, u = np.split(sigmoid(np.hstack([x, h_prev]) @ w_ru + b_ru), 2, 1)
    c = np.tanh(np.hstack([x, h_prev * r]) @ w_c + b_c)
    return r, u, c, u * (h_prev - c) + c


@kernel("GRUBlockCellGrad")
def gru_cell_grad(*operands: Array) -> tuple[Array, ...]:
    _check_gru(*operands[:6])
    x, h_prev, w_ru, w_c, _, _, r, u, c, d_h = operands
    for forward in operands[6:]:
        check_shape(forward, h_prev.shape, "each gate and gradient")
    d_c = d_h * (1 - u) * (1 - c**2)
    dx_by_c, d_reset = np.split(d_c @ w_c.T, [x.shape[1]], 1)
    d_ru = np.hstack([d_reset * h_prev * r * (1 - r), d_h * (h_prev - c) * u * (1 - u)])
    dx_by_ru, d_h_prev = np.split(d_ru @ w_ru.T, [x.shape[1]], 1)
    return dx_by_ru + dx_by_c, d_h_prev + d_reset * r + d_h * u, d_c, d_ru
