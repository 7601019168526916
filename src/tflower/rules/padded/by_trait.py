"""Ops that are elementwise or forward their operand. They need no entry of their own."""

from __future__ import annotations

from tflower.dialect.traits import DIVISIONS, ELEMENTWISE, FORWARDING, Forwarding, tf_names
from tflower.dialect.types import INTEGERS
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import broadcast
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, stretched
from tflower.shapes.axes import broadcast as broadcast_shapes

_FORWARDING = {name for name, kind in FORWARDING.items() if kind is not Forwarding.CHECK}
_ELEMENTWISE = tf_names(ELEMENTWISE | _FORWARDING - {"tf.IdentityN", "tf.PlaceholderWithDefault"})


@padded_form(*ops_named(sorted(_ELEMENTWISE)))
def elementwise(*operands: Padded, site: PaddedOp) -> Padded:
    dims = site.dims()
    if site.facts[0].dims is None:  # a comparison, whose type says that the shapes broadcast
        dims = broadcast_shapes(operands[0].dims, operands[-1].dims) or ()
    bounds = site.bounds(dims)
    inputs = [stretched(x, dims, bounds) for x in operands]
    may_fail = operands[0].dtype in INTEGERS and site.op.name in (*DIVISIONS, "tf.Pow")
    if may_fail and (operands[1].padded_axes or inputs[1] is not operands[1].data):
        # By a 0 or a negative exponent in the padding.
        inputs[1] = Padded(broadcast(inputs[1], bounds), dims).filled(1)
    return Padded(site.again(*inputs), dims)
