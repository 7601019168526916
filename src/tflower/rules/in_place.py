"""The ops that overwrite rows of their operand, as scatters."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.values import Val

_SCATTERS = {
    "InplaceUpdate": tf.TensorScatterUpdate,
    "InplaceAdd": tf.TensorScatterAdd,
    "InplaceSub": tf.TensorScatterSub,
}


@decomposition(tf.InplaceUpdate, tf.InplaceAdd, tf.InplaceSub, exact=False)
def update_rows(x: Val, i: Val, v: Val, op_name: str) -> Val:
    """An index wraps around."""
    rows = tf.Maximum(tf.GatherV2(tf.Shape(x), 0, 0), 1)
    return _SCATTERS[op_name](x, tf.ExpandDims(i % rows, 1), v, bad_indices_policy="IGNORE")
