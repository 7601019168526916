"""Tests a rule from its own pattern: the values before and after it applies must agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from xdsl.ir import Operation

from tflower.check.choices import Choices, Unfit
from tflower.check.comparing import first_difference, is_telling
from tflower.check.instances import draw_instance, lone_op
from tflower.check.numbers import Flavour
from tflower.check.programs import DYNAMIC, UNRANKED, Program, require_valid, unverified_program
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
from tflower.rewrite.pattern_rules import PatternRule
from tflower.rewrite.patterns import Node
from tflower.rewrite.rules import Rule, RuleSet
from tflower.rules.catalog import added_rules, builtin_rules
from tflower.rules.stablehlo.building import LOWERING_PREFIX
from tflower.text.printer import to_text

_ORDINARY = (Flavour.POSITIVE, Flavour.SIGNED, Flavour.SIGNED, Flavour.ROUND)
_HOSTILE = (*_ORDINARY, Flavour.SPECIAL, Flavour.SPECIAL)
_MOST_ITERATIONS = 1000
_LEAST_SCALE = 0.1
"""The inputs are near 1, so a sum that cancels leaves rounding errors of such a size."""
_MANY_TWINS = 6
"""So many rules made from one function test it for each other, and get half as many instances."""
_MISTYPED = "its result is typed"


def subjects() -> list[Subject]:
    among_tf_ops = [rule for rule in builtin_rules() if not rule.name.startswith(LOWERING_PREFIX)]
    return [*subjects_of(among_tf_ops), *subjects_of(added_rules(), loaded=True)]


def subjects_of(rules: Iterable[Rule], loaded: bool = False) -> list[Subject]:
    listed = list(rules)
    twins = Counter(rule.function for rule in listed)

    def check(rule: Rule, effort: Effort) -> Verdict:
        share = 2 if twins[rule.function] >= _MANY_TWINS else 1
        return check_rule(rule, effort._replace(instances=effort.instances // share))

    return [Subject(rule.name, partial(check, rule), loaded) for rule in listed]


def pattern_of(rule: Rule) -> Node:
    return rule.pattern.root if isinstance(rule, PatternRule) else lone_op(rule.root)


def check_rule(rule: Rule, effort: Effort) -> Verdict:
    pattern = pattern_of(rule)
    rules, flavours = RuleSet(rule), _HOSTILE if rule.exact else _ORDINARY

    def try_instance(choices: Choices) -> Trial:
        root = unrolled(pattern, choices)
        instance = draw_instance(root, choices, partial(run_op, engine=effort.engine), flavours)
        # Where a rule's result has the wrong shape, static types stop it and dynamic ones do not.
        for vagueness in (None, DYNAMIC, UNRANKED):
            trial = _judge(
                rules, rule.exact, unverified_program(instance, vagueness), effort.engine
            )
            if trial.kind is not Kind.DECLINED or not trial.detail.startswith(_MISTYPED):
                break
        return trial

    return search(rule.name, try_instance, effort)


def run_op(
    name: str, inputs: Sequence[Any], attrs: Mapping[str, Any], engine: str = "numpy"
) -> list[Any]:
    """Our own kernel where there is one, since some of TensorFlow's abort on bad operands."""
    try:
        return numpy_engine.run_op(name, inputs, attrs)
    except NoKernel:
        if engine != "tensorflow":
            raise NoKernel(f"tf.{name} has no kernel") from None
    from tflower.engines import tensorflow_engine

    return tensorflow_engine.run_op(name, inputs, attrs)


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


class _Keeping(OnlyAt):
    """Copies the module only once the rule applies, which to most instances it may not."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.root)
        self.before = program.module

    def applying(self, rule: Rule, op: Operation) -> None:
        super().applying(rule, op)
        self.before = ir.clone(self.before, {})


def _judge(rules: RuleSet, exact: bool, program: Program, engine: str) -> Trial:
    after, inputs, fault, listener = program.module, program.inputs, None, _Keeping(program)
    try:
        with listening(listener):
            Driver(rules, simplify=False).run(functions(after))
        if not listener.applied:
            return Trial(Kind.DECLINED, listener.obstacle)
        verify(after)
    except TflowerError as error:
        fault = str(error)
    require_valid(before := listener.before)

    def counterexample() -> str:
        rewritten = "".join(f"\n// {line}" for line in to_text(functions(after)[0]).splitlines())
        outcome = f"\n// It became:{rewritten}" * listener.applied
        return describe(program._replace(module=before)) + outcome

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
        _LEAST_SCALE,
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
