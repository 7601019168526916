"""Every built-in rule. Passes import only the families that they use."""

from __future__ import annotations

import pkgutil
from importlib import import_module

from tflower import rules
from tflower.rewrite.diagnostics import mistake_in
from tflower.rewrite.rules import Rule, RuleSet

_added: list[Rule] = []


def builtin_rules() -> RuleSet:
    families = pkgutil.walk_packages(rules.__path__, f"{rules.__name__}.")
    return RuleSet(*(import_module(family.name) for family in families))


def add_rules(added: RuleSet) -> None:
    theirs = [rule for rule in added if not rule.is_built_in]
    if not theirs:
        return
    # A rule that its module has defined again takes the place of the old one.
    functions = {_key(rule): rule.function for rule in theirs}
    kept = [rule for rule in _added if functions.get(_key(rule), rule.function) is rule.function]
    _added[:] = RuleSet(kept, theirs)


def _key(rule: Rule) -> tuple[str, str]:
    return rule.function.__module__, rule.stem


def added_rules() -> RuleSet:
    """The rules of the files that `--load` has brought in."""
    return RuleSet(_added)


def refuse_built_in_names() -> None:
    """Fail if a user's rule has a built-in one's name. Slow, as it imports all of those."""
    taken = {rule.stem for rule in builtin_rules()} if _added else set()
    for rule in _added:
        if (name := rule.stem) in taken:
            message = f"there is already a built-in rule named '{name}'; rename yours"
            raise mistake_in(rule.function, message)
