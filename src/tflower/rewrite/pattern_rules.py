"""`@rule`: a rule that replaces the last op of a pattern."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, overload

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.opdefs import OpDef
from tflower.rewrite.diagnostics import blaming
from tflower.rewrite.guards import Declined, Guard
from tflower.rewrite.patterns import (
    AttrCapture,
    Bindings,
    Capture,
    Member,
    Node,
    Recorder,
    Result,
    match_node,
)
from tflower.rewrite.rules import Example, Match, Rule, RuleSet
from tflower.rewrite.values import TRACER, RuleError, Val

_Answer = TypeVar("_Answer", bound=Hashable)
_Function = Callable[..., Any]


@dataclass(frozen=True)
class Rewrite:
    """What a `@rule` function returns: match `pattern`, and where the guards hold, emit `to()`."""

    pattern: Val | Sequence[Val] | None
    """None is what the last op of the pattern gives if it has no results."""
    to: Callable[[], Any]
    where: Sequence[Guard] = ()

    def __post_init__(self) -> None:
        if not callable(self.to):
            raise RuleError("`to=` must be a function, as in `to=lambda: x`")
        if not isinstance(self.where, Sequence) or any(map(callable, self.where)):
            raise RuleError("`where=` must list guards with their arguments, as in [is_float(x)]")


class _Replayer:
    """The tracer under which a rule's function runs again, now on the ops that it matched."""

    def __init__(self, results: Iterable[list[Val]]) -> None:
        self._results = iter(results)

    def call(self, definition: OpDef, inputs: list[Any], attrs: dict[str, Any]) -> list[Val]:
        return next(self._results)

    def ask(self, value: SSAValue, question: Callable[[SSAValue], _Answer]) -> _Answer:
        raise RuleError("a pattern cannot look at constants; use a guard, or `to=`")


def _run_under(tracer: Any, function: _Function, arguments: Mapping[str, Any]) -> Rewrite:
    token = TRACER.set(tracer)
    try:
        rewrite = function(**arguments)
    finally:
        TRACER.reset(token)
    if not isinstance(rewrite, Rewrite):
        raise RuleError("a @rule must return Rewrite(pattern, to=lambda: ...)")
    return rewrite


class Pattern(NamedTuple):
    root: Node
    nodes: tuple[Node, ...]
    """In the order in which the rule's function states them."""
    parameters: dict[str, Capture | AttrCapture]
    guards: tuple[Guard, ...]


@dataclass(frozen=True, eq=False)
class PatternRule(Rule):
    """Replaces the last op of a pattern. `fixed` are its arguments from `each=`."""

    pattern: Pattern
    fixed: Mapping[str, Any] = field(default_factory=dict)
    commute: bool = True

    @property
    def root(self) -> OpDef:
        return self.pattern.root.definition

    @cached_property
    def _producers(self) -> frozenset[str]:
        """The ops that have to make operands of the root. Most attempts fail on this."""
        inputs = self.pattern.root.inputs
        return frozenset(f"tf.{x.node.definition.name}" for x in inputs if isinstance(x, Result))

    def matches(self, op: Operation, misses: list[str] | None = None) -> Iterator[Match]:
        producers = (p.name for p in map(ir.producer, ir.operands(op)) if p)
        if misses is None and self._producers and self._producers.difference(producers):
            return
        found, matched = Bindings(commute=self.commute), False
        for _ in match_node(self.pattern.root, op, found):
            matched = True
            ops = {node: [op] for node, op in found.ops.items()} | found.runs
            yield self._match(dict(found.values), dict(found.attrs), ops)
        if misses is not None and not matched:
            misses.append(found.failure[1])

    def _match(
        self, values: dict[str, Any], attrs: dict[str, Any], ops: dict[Node, list[Operation]]
    ) -> Match:
        groups = [values[name] for name in self.pattern.parameters if name in values]
        groups += [list(op.results) for node in self.pattern.nodes for op in ops[node]]
        inputs = [value for g in groups for value in (g if isinstance(g, list) else [g])]
        sizes = tuple(len(g) if isinstance(g, list) else None for g in groups)

        def build(vals: list[Val]) -> Any:
            rest = iter(vals)
            bound: Any = [
                next(rest) if n is None else list(itertools.islice(rest, n)) for n in sizes
            ]
            names = [name for name in self.pattern.parameters if name in values]
            arguments = {**self.fixed, **attrs, **dict(zip(names, bound, strict=False))}
            rewrite = _run_under(_Replayer(bound[len(names) :]), self.function, arguments)
            stated = self.pattern.guards  # with lists in the pattern, their number may differ
            for index, condition in enumerate(rewrite.where):
                if not condition:
                    about = _subject_of(stated[index]) if len(stated) == len(rewrite.where) else ""
                    raise Declined(f"the guard {condition} does not hold{about}")
            return rewrite.to()

        return Match(inputs, (sizes, *sorted(attrs.items())), build)


def _subject_of(stated: Guard) -> str:
    """Which part of the pattern a guard is about."""
    parts = [repr(arg) for arg in getattr(stated, "args", ()) if isinstance(arg, Val)]
    return f" for {' and '.join(parts)}" if parts else ""


def _record(function: _Function, fixed: Mapping[str, Any]) -> Pattern:
    parameters: dict[str, Capture | AttrCapture] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = str(parameter.annotation)
        if name in fixed:
            continue
        if parameter.kind is parameter.KEYWORD_ONLY:
            parameters[name] = AttrCapture(name)
        else:
            parameters[name] = Capture(name, "Const" in annotation, annotation.startswith("list["))
    recorder = Recorder()
    rewrite = _run_under(recorder, function, {**fixed, **parameters})
    root: Any = rewrite.pattern
    if root is None and recorder.nodes:
        root = Result(recorder.nodes[-1], 0)
    elif isinstance(root, Sequence):
        root = root[0]
    if not isinstance(root, Result):
        raise RuleError("the pattern of a Rewrite must be the result of an op")
    reached = set(map(id, _parts_of(root.node)))
    for part in (*recorder.nodes, *parameters.values()):
        if id(part) not in reached:
            raise RuleError(f"{part} is not part of the pattern; what is new belongs in `to=`")
    return Pattern(root.node, tuple(recorder.nodes), parameters, tuple(rewrite.where))


def _parts_of(part: Any) -> Iterator[Any]:
    yield part
    if isinstance(part, Result):
        yield from _parts_of(part.node)
    elif isinstance(part, Member):
        yield part.variable
    elif isinstance(part, Node):
        yield from _parts_of([*part.inputs, *part.attrs.values()])
    elif isinstance(part, list | tuple):
        for item in part:
            yield from _parts_of(item)


@overload
def rule(function: Callable[..., Rewrite], /) -> RuleSet: ...
@overload
def rule(
    *,
    exact: bool = True,
    each: Mapping[str, Sequence[Any]] | None = None,
    commute: bool = True,
    tolerance: float | None = None,
    examples: Sequence[Example] = (),
) -> Callable[[Callable[..., Rewrite]], RuleSet]: ...
def rule(
    function: _Function | None = None,
    /,
    *,
    exact: bool = True,
    each: Mapping[str, Sequence[Any]] | None = None,
    commute: bool = True,
    tolerance: float | None = None,
    examples: Sequence[Example] = (),
) -> Any:
    """Make a rule of a function that returns a `Rewrite`.

    Its parameters match values (`Val`, `Const`, `list[Val]`) and, if keyword-only, attributes.
    `each={"op": [tf.Sin, tf.Cos]}` makes one rule for each value of the parameter `op`;
    several lists go in step. Without `commute`, operands match only in the order given.
    """

    def make(function: _Function) -> RuleSet:
        rules = []
        for values in zip(*each.values(), strict=True) if each else [()]:
            fixed = dict(zip(each or (), values, strict=True))
            labels = [getattr(value, "__name__", str(value)) for value in values[:1]]
            name = ".".join([function.__name__, *labels])
            with blaming(function):
                pattern = _record(function, fixed)
            fields = (name, function, exact, pattern, fixed, commute)
            rules.append(PatternRule(*fields, tolerance=tolerance, examples=examples))
        return RuleSet(rules)

    return make if function is None else make(function)
