"""The gradient of an LSTM over a sequence."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient, refuse
from tflower.rewrite.tensors import zeros_like
from tflower.rewrite.values import Val


@gradient(tf.BlockLSTM, tf.BlockLSTMV2, estimate=True)
def block_lstm(
    dy: list[Val | None],
    result: list[Val],
    seq_len_max: Val,
    x: Val,
    cs_prev: Val,
    h_prev: Val,
    w: Val,
    wci: Val,
    wcf: Val,
    wco: Val,
    b: Val,
    op_name: str,
    use_peephole: bool,
) -> Gradients:
    """As TensorFlow's, it passes through `cell_clip` as if nothing were clipped."""
    d_i, d_cs, *d_gates, d_h = dy
    if any(d is not None for d in (d_i, *d_gates)):
        refuse("only its results cs and h have a gradient; use StopGradient on the gates")
    upstream = [zeros_like(result[1]) if d is None else d for d in (d_cs, d_h)]
    backward = tf.BlockLSTMGradV2 if op_name.endswith("V2") else tf.BlockLSTMGrad
    inputs = [seq_len_max, x, cs_prev, h_prev, w, wci, wcf, wco, b, *result, *upstream]
    return tuple(backward(*inputs, use_peephole=use_peephole))
