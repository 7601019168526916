"""Tests a lowering: what XLA makes of it must agree with the kernel of the op."""

from __future__ import annotations

from functools import partial

from xdsl.ir import Operation

from tflower.check.choices import Choices, Unfit
from tflower.check.comparing import first_difference, is_telling
from tflower.check.instances import draw_instance, lone_op
from tflower.check.numbers import Flavour
from tflower.check.programs import Program, program_of
from tflower.check.rules import OnlyAt, run_op
from tflower.check.search import Kind, Trial, describe, search
from tflower.check.unrolling import unrolled
from tflower.check.verdicts import Effort, Subject, Verdict
from tflower.check.widening import run_in_float64
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.engines.errors import CannotRunError
from tflower.engines.running import run
from tflower.passes.stablehlo.conversion import convert_module
from tflower.passes.stablehlo.tables import LOWERINGS
from tflower.rewrite.listeners import listening
from tflower.rewrite.rules import Rule

_FLAVOURS = (Flavour.POSITIVE, Flavour.SIGNED, Flavour.SIGNED, Flavour.ROUND)
_COST_OF_COMPILING = 8
"""A lowering is given this many times fewer instances than a rule."""


def subjects() -> list[Subject]:
    return [Subject(rule.name, partial(check_lowering, rule)) for rule in LOWERINGS]


def check_lowering(rule: Rule, effort: Effort) -> Verdict:
    def try_instance(choices: Choices) -> Trial:
        root = unrolled(lone_op(rule.root), choices)
        instance = draw_instance(root, choices, partial(run_op, engine=effort.engine), _FLAVOURS)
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
    try:
        expected = run(before, inputs, engine=engine)
    except TflowerError as error:
        raise Unfit(error.diagnostics[0].message) from None
    try:
        with listening(listener):
            convert_module(program.module)
    except TflowerError as error:
        return Trial(Kind.DECLINED, error.diagnostics[0].message)
    if not listener.applied:
        return Trial(Kind.DECLINED, listener.obstacle)
    results = {key: value for key, value in expected.items() if key.startswith("result")}
    try:
        actual = run(program.module, inputs, engine="xla")
    except CannotRunError as error:
        return Trial(Kind.UNRUNNABLE, error.diagnostics[0].message)
    except TflowerError as error:
        return Trial(Kind.DIFFERED, error.diagnostics[0].message, counterexample)
    difference = first_difference(
        expected, actual, False, lambda: (run_in_float64(before, inputs), {})
    )
    if difference is not None:
        return Trial(Kind.DIFFERED, str(difference), counterexample)
    if not is_telling(results, False):
        return Trial(Kind.EMPTY, "all of its results were empty, NaN or infinite")
    return Trial(Kind.AGREED)
