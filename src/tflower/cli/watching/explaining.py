"""`--explain`: where rules applied, and what stopped the ones that came close."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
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
    closeness: float
    reason: str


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
        self._misses: dict[Rule, dict[Operation, _Miss]] = {}
        self._any_pass_ran = False

    def applying(self, rule: Rule, op: Operation) -> None:
        self._tried.add(rule.function)
        if rule in self._followed or not self._only_named:
            _remark(rule, f"rewrote {op.name}", op)

    def missed(self, rule: Rule, op: Operation, reason: str) -> None:
        if rule in self._followed:
            self._misses.setdefault(rule, {})[op] = _Miss(_closeness(rule, op), reason)

    def __call__(self, pass_: ModulePass, module: ModuleOp, run: Callable[[], None]) -> None:
        self._any_pass_ran = True
        try:
            run()
        finally:
            for rule, misses in self._misses.items():
                self._report_misses(rule, misses)
            self._misses = {}

    def _report_misses(self, rule: Rule, misses: dict[Operation, _Miss]) -> None:
        left = [op for op in misses if op.parent is not None]
        # What another rule has rewritten since matters only if there is nothing else to say.
        ops = left if left or rule.function in self._tried else list(misses)
        self._tried.add(rule.function)
        ops.sort(key=lambda op: -misses[op].closeness)
        most = _MISSES_SHOWN_OF_A_NAMED_RULE if self._only_named else _MISSES_SHOWN
        for op in ops[:most]:
            _remark(rule, f"did not rewrite {op.name}: {misses[op].reason}", op)
        if len(ops) > most:
            _remark(rule, f"came no closer at {len(ops) - most} more ops")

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
