"""Rules out most patterns for an op by a glance at what makes its operands."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.ops import CONSTANT_OPS
from tflower.dialect.traits import COMMUTATIVE
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.guards import is_rounding_of
from tflower.rewrite.pattern_rules import PatternRule
from tflower.rewrite.patterns import Capture, Placeholder, Result
from tflower.rewrite.rules import Rule, RuleSet

_MAX_OPERANDS = 5


class _Index(dict[str, Sequence[Rule]]):
    """The rules for each name of an op that has come up."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules
        self.only_decomposed: set[str] = set()
        """The names for which each rule takes just the op, with its operands as they are."""
        self.has_deep_patterns = self.has_several_roots = False

    def __missing__(self, name: str) -> Sequence[Rule]:
        found = self[name] = self._rules.for_op(name)
        if all(type(rule).matches is Decomposition.matches for rule in found):
            self.only_decomposed.add(name)
        for rule in found:
            if isinstance(rule, PatternRule):
                self.has_deep_patterns |= len(rule.pattern.nodes) > 1
                self.has_several_roots |= len(rule.pattern.roots) > 1
        return found


class Prefilter:
    """The answer is remembered for each op name with the kinds of its operands."""

    def __init__(self, rules: RuleSet) -> None:
        self.rules = _Index(rules)
        self._answers: dict[Hashable, tuple[Sequence[Rule], object]] = {}

    def for_op(self, op: Operation, constants: Mapping[SSAValue, DenseAttr]) -> Sequence[Rule]:
        """`constants` has the values of some constants."""
        operands = ir.operands(op)
        key: Hashable
        if len(operands) == 2:  # most ops, so it pays to spell it out
            a, b = operands
            first = constants.get(a) or type(getattr(a, "op", None))
            second = constants.get(b) or type(getattr(b, "op", None))
            kinds, key = [first, second], (op.name, id(first), id(second))
        elif len(operands) <= _MAX_OPERANDS:
            kinds = [constants.get(v) or type(getattr(v, "op", None)) for v in operands]
            key = (op.name, *map(id, kinds))
        else:
            return self.rules[op.name]
        answer = self._answers.get(key)
        if answer is None:
            listed = [rule for rule in self.rules[op.name] if _may_match(rule, kinds)]
            answer = self._answers[key] = listed, kinds  # holds the kinds, so that their ids last
        return answer[0]


def _may_match(rule: Rule, kinds: list[Any]) -> bool:
    if not isinstance(rule, PatternRule) or rule.root.has_variadic_input:
        return True
    orders = [kinds, kinds[::-1]] if rule.root.full_name in COMMUTATIVE else [kinds]
    wanted = rule.pattern.root.inputs
    return any(all(_may_be(rule, *pair) for pair in zip(wanted, o, strict=True)) for o in orders)


def _may_be(rule: PatternRule, wanted: Any, kind: Any) -> bool:
    made_by = getattr(kind, "name", None)
    if isinstance(wanted, Result):
        name = wanted.node.definition.full_name
        return name in CONSTANT_OPS if isinstance(kind, DenseAttr) else name == made_by
    guards = [g for g in rule.pattern.guards if g.name == "is_filled_with" and g.args[0] is wanted]
    numbers = [guard.args[1] for guard in guards if len(guard.args) == 2]
    if not isinstance(wanted, Placeholder):
        numbers.append(wanted)
    if not numbers and not (isinstance(wanted, Capture) and wanted.constant_only):
        return True
    if not isinstance(kind, DenseAttr):
        return made_by in CONSTANT_OPS or made_by == "stablehlo.broadcast_in_dim"
    plain = [number for number in numbers if isinstance(number, int | float)]
    return all(
        kind.is_splat and is_rounding_of(kind.stored_elements()[0], number, kind.spec.dtype)
        for number in plain
    )
