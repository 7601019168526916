"""The gradient of the loss of connectionist temporal classification."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.gradients import gradient, no_gradient, refuse
from tflower.rewrite.values import Val

no_gradient(tf.CTCGreedyDecoder)


@gradient(tf.CTCLoss)
def loss(dy: list[Val | None], result: list[Val]) -> Val | None:
    d_loss, d_gradient = dy
    if d_gradient is not None:
        refuse("it has no second derivative; use tf.nn.ctc_loss with dense labels")
    return None if d_loss is None else tf.ExpandDims(d_loss, -1) * result[1]
