"""Once a pass is known to change a program's values: which rule did it, and at which op."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from tflower.check.numerics.comparing import far_apart, first_difference
from tflower.check.numerics.snapshots import compare
from tflower.check.numerics.versions import Version
from tflower.check.numerics.widening import Widened, widened
from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, collecting_warnings, diagnose
from tflower.passes.infra.base import run_pass
from tflower.rewrite.listeners import Listener, listening
from tflower.rewrite.rules import Rule
from tflower.rewrite.type_conversion import TypeConversion
from tflower.rules.collections.buffers import CollectionRule


class _FirstFew(Listener):
    """Lets only so many rewrites happen, and notes them."""

    def __init__(self, limit: float, approximations: bool) -> None:
        self._limit, self._approximations = limit, approximations
        self.rewrites: list[Diagnostic] = []
        self.dtypes: dict[str, str] = {}

    def allows(self, rule: Rule, op: Operation) -> bool:
        if isinstance(rule, CollectionRule):  # half a decomposed collection is no program
            return True
        is_wanted = self._approximations or rule.tolerance is None
        return is_wanted and len(self.rewrites) < self._limit

    def applying(self, rule: Rule, op: Operation) -> None:
        if isinstance(rule, TypeConversion):
            self.dtypes |= rule.dtypes
            self.rewrites.append(
                Diagnostic(f"it needs more range or digits than {rule.name} leaves")
            )
        elif not isinstance(rule, CollectionRule):
            self.rewrites.append(diagnose(op, f"was rewritten wrongly by the rule {rule.name}"))


def _replay(before: Version, passes: Sequence[ModulePass], listener: Listener) -> ModuleOp:
    module = ir.clone(before.source, {})
    with listening(listener), collecting_warnings():
        for pass_ in passes:
            # A pass may refuse to leave work undone; what it has done still has to be right.
            with suppress(TflowerError):
                run_pass(pass_, module)
    return module


def without_approximations(
    before: Version, passes: Sequence[ModulePass]
) -> tuple[ModuleOp, dict[str, str]]:
    """What the passes give if the rules that have a tolerance are off, and the types converted."""
    listener = _FirstFew(math.inf, approximations=False)
    return _replay(before, passes, listener), listener.dtypes


def guilty_rewrite(
    before: Version, passes: Sequence[ModulePass], tolerance: float | None
) -> Diagnostic | None:
    """The first application of a rule after which the values differ, found by bisection.

    Without a `tolerance`, the rules that have one are turned off.
    """
    approximations = tolerance is not None

    def differs(count: int) -> bool:
        with suppress(TflowerError):
            module = _replay(before, passes, listener := _FirstFew(count, approximations))
            return not isinstance(compare(before, module, tolerance, listener.dtypes), Version)
        return False

    _replay(before, passes, everything := _FirstFew(math.inf, approximations))
    rewrites = everything.rewrites
    count = bisect_left(range(len(rewrites) + 1), True, key=differs)
    return rewrites[count - 1] if 0 < count <= len(rewrites) else None


def first_changed_op(before: Version, module: ModuleOp) -> Diagnostic | None:
    """The first op that is in both programs and gives other values."""
    if isinstance(before, Widened):
        module = widened(module, before.widening)
    old, new = (_values_by_place(before, version) for version in (before.module, module))
    key = "its value"
    for place, (op, expected) in old.items():
        actual = new.get(place, (op, []))[1]
        if len(actual) == len(expected):
            for was, now in zip(expected, actual, strict=True):
                if difference := first_difference({key: was}, {key: now}, far_apart):
                    return diagnose(op, f"is the first that differs: {difference}", "note")
    return None


def _values_by_place(
    before: Version, module: ModuleOp
) -> dict[tuple[int, str], tuple[Operation, list[Any]]]:
    found: dict[tuple[int, str], tuple[Operation, list[Any]]] = {}

    def observe(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        if operands and op.name.startswith("tf."):
            _, values = found.setdefault((id(op.location), op.name), (op, []))
            values += [result for result in results if isinstance(result, np.ndarray)]

    with suppress(TflowerError):
        Version(module, before.inputs, before.entry).run(observe)
    return found
