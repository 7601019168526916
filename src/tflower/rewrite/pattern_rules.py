"""`@rule`: a rule that replaces the roots of a pattern."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, overload

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.effects import Effect, declared_effect
from tflower.dialect.opdefs import OpDef
from tflower.rewrite.diagnostics import blaming
from tflower.rewrite.guards import Declined, Guard
from tflower.rewrite.patterns import (
    AttrCapture,
    Bindings,
    Capture,
    Member,
    Node,
    Placeholder,
    Recorder,
    Result,
    match_node,
    match_roots,
)
from tflower.rewrite.rules import Example, Match, Rule, RuleSet
from tflower.rewrite.templates import flattened
from tflower.rewrite.values import TRACER, RuleError, Val

_Answer = TypeVar("_Answer", bound=Hashable)
_Function = Callable[..., Any]

MAX_ALTERNATIVES = 64


@dataclass(frozen=True)
class Rewrite:
    """What a `@rule` function returns: match `pattern`, and where the guards hold, emit `to()`."""

    pattern: Val | Sequence[Val | None] | None
    """The values that `to` replaces. An op without results gives None, and is always replaced."""
    to: Callable[[], Any]
    where: Sequence[Guard] = ()

    def __post_init__(self) -> None:
        if not callable(self.to):
            raise RuleError("`to=` must be a function, as in `to=lambda: x`")
        if not isinstance(self.where, Sequence) or any(map(callable, self.where)):
            raise RuleError("`where=` must list guards with their arguments, as in [is_float(x)]")


class _Replayer(Recorder):
    """The tracer under which a rule's function runs again, now on the ops that it matched."""

    def __init__(self, pattern: Pattern, results: Mapping[Node, list[Val]]) -> None:
        super().__init__(pattern.choices)
        calls: list[list[Val]] = []
        for node in pattern.recorded:
            if node.repeats:
                calls += ([result] for result in results.get(node, ()))
            else:
                unmatched: list[Val] = [Result(node, i) for i in range(node.result_count)]
                calls.append(results.get(node, unmatched))
        self._calls = iter(calls)

    def call(self, definition: OpDef, inputs: list[Any], attrs: dict[str, Any]) -> list[Val]:
        return next(self._calls)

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
    """With one choice made at each `either`."""

    roots: tuple[Node, ...]
    """The ops that are replaced, in the order in which the rule's function states them."""
    listed: tuple[Result, ...]
    """Those of their results that `to` gives a value for."""
    nodes: tuple[Node, ...]
    recorded: tuple[Node, ...]
    """The nodes, and those of the alternatives that were not chosen."""
    choices: tuple[int, ...]
    parameters: dict[str, Capture | AttrCapture]
    absent: dict[str, Any]
    """What each parameter is given that only other alternatives have: None, or an empty list."""
    guards: tuple[Guard, ...]

    @property
    def root(self) -> Node:
        """The one at which a match starts."""
        return self.roots[-1]


@dataclass(frozen=True, eq=False)
class PatternRule(Rule):
    """Replaces the roots of a pattern. `fixed` are its arguments from `each=`."""

    pattern: Pattern
    fixed: Mapping[str, Any] = field(default_factory=dict)
    commute: bool = True

    @property
    def root(self) -> OpDef:
        return self.pattern.root.definition

    @property
    def replaced_names(self) -> frozenset[str]:
        return frozenset(node.definition.full_name for node in self.pattern.roots)

    @property
    def inner_names(self) -> frozenset[str]:
        inner = (node for node in self.pattern.nodes if node is not self.pattern.root)
        return frozenset(node.definition.full_name for node in inner)

    @cached_property
    def is_shallow(self) -> bool:
        """Whether it matches one op whatever its operands are."""
        inputs = self.pattern.root.inputs
        free = {x.name for x in inputs if isinstance(x, Capture) and not x.constant_only}
        return len(self.pattern.nodes) == 1 and len(free) == len(inputs)

    @cached_property
    def _producers(self) -> frozenset[str]:
        """The ops that have to make operands of the root. Most attempts fail on this."""
        inputs = self.pattern.root.inputs
        return frozenset(x.node.definition.full_name for x in inputs if isinstance(x, Result))

    @cached_property
    def _needs_placing(self) -> bool:
        nodes = self.pattern.nodes
        has_effects = any(declared_effect(node.definition) is not Effect.NONE for node in nodes)
        return len(self.pattern.roots) > 1 or (has_effects and len(nodes) > 1)

    def ways(self, op: Operation, found: Bindings) -> Iterator[None]:
        """Yields once for each way in which the pattern fits, with `found` filled in meanwhile."""
        roots = self.pattern.roots
        for _ in match_node(self.pattern.root, op, found):
            yield from match_roots(roots, found) if len(roots) > 1 else [None]

    def matches(self, op: Operation, misses: list[str] | None = None) -> Iterator[Match]:
        producers = (p.name for p in map(ir.producer, ir.operands(op)) if p)
        if misses is None and self._producers and self._producers.difference(producers):
            return
        found, matched = Bindings(commute=self.commute), False
        for _ in self.ways(op, found):
            matched = True
            ops = {node: [op] for node, op in found.ops.items()} | found.runs
            yield self._match(dict(found.values), dict(found.attrs), ops)
        if misses is not None and not matched:
            misses.append(found.failure[1])

    def _match(
        self, values: dict[str, Any], attrs: dict[str, Any], ops: dict[Node, list[Operation]]
    ) -> Match:
        pattern = self.pattern
        names = [name for name in pattern.parameters if name in values]
        groups = [values[name] for name in names]
        groups += [[r for op in ops[node] for r in op.results] for node in pattern.nodes]
        sizes = tuple(len(g) if isinstance(g, list) else None for g in groups)

        def build(vals: list[Val]) -> Any:
            rest = iter(vals)
            bound: Any = [
                next(rest) if n is None else list(itertools.islice(rest, n)) for n in sizes
            ]
            captured = dict(zip(names, bound, strict=False)) | pattern.absent
            results = dict(zip(pattern.nodes, bound[len(names) :], strict=True))
            replayer = _Replayer(pattern, results)
            rewrite = _run_under(replayer, self.function, {**self.fixed, **attrs, **captured})
            _require_guards(rewrite.where, pattern.guards)
            return _for_each_result(rewrite.to(), pattern, results)

        match = Match(flattened(groups), (sizes, *sorted(attrs.items())), build)
        if not self._needs_placing:
            return match
        return match._replace(
            roots=[ops[root][0] for root in pattern.roots],
            ops=[op for node in pattern.nodes for op in ops[node]],
            captured={name: values[name] for name in names if not isinstance(values[name], list)},
        )


def _require_guards(guards: Sequence[Guard], stated: Sequence[Guard]) -> None:
    """With lists in the pattern, there may be more or fewer guards than were `stated`."""
    for index, condition in enumerate(guards):
        if len(stated) == len(guards) and _is_about_another_alternative(condition, stated[index]):
            continue
        if not condition:
            about = _subject_of(stated[index]) if len(stated) == len(guards) else ""
            raise Declined(f"the guard {condition} does not hold{about}")


def _is_about_another_alternative(guard: Guard, stated: Guard) -> bool:
    pairs = zip(getattr(guard, "args", ()), getattr(stated, "args", ()), strict=False)
    return any(
        isinstance(now, Placeholder) or (now is None and isinstance(was, Val)) for now, was in pairs
    )


def _subject_of(stated: Guard) -> str:
    """Which part of the pattern a guard is about."""
    parts = [repr(arg) for arg in getattr(stated, "args", ()) if isinstance(arg, Val)]
    return f" for {' and '.join(parts)}" if parts else ""


def _for_each_result(returned: Any, pattern: Pattern, results: Mapping[Node, list[Val]]) -> Any:
    """What `to` has given, as an entry for each result of each root."""
    given, listed = flattened(returned), pattern.listed
    if len(given) != len(listed):
        if len(pattern.roots) == 1:
            return returned  # a value for each result of the root, listed or not
        raise RuleError(f"`to` gives {len(given)} values for the {len(listed)} of the pattern")
    by_place = {(x.node, x.index): value for x, value in zip(listed, given, strict=True)}
    return [by_place.get((root, i)) for root in pattern.roots for i in range(len(results[root]))]


def _patterns(function: _Function, fixed: Mapping[str, Any]) -> list[Pattern]:
    """One for each way to choose among its alternatives."""
    parameters: dict[str, Capture | AttrCapture] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = str(parameter.annotation)
        if name in fixed:
            continue
        if parameter.kind is parameter.KEYWORD_ONLY:
            parameters[name] = AttrCapture(name)
        else:
            parameters[name] = Capture(name, "Const" in annotation, annotation.startswith("list["))
    found: dict[Hashable, Pattern] = {}
    used: set[int | str] = set()
    choices: list[int] | None = []
    for _ in range(MAX_ALTERNATIVES * 16):  # those within one that is not chosen are all alike
        assert choices is not None
        recorder = Recorder(choices)
        pattern = _record(
            _run_under(recorder, function, {**fixed, **parameters}), recorder, parameters
        )
        found.setdefault(tuple(map(repr, (*pattern.roots, *pattern.listed))), pattern)
        used |= {*map(pattern.recorded.index, pattern.nodes), *pattern.parameters}
        if (choices := _next_choices(recorder)) is None:
            break
    if choices is not None or len(found) > MAX_ALTERNATIVES:
        raise RuleError(f"its alternatives make more than {MAX_ALTERNATIVES} patterns; split it")
    for key, part in (*enumerate(recorder.nodes), *parameters.items()):
        if key not in used:
            raise RuleError(f"{part} is not part of the pattern; what is new belongs in `to=`")
    return list(found.values())


def _next_choices(recorder: Recorder) -> list[int] | None:
    for index in reversed(range(len(recorder.counts))):
        if recorder.choices[index] + 1 < recorder.counts[index]:
            return [*recorder.choices[:index], recorder.choices[index] + 1]
    return None


def _record(
    rewrite: Rewrite, recorder: Recorder, parameters: Mapping[str, Capture | AttrCapture]
) -> Pattern:
    listed = flattened(rewrite.pattern)
    replaced = {value.node for value in listed if isinstance(value, Result)}
    roots = [node for node in recorder.nodes if node in replaced or not node.definition.outputs]
    if not roots or not all(isinstance(value, Result) for value in listed):
        raise RuleError("the pattern of a Rewrite must be the result of an op")
    if len({(value.node, value.index) for value in listed}) < len(listed):
        raise RuleError("the pattern lists one value twice")
    _require_connected(roots)
    reached = set(map(id, _parts_of(roots)))
    return Pattern(
        tuple(roots),
        tuple(listed),
        tuple(node for node in recorder.nodes if id(node) in reached),
        tuple(recorder.nodes),
        tuple(recorder.choices),
        {name: part for name, part in parameters.items() if id(part) in reached},
        {
            n: [] if getattr(x, "many", False) else None
            for n, x in parameters.items()
            if id(x) not in reached
        },
        tuple(rewrite.where),
    )


def _require_connected(roots: Sequence[Node]) -> None:
    """A further root is looked for among the users of what has been matched."""

    def values(root: Node) -> set[int]:
        return {id(part) for part in _parts_of(root) if isinstance(part, Node | Capture)}

    *pending, first = roots
    known = values(first)
    while joined := [root for root in pending if not known.isdisjoint(values(root))]:
        pending = [root for root in pending if root not in joined]
        known = known.union(*map(values, joined))
    if pending:
        raise RuleError(f"{pending[0]} shares no value with the rest of the pattern")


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
            with blaming(function):
                patterns = _patterns(function, fixed)
            for number, pattern in enumerate(patterns, 1):
                name = ".".join([function.__name__, *labels])
                name += f".{number}" if len(patterns) > 1 else ""
                fields = (name, function, exact, pattern, fixed, commute)
                rules.append(PatternRule(*fields, tolerance=tolerance, examples=examples))
        return RuleSet(rules)

    return make if function is None else make(function)
