"""Everything that `tflower check` tests, and the same test from Python."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from types import ModuleType

from tflower.check.rules import collection_rules, gradients, lowerings, padded_forms, rewrites
from tflower.check.rules.rewrites import subjects_of
from tflower.check.rules.verdicts import USERS_INSTANCES, Effort, Subject, require_passed
from tflower.dialect.errors import TflowerError, suggestion
from tflower.rewrite.rules import Rule, RuleSet
from tflower.rules.catalog import added_rules, builtin_rules


def all_subjects() -> list[Subject]:
    kinds = (rewrites, lowerings, padded_forms, collection_rules, gradients)
    found = [subject for kind in kinds for subject in kind.subjects()]
    return lowerings.with_open_sizes_too(found, [*builtin_rules(), *added_rules()])


def select(subjects: Sequence[Subject], prefixes: Sequence[str]) -> list[Subject]:
    """Those whose names start with one of the prefixes. A whole name picks only its own.

    With no prefix: the user's own, if any are loaded, or else all.
    """
    if not prefixes:
        return [subject for subject in subjects if subject.loaded] or list(subjects)
    names = [subject.name for subject in subjects]
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in names):
            known = [*names, *(name.partition(".")[0] for name in names)]
            hint = suggestion(prefix, known) or "; --list shows the names"
            if prefix.endswith(".py"):
                hint = f"; for the rules of a file, write --load {prefix}"
            raise TflowerError(f"there is no rule named '{prefix}'{hint}")
    starts = tuple(prefix for prefix in prefixes if prefix not in names)
    return [s for s in subjects if s.name in prefixes or s.name.startswith(starts)]


def check_rules(
    *rules: Rule | RuleSet | ModuleType | Iterable[Rule | RuleSet],
    instances: int | None = None,
    seed: int = 0,
) -> None:
    """Test rules with numbers. Raises `AssertionError` unless each of them passes.

    Takes rules, rule sets and modules that hold them. The message has a counterexample for each
    wrong rule, and the reason for each that could not be checked.
    """
    __tracebackhide__ = True  # pytest shows the message, and not this function
    effort = Effort(instances or USERS_INSTANCES, seed, is_asked_for=bool(instances))
    listed = RuleSet(*rules)
    subjects = lowerings.with_open_sizes_too(subjects_of(listed), listed)
    require_passed([subject.check(effort) for subject in subjects], "rules")
