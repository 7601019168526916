"""Tests a rule from its own pattern: the values before and after it applies must agree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from xdsl.ir import Operation

from tflower.check.choices import Choices
from tflower.check.comparing import first_difference, is_telling
from tflower.check.instances import Unfit, draw_instance, lone_op
from tflower.check.numbers import Flavour
from tflower.check.programs import Program, program_of
from tflower.check.search import Kind, Trial, describe, search
from tflower.check.unrolling import unrolled
from tflower.check.verdicts import Effort, Subject, Verdict
from tflower.check.widening import run_in_float64
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import functions
from tflower.dialect.verifier import verify
from tflower.engines import numpy_engine
from tflower.engines.errors import CannotRunError, NoKernel
from tflower.engines.running import run
from tflower.rewrite.driver import Driver
from tflower.rewrite.listeners import Listener, listening
from tflower.rewrite.rules import PatternRule, Rule, RuleSet
from tflower.rules.catalog import added_rules, builtin_rules
from tflower.text.printer import to_text

_ORDINARY = (Flavour.POSITIVE, Flavour.SIGNED, Flavour.SIGNED, Flavour.ROUND)
_HOSTILE = (*_ORDINARY, Flavour.SPECIAL, Flavour.SPECIAL)
_MOST_ITERATIONS = 1000


def subjects() -> list[Subject]:
    return [*subjects_of(builtin_rules()), *subjects_of(added_rules(), loaded=True)]


def subjects_of(rules: Iterable[Rule], loaded: bool = False) -> list[Subject]:
    return [Subject(rule.name, partial(check_rule, rule), loaded) for rule in rules]


def check_rule(rule: Rule, effort: Effort) -> Verdict:
    pattern = rule.pattern.root if isinstance(rule, PatternRule) else lone_op(rule.root)
    rules, flavours = RuleSet(rule), _HOSTILE if rule.exact else _ORDINARY

    def try_instance(choices: Choices) -> Trial:
        root = unrolled(pattern, choices)
        program = program_of(draw_instance(root, choices, run_op, flavours))
        return _judge(rules, rule.exact, program, effort.engine)

    return search(rule.name, try_instance, effort)


def run_op(name: str, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any]:
    try:
        return numpy_engine.run_op(name, inputs, attrs)
    except NoKernel:
        raise NoKernel(f"tf.{name} has no kernel") from None


class OnlyAt(Listener):
    """Lets a rule apply to one op, and not again to what it makes."""

    def __init__(self, root: Operation) -> None:
        self._root = root
        self.applied, self.obstacle = False, "it does not match"

    def allows(self, rule: Rule, op: Operation) -> bool:
        return op is self._root

    def applying(self, rule: Rule, op: Operation) -> None:
        self.applied = True

    def missed(self, rule: Rule, op: Operation, reason: str) -> None:
        if op is self._root:
            self.obstacle = reason


def _judge(rules: RuleSet, exact: bool, program: Program, engine: str) -> Trial:
    before, after, inputs = ir.clone(program.module, {}), program.module, program.inputs

    def counterexample() -> str:
        rewritten = "".join(f"\n// {line}" for line in to_text(functions(after)[0]).splitlines())
        return f"{describe(program._replace(module=before))}\n// It became:{rewritten}"

    fault, listener = None, OnlyAt(program.root)
    try:
        with listening(listener):
            Driver(rules, simplify=False).run(functions(after))
        if not listener.applied:
            return Trial(Kind.DECLINED, listener.obstacle)
        verify(after)
    except TflowerError as error:
        fault = str(error)
    try:
        expected = run(before, inputs, engine=engine)
    except TflowerError as error:
        raise Unfit(error.diagnostics[0].message) from None
    if fault is not None:
        return Trial(Kind.DIFFERED, fault, counterexample)
    try:
        actual = run(after, inputs, engine=engine, max_iterations=_MOST_ITERATIONS)
    except CannotRunError as error:
        return Trial(Kind.UNRUNNABLE, f"in its output, {error.diagnostics[0].message}")
    except TflowerError as error:
        cause = f"its output fails where its input runs: {error.diagnostics[0].message}"
        return Trial(Kind.DIFFERED, cause, counterexample)
    difference = first_difference(
        expected,
        actual,
        exact,
        lambda: (run_in_float64(before, inputs), run_in_float64(after, inputs)),
    )
    if difference is not None:
        only_rounding = exact and first_difference(expected, actual, exact=False) is None
        hint = "; if the rule may change rounding, NaN or signed zeros, mark it exact=False"
        return Trial(Kind.DIFFERED, f"{difference}{hint * only_rounding}", counterexample)
    results = {key: value for key, value in expected.items() if key.startswith("result")}
    if expected and not is_telling(results or expected, exact):
        return Trial(Kind.EMPTY, "all of its results were empty, NaN or infinite")
    skipped = ("tf.Const", "tf.VarHandleOp")
    case = sorted({op.name for op in ir.walk(after) if op.name not in skipped})
    return Trial(Kind.AGREED, " ".join(case))
