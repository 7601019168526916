"""Runs one table of rules as `tf-opt` runs its patterns: with folding, to a fixed point."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.functions import functions
from tflower.rewrite.driver import Driver, Outcome
from tflower.rewrite.rules import RuleSet
from tflower.rules import folds


def rewrite_functions(
    module: ModuleOp, rules: RuleSet, exact: bool, settings: Mapping[str, Any] | None = None
) -> Outcome:
    allowed = RuleSet(rule for rule in RuleSet(rules, folds) if rule.exact or not exact)
    return Driver(allowed, settings=settings).run(functions(module))
