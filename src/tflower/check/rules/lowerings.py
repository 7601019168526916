"""Tests a lowering: what XLA makes of it must agree with the kernel of the op."""

from __future__ import annotations

from functools import partial

from tflower.check.drawing.choices import Choices
from tflower.check.drawing.instances import draw_instance, lone_op
from tflower.check.drawing.numbers import ORDINARY
from tflower.check.drawing.programs import program_of
from tflower.check.rules.rewrites import run_op
from tflower.check.rules.search import Trial, search
from tflower.check.rules.unrolling import unrolled
from tflower.check.rules.verdicts import Effort, Subject, Verdict
from tflower.check.rules.whole_passes import judge_pass
from tflower.passes.stablehlo.conversion import convert_module
from tflower.passes.stablehlo.tables import LOWERINGS
from tflower.rewrite.rules import Rule

_COST_OF_COMPILING = 8
"""A lowering is given this many times fewer instances than a rule."""


def subjects() -> list[Subject]:
    return [Subject(rule.name, partial(check_lowering, rule)) for rule in LOWERINGS]


def check_lowering(rule: Rule, effort: Effort) -> Verdict:
    def try_instance(choices: Choices) -> Trial:
        root = unrolled(lone_op(rule.root), choices)
        instance = draw_instance(root, choices, partial(run_op, engine=effort.engine), ORDINARY)
        return judge_pass(rule, program_of(instance), convert_module, effort.engine)

    fewer = max(effort.instances // _COST_OF_COMPILING, 1)
    return search(rule.name, try_instance, effort._replace(instances=fewer))
