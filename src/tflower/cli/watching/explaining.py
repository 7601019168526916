"""`--explain`: where rules applied, and what stopped the ones that came close."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from tflower.cli.progress import erase_progress
from tflower.cli.rule_names import home_of
from tflower.cli.shell import report
from tflower.dialect.errors import Diagnostic
from tflower.rewrite.listeners import Listener
from tflower.rewrite.pattern_rules import PatternRule
from tflower.rewrite.patterns import Bindings
from tflower.rewrite.rules import Rule
from tflower.rules.catalog import added_rules

_MISSES_SHOWN, _MISSES_SHOWN_OF_A_NAMED_RULE = 3, 20


class _Miss(NamedTuple):
    rule: Rule
    closeness: float
    reason: str


def _family(rule: Rule) -> Hashable:
    """The alternatives of one function, of which only the closest to an op is worth a remark."""
    return rule.function, rule.root.full_name


def _closeness(rule: Rule, op: Operation) -> float:
    """How many ops of the pattern fit. Closest of all is a match that only a guard refused."""
    if not isinstance(rule, PatternRule):
        return math.inf
    found = Bindings(commute=rule.commute)
    return math.inf if list(rule.ways(op, found)) else found.failure[0]


class Explainer(Listener):
    """Explains the `named` rules. With none: all applications, and the misses of users' rules."""

    def __init__(self, named: Sequence[Rule]) -> None:
        self._only_named = bool(named)
        self._followed = dict.fromkeys(named or added_rules())
        self._tried: set[Callable[..., object]] = set()
        self._misses: dict[Hashable, dict[Operation, _Miss]] = {}
        self._rewriters: dict[Operation, Callable[..., object]] = {}
        self._any_pass_ran = False

    def applying(self, rule: Rule, op: Operation) -> None:
        self._tried.add(rule.function)
        self._rewriters[op] = rule.function
        if rule in self._followed or not self._only_named:
            _remark(rule, f"rewrote {op.name}", op)

    def missed(self, rule: Rule, op: Operation, reason: str) -> None:
        if rule not in self._followed:
            return
        misses = self._misses.setdefault(_family(rule), {})
        miss = _Miss(rule, _closeness(rule, op), reason)
        earlier = misses.get(op)
        if earlier is None or earlier.rule is rule or earlier.closeness < miss.closeness:
            misses[op] = miss

    def __call__(self, pass_: ModulePass, module: ModuleOp, run: Callable[[], None]) -> None:
        self._any_pass_ran = True
        try:
            run()
        finally:
            for misses in self._misses.values():
                self._report_misses(misses)
            self._misses, self._rewriters = {}, {}

    def _report_misses(self, misses: dict[Operation, _Miss]) -> None:
        rule = next(iter(misses.values())).rule
        ops = [op for op in misses if self._is_of_interest(op, rule)]
        if not ops and rule.function not in self._tried:
            ops = list(misses)
        self._tried.add(rule.function)
        ops.sort(key=lambda op: -misses[op].closeness)
        most = _MISSES_SHOWN_OF_A_NAMED_RULE if self._only_named else _MISSES_SHOWN
        for op in ops[:most]:
            _remark(misses[op].rule, f"did not rewrite {op.name}: {misses[op].reason}", op)
        if len(ops) > most:
            _remark(rule, f"came no closer at {len(ops) - most} more ops")

    def _is_of_interest(self, op: Operation, rule: Rule) -> bool:
        """In a conversion, a smaller rule takes each op that the named fusion has missed."""
        went_to_another = self._rewriters.get(op, rule.function) is not rule.function
        return op.parent is not None or (self._only_named and went_to_another)

    def report_untried(self) -> None:
        roots: dict[Callable[..., object], list[Rule]] = {}
        for rule in self._followed:
            if self._any_pass_ran and rule.function not in self._tried:
                roots.setdefault(rule.function, []).append(rule)
        for rules in roots.values():
            wanted = " or ".join(dict.fromkeys(rule.root.full_name for rule in rules))
            _remark(rules[0], f"was never tried: no pass that has it met a {wanted}")


def _remark(rule: Rule, what: str, op: Operation | None = None) -> None:
    message = f"{rule.name} ({home_of(rule.function)}) {what}"
    erase_progress()
    report([Diagnostic(message, None if op is None else op.location, "remark")])
