"""Tests a lowering: what XLA makes of it must agree with the kernel of the op."""

from __future__ import annotations

from functools import partial

from xdsl.ir import Operation

from tflower.check.numerics.versions import Version
from tflower.check.rules.instance_rounding import InstanceComparison
from tflower.check.rules.instances import draw_instance, lone_op
from tflower.check.rules.programs import Program, program_of
from tflower.check.rules.rewrites import OnlyAt, has_telling_result, run_op
from tflower.check.rules.search import Kind, Trial, describe, search
from tflower.check.rules.unrolling import unrolled
from tflower.check.rules.verdicts import Effort, Subject, Verdict
from tflower.check.samples.choices import Choices, Unfit
from tflower.check.samples.numbers import ORDINARY
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.engines.errors import CannotRunError
from tflower.passes.stablehlo.conversion import convert_module
from tflower.passes.stablehlo.tables import LOWERINGS
from tflower.rewrite.listeners import listening
from tflower.rewrite.rules import Rule

_COST_OF_COMPILING = 8
"""A lowering is given this many times fewer instances than a rule."""


def subjects() -> list[Subject]:
    return [Subject(rule.name, partial(check_lowering, rule)) for rule in LOWERINGS]


def check_lowering(rule: Rule, effort: Effort) -> Verdict:
    def try_instance(choices: Choices) -> Trial:
        root = unrolled(lone_op(rule.root), choices)
        instance = draw_instance(root, choices, partial(run_op, engine=effort.engine), ORDINARY)
        return _judge(rule, program_of(instance), effort.engine)

    fewer = max(effort.instances // _COST_OF_COMPILING, 1)
    return search(rule.name, try_instance, effort._replace(instances=fewer))


class _Watching(OnlyAt):
    """Notes whether one rule applies to one op, and lets every rule go on from there."""

    def __init__(self, rule: Rule, root: Operation) -> None:
        super().__init__(root)
        self._watched = rule, root

    def allows(self, rule: Rule, op: Operation) -> bool:
        return True

    def applying(self, rule: Rule, op: Operation) -> None:
        self.applied |= (rule, op) == self._watched


def _judge(rule: Rule, program: Program, engine: str) -> Trial:
    before, inputs = ir.clone(program.module, {}), program.inputs
    listener = _Watching(rule, program.root)
    counterexample = partial(describe, program._replace(module=before))
    old, new = Version(before, inputs, engine=engine), Version(program.module, inputs, engine="xla")
    try:
        expected = old.outputs
    except TflowerError as error:
        raise Unfit(error.diagnostics[0].message) from None
    try:
        with listening(listener):
            convert_module(program.module)
    except TflowerError as error:
        return Trial(Kind.DECLINED, error.diagnostics[0].message)
    if not listener.applied:
        return Trial(Kind.DECLINED, listener.obstacle)
    try:
        difference = InstanceComparison(old, new, rule.tolerance).first_difference()
    except CannotRunError as error:
        return Trial(Kind.UNRUNNABLE, error.diagnostics[0].message)
    except TflowerError as error:
        return Trial(Kind.DIFFERED, error.diagnostics[0].message, counterexample)
    if difference is not None:
        return Trial(Kind.DIFFERED, str(difference), counterexample)
    if not has_telling_result(expected, exact=False):
        return Trial(Kind.EMPTY, "all of its results were empty, NaN or infinite")
    return Trial(Kind.AGREED)
