"""The rules that lead to the primitives, the lowerings of those, and the padded forms."""

from __future__ import annotations

from tflower.dialect.calls import XLA_CALL
from tflower.dialect.plugins import load_plugins
from tflower.rewrite import stablehlo
from tflower.rewrite.conversion import Target
from tflower.rewrite.rules import RuleSet, RuleTable
from tflower.rules.catalog import added_rules
from tflower.rules.stablehlo.building import Lowering, chlo

_PRIMITIVES, _STABLEHLO = "tflower.rules.primitives", "tflower.rules.stablehlo"
PRIMITIVE_RULES, LOWERINGS = RuleTable(_PRIMITIVES), RuleTable(_STABLEHLO)
PADDED_FORMS = RuleTable("tflower.rules.padded")
"""Some are by trait and not in a family's file, so they are looked up in `by_root`."""

STRUCTURAL_OPS = frozenset(
    {"tf.Const", "arith.constant", "tensor.cast", XLA_CALL}
    | {"tf.WhileRegion", "tf.IfRegion", "tf.CaseRegion", "tf.Yield"}
)
"""These are converted in place, after the rules."""

TARGET = Target([stablehlo, chlo])


def users_lowerings() -> RuleSet:
    load_plugins()
    return RuleSet(rule for rule in added_rules() if isinstance(rule, Lowering))


def rules_to_primitives() -> RuleSet:
    return RuleTable(_PRIMITIVES, ahead=users_lowerings())


def rules_to_stablehlo() -> RuleSet:
    return RuleTable(_PRIMITIVES, _STABLEHLO, ahead=users_lowerings())


def has_lowering(op_name: str) -> bool:
    """Whether an op, by its full name, can be lowered in some form."""
    return op_name in STRUCTURAL_OPS or bool(rules_to_stablehlo().for_op(op_name))
