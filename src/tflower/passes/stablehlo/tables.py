"""The rules that lead to the primitives, and the lowerings of those."""

from __future__ import annotations

from tflower.dialect.calls import XLA_CALL
from tflower.dialect.families import load_families
from tflower.dialect.plugins import load_plugins
from tflower.rewrite import stablehlo
from tflower.rewrite.conversion import Target
from tflower.rewrite.rules import RuleSet
from tflower.rules.catalog import added_rules
from tflower.rules.stablehlo.building import Lowering, chlo

PRIMITIVE_RULES = RuleSet(*load_families("tflower.rules.primitives"))
LOWERINGS = RuleSet(*load_families("tflower.rules.stablehlo"))

STRUCTURAL_OPS = frozenset(
    {"tf.Const", "arith.constant", "tensor.cast", XLA_CALL}
    | {"tf.WhileRegion", "tf.IfRegion", "tf.CaseRegion", "tf.Yield"}
)
"""These are converted in place, after the rules."""

TARGET = Target([stablehlo, chlo])


def users_lowerings() -> RuleSet:
    load_plugins()
    return RuleSet(rule for rule in added_rules() if isinstance(rule, Lowering))


def has_lowering(op_name: str) -> bool:
    """Whether an op, by its full name, can be lowered in some form."""
    built_in = (PRIMITIVE_RULES.by_root, LOWERINGS.by_root, STRUCTURAL_OPS)
    return any(op_name in ops for ops in built_in) or op_name in users_lowerings().by_root
