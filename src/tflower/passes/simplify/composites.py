"""Replaces composite ops by their bodies."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect.errors import diagnose, op_error, raise_if_any
from tflower.dialect.functions import functions
from tflower.passes.infra.base import Pass
from tflower.rewrite.composites import composites
from tflower.rewrite.diagnostics import blaming
from tflower.rewrite.driver import Driver
from tflower.rewrite.guards import Declined
from tflower.rewrite.rules import Rule, RuleSet
from tflower.rewrite.templates import Expander


class ExpandComposites(Pass):
    """Replace each op that was defined with @composite by its body."""

    name = "tf-expand-composites"

    def run(self, module: ModuleOp) -> None:
        if rules := RuleSet(composite.rule for composite in composites()):
            left = Driver(rules, simplify=False).run(functions(module)).declined
            raise_if_any(diagnose(op, f"cannot be expanded: {why}") for op, why in left.items())


def expand(op: Operation, rule: Rule, expander: Expander) -> tuple[list[SSAValue], list[Operation]]:
    """Put the formula of an op in front of it. Returns its results, and the new ops."""
    (match,) = rule.matches(op)
    with blaming(rule.function, diagnose(op, "was being expanded", "note")):
        identity = (rule, match.plain_values)
        template = expander.template(identity, match.build, match.inputs, op.result_types)
    if isinstance(template, Declined):
        raise op_error(op, f"cannot be expanded: {template}")
    return template.instantiate(match.inputs, op)
