"""What tflower can do with each op, as the registries have it."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from tflower.cli.rule_names import all_rules
from tflower.dialect.calls import FORMS
from tflower.dialect.traits import tf_names
from tflower.dialect.variables import VARIABLE_OPS
from tflower.kernels.table import KERNELS
from tflower.rewrite.composites import composites
from tflower.rewrite.gradients import added_gradients, builtin_gradients
from tflower.rewrite.pattern_rules import PatternRule
from tflower.rewrite.rules import Rule
from tflower.rules.padded.forms import PaddedForm
from tflower.rules.primitives.static import StaticRule
from tflower.shapes.table import SHAPES


class Support(NamedTuple):
    """Each field names what does the job, and is empty if nothing does."""

    kernel: list[str]
    shape_rule: list[str]
    decomposition: list[str]
    gradient: list[str]
    lowering: list[str]
    other_rules: list[str]


def _field_for(rule: Rule) -> str:
    if isinstance(rule, StaticRule):
        return "lowering"
    simplifies = rule.function.__module__.startswith("tflower.rules.canonical")
    is_other = simplifies or isinstance(rule, PatternRule | PaddedForm)
    return "other_rules" if is_other else "decomposition"


def support_table() -> dict[str, Support]:
    """By op name without `tf.`. Any name may be looked up."""
    table: dict[str, Support] = defaultdict(lambda: Support(*([] for _ in Support._fields)))
    for rule in all_rules():
        getattr(table[rule.root.name], _field_for(rule)).append(rule.name)
    structural = ["Const", *tf_names(FORMS)]
    for name in {*KERNELS.names(), *structural, *tf_names(VARIABLE_OPS)}:
        table[name].kernel.append("yes")
    for name in {*SHAPES.names(), *structural}:
        table[name].shape_rule.append("yes")
    for gradient in (*builtin_gradients(), *added_gradients()):
        name = gradient.name if gradient.function else "zero"
        table[gradient.definition.name].gradient[:] = [name]
    for composite in composites():
        for job in table[composite.definition.name][:-1]:
            job[:] = job or ["by its formula"]
    return table
