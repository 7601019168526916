"""A user's passes: of rules, of other passes, or written by hand."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import Any, TypeVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tflower.dialect import ir
from tflower.dialect.errors import TflowerError, diagnose, raise_if_any, warn
from tflower.dialect.functions import functions
from tflower.passes.infra.base import Pass
from tflower.passes.infra.manager import run_pipeline
from tflower.passes.infra.options import parse_pipeline
from tflower.passes.infra.registry import add_pass
from tflower.rewrite.diagnostics import mistake_at
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import Rule, RuleSet, definition_behind
from tflower.rules.catalog import add_rules

_PassType = TypeVar("_PassType", bound=type[ModulePass])


def register_pass(cls: _PassType) -> _PassType:
    """Make a pass known by its name, to `run_pipeline` and as a flag. Also a class decorator."""
    _register(cls, sys._getframe(1))
    return cls


def rule_pass(
    name: str,
    *rules: Rule | RuleSet | ModuleType | Iterable[Rule | RuleSet],
    removes: Iterable[Callable[..., Any]] = (),
    doc: str = "",
) -> type[Pass]:
    """Make and register a pass that applies rules until none applies.

    It also folds constants and deletes dead code. It fails if an op of `removes` is left.
    """
    caller = sys._getframe(1)
    try:
        rule_set = RuleSet(*rules)
    except TypeError as error:
        raise _mistake(caller, str(error)) from None
    banned = {f"tf.{definition_behind(op).name}" for op in removes}

    @dataclass(frozen=True)
    class OfRules(Pass):
        def run(self, module: ModuleOp) -> None:
            declined = Driver(rule_set).run(functions(module)).declined
            for op, why in declined.items():
                if op.name not in banned:
                    warn(diagnose(op, f"was not decomposed: {why}", "warning"))
            unmatched = "no rule matches it; --explain says why"
            raise_if_any(
                diagnose(op, f"is left after {name}: {declined.get(op, unmatched)}")
                for op in (ir.walk(module) if banned else ())
                if op.name in banned
            )

    names = dict.fromkeys(rule.name.partition(".")[0] for rule in rule_set)
    OfRules.name, OfRules.__doc__ = name, doc or f"Apply the rules {', '.join(names)}."
    _register(OfRules, caller)
    add_rules(rule_set)
    return OfRules


def pipeline_pass(
    name: str, *steps: str | ModulePass | type[ModulePass], doc: str = ""
) -> type[Pass]:
    """Make and register a pass that runs others. Text is in the syntax of `--pass-pipeline`."""
    caller = sys._getframe(1)
    passes: list[ModulePass] = []
    for step in steps:
        if isinstance(step, str):
            try:
                passes += parse_pipeline(step)
            except TflowerError as error:
                raise _mistake(caller, error.diagnostics[0].message) from None
        elif isinstance(made := step() if isinstance(step, type) else step, ModulePass):
            passes.append(made)
        else:
            raise _mistake(caller, f"{step!r} is not a pass; rule_pass makes one of rules")

    @dataclass(frozen=True)
    class OfPasses(Pass):
        is_pipeline = True

        def run(self, module: ModuleOp) -> None:
            run_pipeline(module, passes)

    OfPasses.name, OfPasses.__doc__ = name, doc or f"Run {', '.join(p.name for p in passes)}."
    _register(OfPasses, caller)
    return OfPasses


def _register(cls: type[ModulePass], caller: FrameType) -> None:
    name = getattr(cls, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise _mistake(caller, 'a pass needs a name that can be a flag, such as "lower-rsqrt"')
    if inspect.isabstract(cls):
        raise _mistake(caller, f"the pass {name} needs a method `run(self, module)`")
    try:
        add_pass(cls)
    except TflowerError as error:
        raise _mistake(caller, error.diagnostics[0].message) from None


def _mistake(caller: FrameType, message: str) -> TflowerError:
    return mistake_at(caller.f_code.co_filename, caller.f_lineno, message)
