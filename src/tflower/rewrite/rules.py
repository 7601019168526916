"""What all rules have in common, and sets of them."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, TypeAlias

from xdsl.ir import Operation, SSAValue

from tflower.dialect.families import load_families, load_family
from tflower.dialect.opdefs import OpDef, opdef
from tflower.rewrite.builders import OpBuilder
from tflower.rewrite.diagnostics import mistake_in, refuse_redefinition
from tflower.rewrite.templates import Build
from tflower.rewrite.values import RuleError

_Function = Callable[..., Any]

Example: TypeAlias = Mapping[str, Any]
"""Operands and attributes by name, for `tflower check`. A tuple is the shape of a random
operand; a number, a list or an array is the operand's value."""


def is_built_in(function: _Function) -> bool:
    return function.__module__.startswith("tflower.")


class Match(NamedTuple):
    """One way in which a rule's left side fits an op."""

    inputs: Sequence[SSAValue]
    plain_values: Hashable
    """All that `build` depends on besides the inputs."""
    build: Build
    """It gives an entry for each result of each of `roots`."""
    roots: Sequence[Operation] = ()
    """The ops that are replaced, where the pattern has several of those or has effects."""
    ops: Sequence[Operation] = ()
    """Then also all that it has matched, in the pattern's order."""
    captured: Mapping[str, SSAValue] = {}


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    pass_name: ClassVar[str] = ""
    """For a rule that only one pass can apply, and not the driver."""

    name: str
    function: _Function
    """What its author wrote."""
    exact: bool
    """False if it changes rounding, the sign of a zero, or a result that was NaN or infinite."""
    tolerance: float | None = field(default=None, kw_only=True)
    """The relative error of a deliberate approximation. None allows rounding alone."""
    examples: Sequence[Example] = field(default=(), kw_only=True)
    """Instances that the checker tries besides those that it finds."""
    keeps_gradient: bool = field(default=True, kw_only=True)
    """False if the derivative of what it emits is not the op's gradient, corners apart."""

    def __post_init__(self) -> None:
        if self.tolerance is not None:
            if not isinstance(self.tolerance, int | float) or not 0 < self.tolerance < 1:
                raise mistake_in(self.function, "`tolerance=` must be a number between 0 and 1")
            if self.exact:
                raise mistake_in(self.function, "a rule with a `tolerance=` needs `exact=False`")
        earlier = self.function.__globals__.get(self.function.__name__)
        if isinstance(earlier, RuleSet):
            refuse_redefinition(self.function, [rule.function for rule in earlier])

    @property
    def stem(self) -> str:
        """The start of its name, which the rules of one function share."""
        return self.name.partition(".")[0]

    @cached_property
    def is_built_in(self) -> bool:
        return is_built_in(self.function)

    @property
    @abstractmethod
    def root(self) -> OpDef:
        """The op that the rule replaces."""

    @property
    def replaced_names(self) -> frozenset[str]:
        return frozenset({self.root.full_name})

    @property
    def inner_names(self) -> frozenset[str]:
        """Of the other ops that it matches besides the root."""
        return frozenset()

    @abstractmethod
    def matches(self, op: Operation, misses: list[str] | None = None) -> Iterable[Match]:
        """`misses` is told why the pattern did not fit, if it did not."""


class RuleSet:
    """Rules in the order in which they are tried. Takes rules, rule sets and whole modules."""

    def __init__(self, *sources: Rule | RuleSet | ModuleType | Iterable[Rule | RuleSet]) -> None:
        by_name: dict[str, Rule] = {}
        for found in _rules_in(sources):
            if by_name.setdefault(found.name, found) is not found:
                raise mistake_in(found.function, f"there is already a rule named '{found.name}'")
        self._rules = tuple(by_name.values())

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)

    def __repr__(self) -> str:
        return f"RuleSet({', '.join(found.name for found in self)})"

    @cached_property
    def by_root(self) -> dict[str, list[Rule]]:
        """The rules for each op, by its full name."""
        index: dict[str, list[Rule]] = {}
        for found in self._rules:
            index.setdefault(found.root.full_name, []).append(found)
        return index

    def for_op(self, name: str) -> Sequence[Rule]:
        return self.by_root.get(name, ())


class RuleTable(RuleSet):
    """The rules of packages with a file for each family, which `for_op` loads only as needed.

    The rules `ahead` are tried first.
    """

    def __init__(self, *packages: str, ahead: RuleSet | None = None) -> None:
        self._packages, self._ahead = packages, ahead or RuleSet()

    @cached_property
    def _rules(self) -> tuple[Rule, ...]:  # type: ignore[override]
        files = [file for package in self._packages for file in load_families(package)]
        return tuple(RuleSet(self._ahead, *files))

    def for_op(self, name: str) -> Sequence[Rule]:
        files = filter(None, (load_family(package, name) for package in self._packages))
        found = (rule for file in files for rule in _rules_of_file(file).for_op(name))
        return [*self._ahead.for_op(name), *found]


_rules_of_file = cache(RuleSet)


def _rules_in(source: Any) -> Iterator[Rule]:
    if isinstance(source, Rule):
        yield source
        return
    if isinstance(source, ModuleType):
        source = [value for value in vars(source).values() if isinstance(value, RuleSet)]
    elif isinstance(source, str) or not isinstance(source, Iterable):
        name = getattr(source, "__name__", source)
        raise TypeError(f"{name!r} is not a rule; a function needs @rule or @decomposition")
    for item in source:
        yield from _rules_in(item)


def definition_behind(op: _Function) -> OpDef:
    """The definition of `tf.X`."""
    if not isinstance(op, OpBuilder):
        given = repr(op)
        if isinstance(op, str):
            given = f"the string {given}"
        elif inspect.isfunction(op):
            given = f"the function '{op.__name__}'; a decorator takes its op in parentheses"
        raise RuleError(f"expected an op, such as tf.Rsqrt, but got {given}")
    return op.definition


def ops_named(names: Iterable[str]) -> list[OpBuilder]:
    """For a table that is keyed by the names of ops."""
    return [OpBuilder(opdef(name)) for name in names]
