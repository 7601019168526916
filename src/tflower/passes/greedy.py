"""Runs one table of rules as `tf-opt` runs its patterns: with folding, to a fixed point."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.rewrite.driver import Driver, Outcome
from tflower.rewrite.rules import RuleSet
from tflower.rules import folds

_TF1_BRANCHES = frozenset(
    {"tf_executor.Switch", "tf_executor._SwitchN", "tf_executor.Enter", "tf_executor.Merge"}
)


def has_tf1_control_flow(function: Operation) -> bool:
    """There an operand also says whether, and in which frame, an op runs, so none may be lost."""
    return any(op.name in _TF1_BRANCHES for op in ir.walk(function))


def rewrite_functions(
    roots: Iterable[Operation],
    rules: RuleSet,
    exact: bool,
    settings: Mapping[str, Any] | None = None,
) -> Outcome:
    allowed = RuleSet(rule for rule in RuleSet(rules, folds) if rule.exact or not exact)
    return Driver(allowed, settings=settings).run(roots)
