"""Applies rules until none applies, with folding and dead code removal on the way."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.analysis.dead_code import is_dead
from tflower.analysis.integers import Integers
from tflower.dialect import ir
from tflower.dialect.custom_gradients import note_lost_marks
from tflower.dialect.dense import DenseAttr, as_dense
from tflower.dialect.dims import numbers
from tflower.dialect.errors import TflowerError, op_error
from tflower.dialect.functions import enclosing_function
from tflower.dialect.ops import CONSTANT_OPS, replace_value
from tflower.dialect.stablehlo import PREFIXES
from tflower.dialect.traits import CONSTANT_GOES_RIGHT, has_custom_gradient
from tflower.rewrite.constant_pool import ConstantPool, LocalConstants
from tflower.rewrite.diagnostics import blame_rule, shape_fault
from tflower.rewrite.emitter import Emitter, inherited_attrs
from tflower.rewrite.folding import Settled, fold, settled_results
from tflower.rewrite.guards import NOTHING_TO_DO, Declined
from tflower.rewrite.listeners import (
    LISTENERS,
    may_apply,
    tell_of_change,
    tell_of_miss,
    tell_of_use,
)
from tflower.rewrite.pattern_rules import PatternRule
from tflower.rewrite.placement import Placement, place
from tflower.rewrite.prefilter import Prefilter
from tflower.rewrite.rules import Match, Rule, RuleSet
from tflower.rewrite.templates import Expander, Inherit, Instruction, Template

REWRITES_FOR_EACH_OP = 100
MIN_BUDGET = 10_000
_MIN_EXPANSION, _EXPANSIONS_FOR_EACH_OP, _REWRITES_FOR_EACH_NEW_OP = 10, 4, 10
"""One op may expand into thousands, which are lowered in their turn. That earns more rewrites."""

Edit = Callable[[Operation], bool]
"""The way out for what a rule cannot say: changes the IR at an op, and says whether it did."""


@dataclass
class Outcome:
    changed: bool = False
    declined: dict[Operation, str] = field(default_factory=dict)
    """Ops that a decomposition is meant for but left alone, and why."""


class _Choice(NamedTuple):
    rule: Rule
    template: Template
    held: object


def _held(op: Operation) -> object:
    """An op's types and attributes, so that the ids in its likeness last."""
    return op.properties | op.attributes, ir.types((*ir.operands(op), *op.results))


class Driver:
    """With `simplify` off, it only applies the rules: nothing is folded, hoisted or deleted.
    With `hoist` off, constants are neither moved nor merged, and a root need not be a function.

    `settings` are what `setting()` gives a rule. `edits` are by full op name.
    `follow_integers` also folds what static shapes settle. With an `inherit` of its own,
    constants inherit nothing. An op with a custom gradient is left alone, unless the output is
    not to be differentiated and `keep_gradients` is off.

    The rules for one op are tried in their order. `by_priority` also lets a rule win over a later
    one that would replace another op of its pattern. Decompositions leave an op that is `final`.
    With `in_place`, an op may become its replacement, unless a listener tells ops apart.
    """

    def __init__(
        self,
        rules: RuleSet,
        *,
        simplify: bool = True,
        hoist: bool = True,
        settings: Mapping[str, Any] | None = None,
        edits: Mapping[str, Sequence[Edit]] | None = None,
        follow_integers: bool = False,
        inherit: Inherit = inherited_attrs,
        keep_gradients: bool = True,
        by_priority: bool = False,
        final: Callable[[Operation], bool] | None = None,
        in_place: bool = False,
    ) -> None:
        self._stages = list(map(Prefilter, _stages(rules) if by_priority else [rules]))
        self._final = final
        self._aliases: dict[Operation, Aliases] = {}
        self._edits = edits or {}
        self._simplify = simplify
        self._hoist = hoist
        self._integers = Integers() if follow_integers else None
        self._inherit = inherit
        self._keep_gradients = keep_gradients
        self._places_constants = inherit is inherited_attrs
        self._expander = Expander(settings)
        self._choices: dict[Hashable, _Choice] = {}
        self._misses: dict[Hashable, object] = {}
        self._folded: dict[Hashable, tuple[list[DenseAttr] | None, object]] = {}
        self._listeners = LISTENERS.get()
        self._in_place = in_place and not self._listeners
        self._is_in_order = True
        """Whether each change of this sweep came before the visits of all that it leads to."""
        self._undecided: dict[Operation, None] = {}
        """The ops that were left for a reason that a change anywhere else may remove."""
        self._recent: deque[str] = deque(maxlen=60)
        self._budget = self._spent = self._expansions_left = 0
        self._pool = ConstantPool()
        self._stack: list[Operation] = []
        self._queued: set[Operation] = set()
        self._outcome = Outcome()

    def run(self, roots: Iterable[Operation]) -> Outcome:
        """Rewrite all that is inside each of `roots`, such as the functions of a module."""
        self._outcome = outcome = Outcome()
        with ir.bulk_work():
            for root in roots:
                ops = ir.walk(root)
                self._budget = max(MIN_BUDGET, REWRITES_FOR_EACH_OP * len(ops))
                self._expansions_left = _EXPANSIONS_FOR_EACH_OP * len(ops)
                for stage in self._stages:
                    ops = ops if stage is self._stages[0] else ir.walk(root)
                    while self._sweep(ops, stage):
                        ops = ir.walk(root)
        outcome.declined = {op: why for op, why in outcome.declined.items() if op.parent}
        return outcome

    def _sweep(self, ops: list[Operation], stage: Prefilter) -> bool:
        """Returns whether it may have missed something, which only another sweep would find."""
        self._pool = ConstantPool() if self._hoist else LocalConstants(ops)
        if self._simplify:
            for op in ops:
                if op.name in CONSTANT_OPS:
                    self._pool.adopt(op)
        self._is_in_order = True
        while True:
            spent, self._undecided = self._spent, {}
            self._visit(ops, stage)
            # A change can complete a pattern whose root is several ops away, and was seen before.
            may_miss = self._spent != spent and bool(self._edits or stage.rules.has_deep_patterns)
            if not may_miss or not self._is_in_order or stage.rules.has_several_roots:
                self._pool.erase_unused()
                return may_miss
            ops = list(self._undecided)

    def _visit(self, ops: list[Operation], stage: Prefilter) -> None:
        simplify = self._simplify
        ops.reverse()
        self._stack, self._queued = stack, queued = ops, set(ops)
        rules, edits, constants = stage.rules, self._edits, self._pool.values
        operands_of, prefilter, integers = ir.operands, stage.for_op, self._integers
        while stack:
            op = stack.pop()
            queued.discard(op)
            if op.parent is None:
                continue
            name = op.name
            if simplify:
                for result in op.results:
                    if result.first_use is not None:
                        break
                else:
                    if self._erase_if_dead(op):
                        continue
                if operands := operands_of(op):
                    if operands[0] in constants and not name.startswith(PREFIXES):
                        self._fold(op, operands)
                elif name in CONSTANT_OPS:
                    self._push_users(self._pool.adopt(op))
            if integers and op.parent is not None and (settled := settled_results(op, integers)):
                self._settle(op, settled)
            if (own := rules[name]) and op.parent is not None:
                if self._listeners:  # who may want to hear why each rule missed
                    self._try_rules(op, own)
                elif name in rules.only_decomposed and not op.regions:
                    self._decompose(op, own)
                elif candidates := prefilter(op, constants):
                    self._try_patterns(op, candidates)
            if edits and op.name in edits and op.parent is not None:
                self._try_edits(op)

    def _push(self, ops: Sequence[Operation]) -> None:
        queued, outside = self._queued, self._pool.outside
        fresh = [op for op in reversed(ops) if op not in queued and op not in outside]
        self._stack += fresh
        self._queued.update(fresh)

    def _push_users(self, users: Sequence[Operation]) -> None:
        if not self._queued.issuperset(users):
            self._is_in_order = False
            self._push(users)

    def _erase(self, op: Operation) -> None:
        released = ir.operands_within(op)
        ir.erase(op)
        self._outcome.changed = True
        self._push_unused(released)

    def _push_unused(self, values: Sequence[SSAValue]) -> None:
        for value in reversed(values):
            if value.first_use is not None or value in self._pool.values:
                continue  # the pool erases its own constants in the end
            if (op := ir.producer(value)) is not None:
                self._push([op])

    def _erase_if_dead(self, op: Operation) -> bool:
        is_pooled = op.name in CONSTANT_OPS and as_dense(op.properties.get("value")) is not None
        dead = not is_pooled and is_dead(op)
        if dead:
            tell_of_change("(unused, deleted)")
            self._erase(op)
        return dead

    def _fold(self, op: Operation, operands: Sequence[SSAValue]) -> None:
        known = self._pool.values
        constants = [known[value] for value in operands if value in known]
        if len(constants) < len(operands):
            if op.name in CONSTANT_GOES_RIGHT:
                for index, value in enumerate(sorted(operands, key=known.__contains__)):
                    ir.set_operand(op, index, value)
            return
        types, attrs = ir.types(op.results), op.properties | op.attributes
        depends_on = (*constants, *types, *attrs.values())
        key = (op.name, *attrs, *map(id, depends_on))
        if key not in self._folded:
            self._folded[key] = fold(op, constants), depends_on
        if (folded := self._folded[key][0]) is not None:
            inherited = inherited_attrs(op) if self._places_constants else {}
            tell_of_change("(folded)")
            pairs = zip(folded, types, strict=True)
            self._replace(op, [self._pool.get(c, type_, inherited, op) for c, type_ in pairs])

    def _settle(self, op: Operation, results: Settled) -> None:
        for result, spec, elements in results:
            tell_of_change("(folded)")
            self._push_users(ir.users(result))
            self._push([op])
            if (known := numbers(elements)) is None:
                value = Emitter.at(op).sizes(elements, spec).value
            else:
                value = self._pool.get(DenseAttr.of(spec, known), result.type, {}, op)
            ir.replace_uses(result, value)
            self._outcome.changed = True

    def _replace(self, op: Operation, values: Sequence[SSAValue]) -> None:
        for old, new in zip(op.results, values, strict=True):
            self._push_users(ir.users(old))
            replace_value(old, new, op)
        self._erase(op)

    def _note_change(self, op: Operation, used: Sequence[SSAValue]) -> None:
        """For an op that has become another. It had the operands `used`."""
        self._outcome.changed = True
        self._outcome.declined.pop(op, None)
        for result in op.results:
            self._push_users(ir.users(result))
        if used is not ir.operands(op):
            self._push_unused(used)

    def _constant(
        self, step: Instruction, attrs: dict[str, Attribute], root: Operation
    ) -> SSAValue:
        value = step.properties["value"]
        assert isinstance(value, DenseAttr)
        return self._pool.get(value, step.types[0], attrs if self._places_constants else {}, root)

    def _decompose(self, op: Operation, rules: Sequence[Rule]) -> None:
        """As `_try_rules`, but an op that is like an earlier one goes the same way at once."""
        if self._final is not None and self._final(op):
            return
        key = id(rules), ir.likeness(op)  # each stage has its own list
        if known := self._choices.get(key):
            self._apply(known.rule, known.template, ir.operands(op), op, None)
            return
        held = _held(op)
        if (chosen := self._try_rules(op, rules)) is not None:
            self._choices[key] = _Choice(*chosen, held)

    def _try_patterns(self, op: Operation, rules: Sequence[Rule]) -> None:
        """As `_try_rules`, but rules that an op's likeness has ruled out are not tried again."""
        key = id(rules), ir.likeness(op)
        if key in self._misses:
            return
        spent = self._spent
        self._try_rules(op, rules)
        is_missed = self._spent == spent and op not in self._outcome.declined
        is_settled = is_missed and op not in self._undecided
        if is_settled and all(isinstance(r, PatternRule) and r.is_shallow for r in rules):
            self._misses[key] = _held(op)

    def _try_rules(self, op: Operation, rules: Sequence[Rule]) -> tuple[Rule, Template] | None:
        """Returns what it has applied, if only the op's types and attributes led to that."""
        if self._keep_gradients and op.attributes and has_custom_gradient(op):
            self._outcome.declined[op] = "it has a custom gradient; run --tf-gradients first"
            return None
        listeners, looked_at_ir = self._listeners, False
        if self._final is not None and self._final(op):
            rules = [rule for rule in rules if isinstance(rule, PatternRule)]
        for rule in rules:
            misses: list[str] = []
            for match in rule.matches(op, misses if listeners else None):
                template = self._template(rule, match, op)
                looked_at_ir |= self._expander.looked_at_ir
                if isinstance(template, Declined):
                    misses.append(str(template))
                elif isinstance(placement := self._placement(match, op, template), Declined):
                    misses.append(str(placement))
                    looked_at_ir = True
                elif not listeners or may_apply(rule, op):
                    self._apply(rule, template, match.inputs, op, placement)
                    return None if looked_at_ir or placement else (rule, template)
                else:
                    misses.append(f"the rule {rule.name} is turned off")
            if misses and misses[0] != NOTHING_TO_DO and not isinstance(rule, PatternRule):
                self._outcome.declined[op] = misses[0]
            if listeners:
                tell_of_miss(rule, op, misses[0])
        if looked_at_ir:
            self._undecided[op] = None
        return None

    def _template(self, rule: Rule, match: Match, op: Operation) -> Template | Declined:
        results = [r for root in match.roots for r in root.results] if match.roots else op.results
        types = ir.types(results)
        try:
            return self._expander.template(
                (rule, match.plain_values), match.build, match.inputs, types, not rule.is_built_in
            )
        except (TflowerError, MemoryError):
            raise
        except Exception as error:
            # An op that is sure to fail may sit in a branch that is never taken.
            if fault := shape_fault(op):
                return Declined(fault)
            raise blame_rule(rule.function, error, op) from error

    def _placement(
        self, match: Match, op: Operation, template: Template
    ) -> Placement | Declined | None:
        """None for the usual rewrite, which puts its ops in the place of one."""
        if not match.roots and not template.skipped:
            return None
        function = enclosing_function(op) or op
        module = function.parent_op() or function
        if module not in self._aliases:
            self._aliases[module] = Aliases(module)
        try:
            return place(match, op, template, self._aliases[module])
        except Declined as reason:
            return reason

    def _apply(
        self,
        rule: Rule,
        template: Template,
        inputs: Sequence[SSAValue],
        op: Operation,
        at: Placement | None,
    ) -> None:
        self._spend(rule.name, op)
        if self._keep_gradients and not rule.keeps_gradient:
            why = f"the rule {rule.name} has dropped a custom gradient of its op"
            note_lost_marks(op, f"{why}; run --tf-gradients before the pass that applies it")
        if self._listeners:
            tell_of_use(rule, op)
        constants = self._constant if self._simplify else None
        before = op if at is None else at.last
        used, in_place = ir.operands(op), self._in_place and at is None
        values, ops = template.instantiate(inputs, before, constants, self._inherit, in_place)
        if len(ops) >= _MIN_EXPANSION and self._expansions_left:
            self._expansions_left -= 1
            self._budget += _REWRITES_FOR_EACH_NEW_OP * len(ops)
        if ops and ops[-1] is op:
            self._note_change(op, used)
        elif at is None:
            self._replace(op, values)
        else:
            self._is_in_order = False
            self._replace_roots(at, values, template.skipped)
        self._stack += reversed(ops)
        self._queued.update(ops)

    def _replace_roots(
        self, at: Placement, values: Sequence[SSAValue], skipped: Sequence[int]
    ) -> None:
        results = enumerate(result for root in at.roots for result in root.results)
        for old, new in zip((r for i, r in results if i not in skipped), values, strict=True):
            self._push_users(ir.users(old))
            replace_value(old, new, at.last)
        assert at.last.parent is not None
        for op in at.sinking:
            ir.move(op, at.last.parent, at.last)
        for op in (*at.roots, *at.dying):
            self._erase(op)

    def _try_edits(self, op: Operation) -> None:
        users = [user for result in op.results for user in ir.users(result)]
        used = tuple(ir.operands(op))  # what only its regions used is left to the next sweep
        for edit in self._edits[op.name]:
            if edit(op):
                tell_of_change(edit.__name__)
                self._push([op, *users])
                self._push_unused(used)
                self._outcome.changed, self._is_in_order = True, False
                return self._spend(edit.__name__, op)
        self._undecided[op] = None

    def _spend(self, name: str, op: Operation) -> None:
        self._recent.append(name)
        self._budget, self._spent = self._budget - 1, self._spent + 1
        if self._budget < 0:
            cycling = ", ".join(sorted(set(self._recent)))
            raise op_error(
                op,
                f"is still being rewritten after {REWRITES_FOR_EACH_OP} rewrites for each op; "
                f"these rules keep undoing or feeding each other: {cycling}. Guard one of them",
            )


def _stages(rules: RuleSet) -> list[RuleSet]:
    """Ever longer starts of a list. A rule joins when those before it have had the ops it takes."""
    listed, ends = list(rules), []
    wanted: set[str] = set()
    for index, rule in enumerate(listed):
        previous = listed[index - 1]
        is_twin = rule.function is previous.function and rule.root is previous.root
        is_spread = isinstance(rule, PatternRule) and len(rule.pattern.roots) > 1
        if index and not is_twin and (is_spread or wanted & rule.replaced_names):
            ends.append(index)
        wanted |= rule.inner_names
    return [RuleSet(listed[:end]) for end in (*ends, len(listed))]
