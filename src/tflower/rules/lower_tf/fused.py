"""Ops that stand for several others."""

from __future__ import annotations

from tflower.dialect.opdefs import find_opdef
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.guards import require
from tflower.rewrite.values import Val


@decomposition(tf._UnaryOpsComposition, exact=False)
def lower_composition(x: Val, op_names: tuple[str, ...]) -> Val:
    for name in op_names:
        definition = find_opdef(name)
        require(definition and len(definition.inputs) == 1, f"'{name}' is not a unary op")
        x = getattr(tf, name)(x)
    return x
