"""Ops that are elementwise or forward their operand. They need no entry of their own."""

from __future__ import annotations

from tflower.dialect.traits import DIVISIONS, ELEMENTWISE, FORWARDING, Forwarding, tf_names
from tflower.dialect.types import INTEGERS
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import (
    broadcast,
)
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import (
    Padded,
    stretched,
)

_FORWARDING = {name for name, kind in FORWARDING.items() if kind is not Forwarding.CHECK}
_ELEMENTWISE = tf_names(ELEMENTWISE | _FORWARDING - {"tf.IdentityN", "tf.PlaceholderWithDefault"})


@padded_form(*ops_named(sorted(_ELEMENTWISE)))
def elementwise(*operands: Padded, site: PaddedOp) -> Val:
    dims, bounds = site.dims(), site.bounds()
    inputs = [stretched(x, dims, bounds) for x in operands]
    may_fail = operands[0].dtype in INTEGERS and site.op.name in (*DIVISIONS, "tf.Pow")
    if may_fail and (operands[1].padded_axes or inputs[1] is not operands[1].data):
        # By a 0 or a negative exponent in the padding.
        inputs[1] = Padded(broadcast(inputs[1], bounds), dims).filled(1)
    return site.again(*inputs)
