"""A user's passes: of rules, of other passes, or written by hand."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import Any, TypeVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from tflower.dialect import ir
from tflower.dialect.custom_gradients import note_lost_marks
from tflower.dialect.errors import TflowerError, diagnose, raise_if_any, warn
from tflower.dialect.functions import functions
from tflower.dialect.ops import constant_of, find_ops, make_op
from tflower.dialect.traits import has_custom_gradient
from tflower.passes.infra.base import Pass
from tflower.passes.infra.gradient_functions import drop_custom_gradients
from tflower.passes.infra.manager import run_pipeline
from tflower.passes.infra.options import parse_pipeline
from tflower.passes.infra.registry import add_pass
from tflower.rewrite.conversion import Legal, Target, convert
from tflower.rewrite.diagnostics import mistake_at
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import Rule, RuleSet, definition_behind
from tflower.rewrite.type_conversion import TypeConversion, convert_types
from tflower.rewrite.values import RuleError
from tflower.rules import forwarding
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
    with _blaming(caller):
        rule_set = RuleSet(*rules)
        if isinstance(removes, str) or not isinstance(removes, Iterable):
            raise RuleError("`removes=` must be a list, as in [tf.Rsqrt]")
        banned = {definition_behind(op).full_name for op in removes}

    def run(module: ModuleOp) -> None:
        declined = Driver(rule_set, by_priority=True).run(functions(module)).declined
        for op, why in declined.items():
            if op.name not in banned:
                warn(diagnose(op, f"was not decomposed: {why}", "warning"))
        left = find_ops(module, banned)
        _refuse_leftovers(name, {op: declined.get(op, "") for op in left}, rule_set)

    return _pass_of_rules(name, rule_set, run, doc, caller)


def conversion_pass(
    name: str,
    *rules: Rule | RuleSet | ModuleType | Iterable[Rule | RuleSet],
    legal: Iterable[Legal],
    types: Mapping[str, str] | None = None,
    doc: str = "",
) -> type[Pass]:
    """Make and register a pass that applies rules, and fails unless only `legal` ops are left.

    `legal` lists dialects and ops, and pairs of one of those and a guard. `types` maps element
    types to those that take their place, before any rule is applied.
    """
    caller = sys._getframe(1)
    with _blaming(caller):
        rule_set, target = RuleSet(*rules), Target(legal)
        conversion = TypeConversion.of(types) if types else None

    def run(module: ModuleOp) -> None:
        if any(has_custom_gradient(op) and not target.is_legal(op) for op in ir.walk(module)):
            drop_custom_gradients(module)
            why = f"--{name} has dropped custom gradients; run --tf-gradients before it"
            note_lost_marks(module, why)
        _use_tf_constants(module, target)
        if conversion is not None:
            convert_types(module, conversion)
        left = convert(functions(module), _with_forwarding(rule_set), target, by_priority=True)
        _refuse_leftovers(name, left, rule_set)

    return _pass_of_rules(name, rule_set, run, doc, caller)


def _with_forwarding(rules: RuleSet) -> RuleSet:
    """An `IdentityN` that carried a custom gradient is in every training step of Keras."""
    taken = {rule.name for rule in rules}
    return RuleSet(rules, [rule for rule in RuleSet(forwarding) if rule.name not in taken])


def _use_tf_constants(module: ModuleOp, target: Target) -> None:
    """As in `tf-opt`, `-tf-einsum` writes its constants in the `arith` dialect."""
    for op in ir.walk(module):
        if op.name == "arith.constant" and not target.is_legal(op):
            (result,) = op.results
            if (value := constant_of(result)) is not None:
                attrs = {"value": value}
                new = make_op("Const", (), [result.type], op.location, attrs, op.parent, op)
                ir.replace(op, new.results)


def _refuse_leftovers(name: str, left: Mapping[Operation, str], rules: RuleSet) -> None:
    def usual(op: Operation) -> str:
        if any(op.name in rule.replaced_names for rule in rules):
            return "no rule matches it; --explain says why"
        return "no rule replaces such an op"

    raise_if_any(
        diagnose(op, f"is left after {name}: {why or usual(op)}") for op, why in left.items()
    )


def _pass_of_rules(
    name: str, rules: RuleSet, apply: Callable[[ModuleOp], None], doc: str, caller: FrameType
) -> type[Pass]:
    @dataclass(frozen=True)
    class OfRules(Pass):
        def run(self, module: ModuleOp) -> None:
            apply(module)

    names = dict.fromkeys(rule.stem for rule in rules)
    OfRules.name, OfRules.__doc__ = name, doc or f"Apply the rules {', '.join(names)}."
    OfRules.__module__ = caller.f_globals.get("__name__", "")
    _register(OfRules, caller)
    add_rules(rules)
    return OfRules


@contextmanager
def _blaming(caller: FrameType) -> Iterator[None]:
    try:
        yield
    except (TypeError, RuleError) as error:
        raise _mistake(caller, str(error)) from None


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
    OfPasses.__module__ = caller.f_globals.get("__name__", "")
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
