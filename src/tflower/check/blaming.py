"""Once a pass is known to change a program's values: which rule did it, and at which op."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from tflower.check.comparing import first_difference
from tflower.check.snapshots import Snapshot, run_anywhere
from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, collecting_warnings, diagnose
from tflower.passes.base import run_pass
from tflower.rewrite.listeners import Listener, listening
from tflower.rewrite.rules import Rule


class _FirstFew(Listener):
    """Lets only so many rewrites happen, and notes them."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self.rewrites: list[Diagnostic] = []

    def allows(self, rule: Rule, op: Operation) -> bool:
        return len(self.rewrites) < self._limit

    def applying(self, rule: Rule, op: Operation) -> None:
        self.rewrites.append(diagnose(op, f"was rewritten wrongly by the rule {rule.name}"))


def guilty_rewrite(before: Snapshot, passes: Sequence[ModulePass]) -> Diagnostic | None:
    """The first application of a rule after which the values differ, found by bisection."""

    def replay(listener: _FirstFew) -> ModuleOp:
        module = ir.clone(before.module, {})
        # A pass may refuse to leave work undone; what it has done so far still has to be right.
        with listening(listener), collecting_warnings(), suppress(TflowerError):
            for pass_ in passes:
                run_pass(pass_, module)
        return module

    def differs(count: int) -> bool:
        with suppress(TflowerError):
            return not isinstance(before.compare(replay(_FirstFew(count))), Snapshot)
        return False

    replay(everything := _FirstFew(float("inf")))
    rewrites = everything.rewrites
    count = bisect_left(range(len(rewrites) + 1), True, key=differs)
    return rewrites[count - 1] if 0 < count <= len(rewrites) else None


def first_changed_op(before: Snapshot, module: ModuleOp) -> Diagnostic | None:
    """The first op that is in both programs and gives other values."""
    old, new = (_values_by_place(before, version) for version in (before.module, module))
    for place, (op, expected) in old.items():
        actual = new.get(place, (op, []))[1]
        if len(actual) == len(expected):
            for was, now in zip(expected, actual, strict=True):
                if difference := first_difference({"its value": was}, {"its value": now}, False):
                    return diagnose(op, f"is the first that differs: {difference}", "note")
    return None


def _values_by_place(
    before: Snapshot, module: ModuleOp
) -> dict[tuple[int, str], tuple[Operation, list[Any]]]:
    found: dict[tuple[int, str], tuple[Operation, list[Any]]] = {}

    def observe(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        if operands and op.name.startswith("tf."):
            _, values = found.setdefault((id(op.location), op.name), (op, []))
            values += [result for result in results if isinstance(result, np.ndarray)]

    with suppress(TflowerError):
        run_anywhere(module, before.inputs, before.entry, observe)
    return found
