"""Every built-in rule. Passes import only the families that they use."""

from __future__ import annotations

import pkgutil
from importlib import import_module

from tflower import rules
from tflower.rewrite.rules import Rule, RuleSet

_added: list[Rule] = []


def builtin_rules() -> RuleSet:
    families = pkgutil.walk_packages(rules.__path__, f"{rules.__name__}.")
    return RuleSet(*(import_module(family.name) for family in families))


def add_rules(added: RuleSet) -> None:
    theirs = [rule for rule in added if not rule.function.__module__.startswith("tflower.")]
    _added[:] = RuleSet(_added, theirs)


def added_rules() -> RuleSet:
    """The rules of the files that `--load` has brought in."""
    return RuleSet(_added)
