"""Folds constants, and brings ops into their simplest form."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation

from tflower.dialect.errors import TflowerError, suggestion
from tflower.dialect.functions import functions
from tflower.passes.infra.base import Pass
from tflower.passes.simplify.flow_edits import EDITS
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import Rule, RuleSet
from tflower.rules import folds
from tflower.rules.canonical import (
    arithmetic,
    broadcasts,
    comparisons,
    control_flow,
    hoisting,
    identities,
    reshaping,
    state,
    upgrades,
)

_ON_TENSORS = (identities, upgrades, arithmetic, comparisons, reshaping, broadcasts, hoisting)
RULES = RuleSet(folds, *_ON_TENSORS, state, control_flow)


def _device_and_marks(op: Operation) -> dict[str, Attribute]:
    return {
        name: attr
        for name, attr in op.attributes.items()
        if name == "device" or (name.startswith("_") and name != "_output_shapes")
    }


def _rules_named(name: str) -> list[Rule]:
    found = [rule for rule in RULES if name in (rule.name, rule.function.__name__)]
    if not found:
        hint = suggestion(name, [rule.name for rule in RULES]) or "; `tflower check --list` has all"
        raise TflowerError(f"canonicalize has no rule named '{name}'{hint}")
    return found


def canonicalize(module: ModuleOp, exact: bool = False, disabled: Collection[str] = ()) -> bool:
    """Returns whether anything changed."""
    off = {found for name in disabled for found in _rules_named(name)}
    rules = RuleSet(rule for rule in RULES if (rule.exact or not exact) and rule not in off)
    driver = Driver(rules, edits=EDITS, follow_integers=True, inherit=_device_and_marks)
    return driver.run(functions(module)).changed


@dataclass(frozen=True)
class Canonicalize(Pass):
    """Fold constants and known shapes, apply TensorFlow's identities, and delete dead code.

    exact: leave out the rules that change rounding, or results at NaN, infinity or signed zero.
    disable-patterns: names of rules to leave out.
    The other options are tf-opt's, and change nothing: the pass always runs to a fixed point.
    """

    name = "canonicalize"
    exact: bool = False
    test_convergence: bool = False
    top_down: bool = True
    max_iterations: int = 10
    max_num_rewrites: int = -1
    region_simplify: Literal["disabled", "normal", "aggressive", "true", "false"] = "normal"
    disable_patterns: tuple[str, ...] = ()

    def run(self, module: ModuleOp) -> None:
        canonicalize(module, self.exact, self.disable_patterns)
