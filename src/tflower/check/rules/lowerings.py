"""Tests a lowering: what XLA makes of it must agree with the kernel of the op."""

from __future__ import annotations

from functools import partial

from tflower.check.drawing.choices import Choices
from tflower.check.drawing.instances import draw_instance
from tflower.check.drawing.numbers import ORDINARY
from tflower.check.drawing.programs import program_of
from tflower.check.rules.rewrites import instance_of, run_op
from tflower.check.rules.search import Trial, search
from tflower.check.rules.verdicts import Effort, Subject, Verdict
from tflower.check.rules.whole_passes import judge_pass
from tflower.passes.stablehlo.conversion import convert_module
from tflower.passes.stablehlo.tables import LOWERINGS
from tflower.rewrite.rules import Rule


def subjects() -> list[Subject]:
    return [Subject(rule.name, partial(check_lowering, rule)) for rule in LOWERINGS]


def check_lowering(rule: Rule, effort: Effort) -> Verdict:
    def try_instance(choices: Choices) -> Trial:
        run = partial(run_op, engine=effort.engine)
        instance = instance_of(
            rule, choices, lambda root: draw_instance(root, choices, run, ORDINARY)
        )
        return judge_pass(rule, program_of(instance), convert_module, effort.engine)

    return search(rule.name, try_instance, effort.with_compiling())
