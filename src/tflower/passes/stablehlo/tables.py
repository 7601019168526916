"""The rules that lead to the primitives, and the lowerings of those."""

from __future__ import annotations

from tflower.dialect.families import load_families
from tflower.rewrite.rules import RuleSet

PRIMITIVE_RULES = RuleSet(*load_families("tflower.rules.primitives"))
LOWERINGS = RuleSet(*load_families("tflower.rules.stablehlo"))

STRUCTURAL_OPS = frozenset(
    {"tf.Const", "arith.constant", "tensor.cast"}
    | {"tf.WhileRegion", "tf.IfRegion", "tf.CaseRegion", "tf.Yield"}
)
"""These are converted in place, after the rules."""


def has_lowering(op_name: str) -> bool:
    """Whether an op, by its full name, can be lowered in some form."""
    return any(
        op_name in ops for ops in (PRIMITIVE_RULES.by_root, LOWERINGS.by_root, STRUCTURAL_OPS)
    )


DROPPED = {
    **dict.fromkeys(("tf.Assert", "tf.CheckNumerics", "tf.CheckNumericsV2"), "stop a program"),
    **dict.fromkeys(("tf.Print", "tf.PrintV2"), "print"),
}
"""What each does that StableHLO cannot."""
