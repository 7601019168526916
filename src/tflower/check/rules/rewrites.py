"""Tests a rule from its own pattern: the values before and after it applies must agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from xdsl.ir import Operation

from tflower.check.drawing.choices import Choices, unfit_on_error
from tflower.check.drawing.drawn import Instance
from tflower.check.drawing.given_examples import example_fault
from tflower.check.drawing.hints import hints_of
from tflower.check.drawing.instances import complete_pattern, draw_instance, lone_op
from tflower.check.drawing.numbers import ORDINARY, UNUSUAL, Flavour
from tflower.check.drawing.programs import DYNAMIC, UNRANKED, Program, unverified_program
from tflower.check.numerics.comparing import Values, first_difference, is_telling
from tflower.check.numerics.versions import Version
from tflower.check.rules.instance_rounding import InstanceComparison
from tflower.check.rules.search import EMPTY_TRIAL, Kind, Trial, describe, search
from tflower.check.rules.single_ops import run_op
from tflower.check.rules.unrolling import unrolled
from tflower.check.rules.verdicts import USERS_INSTANCES, Effort, Subject, Verdict
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import functions
from tflower.dialect.stablehlo import PREFIXES
from tflower.dialect.types import spec_of
from tflower.dialect.verifier import verify
from tflower.engines.errors import CannotRunError, NoKernel
from tflower.rewrite.diagnostics import mistake_in
from tflower.rewrite.driver import Driver
from tflower.rewrite.listeners import Listener, listening
from tflower.rewrite.pattern_rules import PatternRule
from tflower.rewrite.patterns import AttrCapture, Capture, Node
from tflower.rewrite.rules import Example, Rule, RuleSet
from tflower.rules.catalog import added_rules, builtin_rules
from tflower.rules.primitives.static import StaticRule
from tflower.rules.stablehlo.building import Lowering
from tflower.text.printer import to_text

_FLAVOURS = (*ORDINARY, *UNUSUAL, Flavour.ROUND, Flavour.NEGATIVE)
_INEXACT_FLAVOURS = (*_FLAVOURS, Flavour.HUGE, Flavour.NOT_FINITE, Flavour.NOT_FINITE)
_EXACT_FLAVOURS = (*_FLAVOURS, *[Flavour.SPECIAL] * 5)
_MAX_ITERATIONS = 10_000
_MANY_TWINS = 6
"""So many rules made from one function test it for each other, and get half as many instances."""
_EXAMPLE_SHARE = 8
"""An example leaves less to chance than a pattern, and gets this many times fewer instances."""
_MISTYPED = "its result is typed"


def subjects() -> list[Subject]:
    among_tf_ops = [r for r in builtin_rules() if not (r.pass_name or isinstance(r, Lowering))]
    return [*subjects_of(among_tf_ops), *subjects_of(added_rules(), loaded=True)]


def subjects_of(rules: Iterable[Rule], loaded: bool = False) -> list[Subject]:
    listed = list(rules)
    twins = Counter(rule.function for rule in listed)

    def instances(rule: Rule) -> int:
        if not rule.is_built_in:
            return USERS_INSTANCES // min(twins[rule.function], _MANY_TWINS)
        usual = Effort().instances * (1 if rule.exact else 2)
        return usual // 2 if twins[rule.function] >= _MANY_TWINS else usual

    return [Subject(r.name, partial(check_rule, r), loaded, instances(r)) for r in listed]


def instance_of(
    rule: Rule,
    choices: Choices,
    draw: Callable[[Node], Instance],
    example: Example | None = None,
    counts: Mapping[str, int] | None = None,
) -> Instance:
    """Of all of a rule's left side. `counts` fixes the number of members of lists."""
    if not isinstance(rule, PatternRule):
        root = lone_op(rule.root, example)
        return draw(unrolled([root], choices, counts)[root])
    copies = unrolled(rule.pattern.roots, choices, counts)
    instance = draw(copies[rule.pattern.root])
    complete_pattern(instance, rule.pattern, copies)
    return instance


def check_rule(rule: Rule, effort: Effort) -> Verdict:
    """On each of its examples, and then on instances of its pattern."""
    names = rule.replaced_names | rule.inner_names
    if isinstance(rule, Lowering) or any(name.startswith(PREFIXES) for name in names):
        effort = effort.with_compiling()
    agreed = False
    fewer = effort._replace(instances=max(effort.instances // _EXAMPLE_SHARE, 4))
    for number, example in enumerate(rule.examples, 1):
        verdict = _check_example(rule, example, number, fewer)
        if verdict.status == "failed":
            return verdict
        agreed |= verdict.status == "passed"
    trials = _Trials(rule, effort.engine)
    verdict = search(rule.name, trials.run, effort)
    if verdict.status != "unchecked" or Kind.OUTPUT_UNRUNNABLE in trials.kinds:
        return verdict
    if agreed:
        return Verdict(rule.name, "passed")
    if Kind.UNRUNNABLE in trials.kinds or rule.examples:
        return verdict
    return verdict._replace(detail=f"{verdict.detail}; give it instances with examples=[...]")


def _check_example(rule: Rule, example: Example, number: int, effort: Effort) -> Verdict:
    def mistake(fault: str) -> Verdict:
        error = mistake_in(rule.function, f"example {number} of '{rule.name}' {fault}")
        return Verdict(rule.name, "failed", str(error))

    if fault := example_fault(example, *_names_for_examples(rule)):
        return mistake(fault)
    trials = _Trials(rule, effort.engine, example)
    verdict = search(rule.name, trials.run, effort)
    if trials.kinds <= {Kind.DECLINED}:
        return mistake(f"does not make the rule apply: {verdict.detail}")
    return verdict


def _names_for_examples(rule: Rule) -> tuple[dict[str, bool], list[str]]:
    """The operands, and whether each is a list; and the attributes."""
    if not isinstance(rule, PatternRule):
        return {arg.name: arg.variadic for arg in rule.root.inputs}, list(rule.root.attrs)
    parameters = rule.pattern.parameters.values()
    operands = {part.name: part.many for part in parameters if isinstance(part, Capture)}
    return operands, [part.name for part in parameters if isinstance(part, AttrCapture)]


class _Trials:
    """Draws instances of a rule's pattern, or of one of its examples, and judges them."""

    def __init__(self, rule: Rule, engine: str, example: Example | None = None) -> None:
        self._rule, self._rules, self._engine = rule, RuleSet(rule), engine
        self._example = dict(example or {})
        self._hints = hints_of(rule, self._example)
        self.kinds: set[Kind] = set()
        """What has become of the valid instances."""
        operands, _ = _names_for_examples(rule)
        lists = {name: value for name, value in self._example.items() if operands.get(name)}
        self._counts = {name: len(members) for name, members in lists.items()}
        for name, members in lists.items():
            self._example |= {f"{name}[{index}]": member for index, member in enumerate(members)}

    def run(self, choices: Choices) -> Trial:
        try:
            trial = self._draw_and_judge(choices)
        except NoKernel:
            self.kinds.add(Kind.UNRUNNABLE)
            raise
        self.kinds.add(trial.kind)
        return trial

    def _draw_and_judge(self, choices: Choices) -> Trial:
        draw = partial(
            draw_instance,
            choices=choices,
            run_op=partial(run_op, engine=self._engine),
            flavours=_EXACT_FLAVOURS if self._rule.exact else _INEXACT_FLAVOURS,
            hints=self._hints,
            example=self._example,
        )
        instance = instance_of(self._rule, choices, draw, self._example, self._counts)
        static = isinstance(self._rule, StaticRule)  # it would decline any other operands
        # Where a rule's result has the wrong shape, static types stop it and dynamic ones do not.
        for vagueness in (None, DYNAMIC, UNRANKED):
            program = unverified_program(instance, vagueness, static=static)
            trial = _judge(self._rules, program, self._engine)
            if trial.kind is not Kind.DECLINED or not trial.detail.startswith(_MISTYPED):
                break
        return trial


class OnlyAt(Listener):
    """Lets a rule apply to one op, and not again to what it makes."""

    def __init__(self, root: Operation) -> None:
        self._root = root
        self.applied, self.reason = False, "it does not match"

    def allows(self, rule: Rule, op: Operation) -> bool:
        return op is self._root

    def applying(self, rule: Rule, op: Operation) -> None:
        self.applied = True

    def missed(self, rule: Rule, op: Operation, reason: str) -> None:
        if op is self._root:
            self.reason = reason


class _Keeping(OnlyAt):
    """Copies the module only once the rule applies, which to most instances it may not."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.root)
        self.before = program.module

    def applying(self, rule: Rule, op: Operation) -> None:
        super().applying(rule, op)
        self.before = ir.clone(self.before, {})


def _judge(rules: RuleSet, program: Program, engine: str) -> Trial:
    (rule,) = rules
    after, inputs, fault, listener = program.module, program.inputs, None, _Keeping(program)
    try:
        with listening(listener):
            Driver(rules, simplify=False).run(functions(after))
        if not listener.applied:
            return Trial(Kind.DECLINED, listener.reason)
        verify(after)
    except TflowerError as error:
        fault = str(error)
    before = listener.before
    old = Version(before, inputs, engine=engine)
    with unfit_on_error():
        verify(before)
        expected = old.outputs

    def counterexample() -> str:
        rewritten = "".join(f"\n// {line}" for line in to_text(functions(after)[0]).splitlines())
        outcome = f"\n// It became:{rewritten}" if listener.applied else ""
        return describe(program._replace(module=before)) + outcome

    if fault is not None:
        return Trial(Kind.DIFFERED, fault, counterexample)
    new = Version(after, inputs, engine=engine, max_iterations=_MAX_ITERATIONS)
    try:
        actual = new.outputs
    except CannotRunError as error:
        return Trial(Kind.OUTPUT_UNRUNNABLE, f"in its output, {error.diagnostics[0].message}")
    except TflowerError as error:
        cause = f"its output fails where its input runs: {error.diagnostics[0].message}"
        return Trial(Kind.DIFFERED, cause, counterexample)
    inexact = InstanceComparison(old, new, rule.tolerance)
    difference = first_difference(expected, actual) if rule.exact else inexact.first_difference()
    if difference is not None:
        hint = ""
        if difference.cause:
            hint = "; if that is meant, give the rule a tolerance="
        elif rule.exact and inexact.first_difference() is None:
            hint = "; if the rule may change rounding, NaN or signed zeros, mark it exact=False"
        return Trial(Kind.DIFFERED, f"{difference}{hint}", counterexample)
    if expected and not has_telling_result(expected, rule.exact):
        return EMPTY_TRIAL
    skipped = ("tf.Const", "tf.VarHandleOp")
    case = sorted({op.name for op in ir.walk(after) if op.name not in skipped})
    # As cases of their own, these are varied more where a guard makes them rare.
    if any(value.size == 0 for value in inputs.values()):
        case.append("empty")
    if any(spec_of(arg).static_shape is None for arg in functions(after)[0].args):
        case.append("dynamic")
    return Trial(Kind.AGREED, " ".join(case))


def has_telling_result(outputs: Values, exact: bool) -> bool:
    """The variables count only if there are no results."""
    results = [value for key, value in outputs.items() if key.startswith("result")]
    return any(is_telling(value, exact) for value in results or outputs.values())
