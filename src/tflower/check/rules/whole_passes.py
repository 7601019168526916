"""Tests a rule that needs the rest of its pass, by running that pass on a small program."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.check.drawing.choices import unfit_on_error
from tflower.check.drawing.programs import Program
from tflower.check.numerics.versions import Version
from tflower.check.rules.instance_rounding import InstanceComparison
from tflower.check.rules.rewrites import has_telling_result
from tflower.check.rules.search import EMPTY_TRIAL, Kind, Trial, describe
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.engines.errors import CannotRunError
from tflower.rewrite.listeners import Listener, listening
from tflower.rewrite.rules import Rule


class _Watching(Listener):
    """Notes whether one rule applies."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self.applied, self.reason = False, "the pass does not try it"

    def applying(self, rule: Rule, op: Operation) -> None:
        self.applied |= rule is self._rule

    def missed(self, rule: Rule, op: Operation, reason: str) -> None:
        if rule is self._rule:
            self.reason = reason


def judge_pass(
    rule: Rule, program: Program, apply: Callable[[ModuleOp], None], engine: str
) -> Trial:
    before, inputs = ir.clone(program.module, {}), program.inputs
    listener = _Watching(rule)
    counterexample = partial(describe, program._replace(module=before))
    old = Version(before, inputs, engine=engine)
    with unfit_on_error():
        expected = old.outputs
    try:
        with listening(listener), collecting_warnings():
            apply(program.module)
    except TflowerError as error:
        return Trial(Kind.DECLINED, error.diagnostics[0].message)
    if not listener.applied:
        return Trial(Kind.DECLINED, listener.reason)
    new = Version(program.module, inputs, engine=engine)
    try:
        difference = InstanceComparison(old, new, rule.tolerance).first_difference()
    except CannotRunError as error:
        return Trial(Kind.UNRUNNABLE, error.diagnostics[0].message)
    except TflowerError as error:
        return Trial(Kind.DIFFERED, error.diagnostics[0].message, counterexample)
    if difference is not None:
        return Trial(Kind.DIFFERED, str(difference), counterexample)
    if not has_telling_result(expected, exact=False):
        return EMPTY_TRIAL
    return Trial(Kind.AGREED)
