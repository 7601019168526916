"""Tests a lowering: what XLA makes of it must agree with the kernel of the op."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from tflower.analysis.shapes.open_sizes import open_functions
from tflower.check.drawing.choices import Choices, Unfit
from tflower.check.drawing.instances import draw_instance
from tflower.check.drawing.numbers import ORDINARY
from tflower.check.drawing.opening import with_open_sizes
from tflower.check.drawing.programs import program_of
from tflower.check.rules.rewrites import instance_of
from tflower.check.rules.search import Trial, search
from tflower.check.rules.single_ops import run_op
from tflower.check.rules.verdicts import Effort, Subject, Verdict
from tflower.check.rules.whole_passes import judge_pass
from tflower.passes.stablehlo.conversion import convert_module
from tflower.passes.stablehlo.tables import LOWERINGS
from tflower.rewrite.rules import Rule
from tflower.rules.primitives.static import StaticRule

_TRIES_WITH_OPEN_SIZES = 8
_COST_OF_OPEN_SIZES = 4
"""Such an instance is lowered all the way, with its sizes as ops, and refined for XLA."""


def subjects() -> list[Subject]:
    return [Subject(rule.name, partial(check_lowering, rule)) for rule in LOWERINGS]


def check_lowering(rule: Rule, effort: Effort, is_open: bool = False) -> Verdict:
    def try_instance(choices: Choices) -> Trial:
        run = partial(run_op, engine=effort.engine)
        instance = instance_of(
            rule, choices, lambda root: draw_instance(root, choices, run, ORDINARY)
        )
        program = program_of(instance)
        if is_open:
            program = with_open_sizes(program, choices)
            if not open_functions(program.module):
                raise Unfit("it has no open size")
        return judge_pass(rule, program, convert_module, effort.engine)

    return search(rule.name, try_instance, effort.with_compiling())


def with_open_sizes_too(subjects: Iterable[Subject], rules: Iterable[Rule]) -> list[Subject]:
    """A lowering may refuse open sizes, but where it takes them it has to be right."""
    lowerings = {rule.name: rule for rule in rules if isinstance(rule, StaticRule)}

    def check(subject: Subject, effort: Effort) -> Verdict:
        if (verdict := subject.check(effort)).status != "passed":
            return verdict
        brief = effort._replace(tries=_TRIES_WITH_OPEN_SIZES * effort.instances)
        brief = brief.divided_by(_COST_OF_OPEN_SIZES)
        opened = check_lowering(lowerings[subject.name], brief, is_open=True)
        if opened.status == "failed":
            return opened._replace(detail=f"with open sizes, {opened.detail}")
        return verdict

    return [s._replace(check=partial(check, s)) if s.name in lowerings else s for s in subjects]
