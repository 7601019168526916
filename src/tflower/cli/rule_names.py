"""The rules that a name on the command line stands for, and where each is written."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence

from tflower.dialect.errors import TflowerError, suggestion
from tflower.dialect.plugins import load_plugins
from tflower.rewrite.rules import Rule
from tflower.rules.catalog import added_rules, builtin_rules


def all_rules() -> list[Rule]:
    load_plugins()
    return [*added_rules(), *builtin_rules()]


def goes_by(rule: Rule, name: str) -> bool:
    """A function's name stands for all of its rules, such as `adam` for `adam.ApplyAdam`."""
    return name in (rule.name, rule.stem)


def rules_named(names: Sequence[str]) -> list[Rule]:
    known = all_rules() if names else []
    chosen: list[Rule] = []
    for name in names:
        found = [rule for rule in known if goes_by(rule, name)]
        if not found:
            hint = suggestion(name, {rule.stem for rule in known})
            raise TflowerError(
                f"there is no rule named '{name}'{hint or '; `tflower check --list` names them'}"
            )
        # A user's rule hides a built-in one, so that a new release cannot take its name.
        chosen += [rule for rule in found if not rule.is_built_in] or found
    return chosen


def home_of(function: Callable[..., object]) -> str:
    """`file:line`; for what is built in, from the package down."""
    code, module = inspect.unwrap(function).__code__, function.__module__
    file = module.replace(".", "/") + ".py" if module.startswith("tflower.") else code.co_filename
    return f"{file.removeprefix(os.getcwd() + os.sep)}:{code.co_firstlineno}"
