"""Every built-in rule. Passes import only the families that they use."""

from __future__ import annotations

import pkgutil
from importlib import import_module

from tflower import rules
from tflower.rewrite.rules import RuleSet


def builtin_rules() -> RuleSet:
    families = pkgutil.walk_packages(rules.__path__, f"{rules.__name__}.")
    return RuleSet(*(import_module(family.name) for family in families))
