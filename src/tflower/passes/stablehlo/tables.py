"""The rules that lead to the primitives, and the lowerings of those."""

from __future__ import annotations

import pkgutil
from importlib import import_module
from types import ModuleType

from tflower.rewrite.rules import RuleSet
from tflower.rules import primitives, stablehlo


def _rules_of(package: ModuleType) -> RuleSet:
    families = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return RuleSet(*(import_module(family.name) for family in families))


PRIMITIVE_RULES = _rules_of(primitives)
LOWERINGS = _rules_of(stablehlo)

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
