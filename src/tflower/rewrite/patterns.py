"""The left side of a rule: traced once into a graph of ops, then matched against the IR."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, repeat
from typing import Any, NoReturn, TypeVar

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.opdefs import OpDef
from tflower.dialect.ops import attr_value, attr_values, constant_of, group_operands
from tflower.dialect.traits import COMMUTATIVE, has_custom_gradient
from tflower.dialect.types import spec_of
from tflower.rewrite.builders import OpBuilder
from tflower.rewrite.guards import filling, is_rounding_of
from tflower.rewrite.templates import flattened
from tflower.rewrite.values import TRACER, RuleError, Val

_MANY_USES = 16
_MAX_SHOWN = 60
_T = TypeVar("_T")
_Answer = TypeVar("_Answer", bound=Hashable)


class Placeholder(Val):
    """A value of a pattern, which has neither a type nor a value yet."""

    __slots__ = ()

    def __init__(self) -> None:
        pass

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise RuleError("a pattern cannot look at types or constants; use a guard, or `to=`")


class Capture(Placeholder):
    """A parameter of the rule. It matches any value, or with `many` all of a variadic operand."""

    __slots__ = ("constant_only", "many", "name")

    def __init__(self, name: str, constant_only: bool, many: bool) -> None:
        self.name, self.constant_only, self.many = name, constant_only, many

    def __iter__(self) -> Iterator[Member]:
        if not self.many:
            raise RuleError(f"'{self.name}' is one value; annotate it as list[Val] to loop over it")
        yield Member(self)

    def __repr__(self) -> str:
        return self.name


class Member(Placeholder):
    """Each member of a list, as in `[first, *rest]` or `[tf.Neg(x) for x in xs]`.

    It, or the op that takes it, matches the longest run of operands that it can, even none.
    """

    __slots__ = ("variable",)

    def __init__(self, variable: Capture) -> None:
        self.variable = variable

    def __repr__(self) -> str:
        return f"*{self.variable}"


class Result(Placeholder):
    """A result of an op of the pattern."""

    __slots__ = ("index", "node")

    def __init__(self, node: Node, index: int) -> None:
        self.node, self.index = node, index

    def __repr__(self) -> str:
        return repr(self.node) + self._place

    @property
    def brief(self) -> str:
        return self.node.brief + self._place

    @property
    def _place(self) -> str:
        return f"[{self.index}]" if self.node.result_count > 1 else ""


@dataclass(frozen=True)
class AttrCapture:
    """A keyword-only parameter of the rule. It matches any value of an attribute."""

    name: str

    def __bool__(self) -> NoReturn:
        raise RuleError(f"a pattern cannot branch on '{self.name}'; use a guard, or `to=`")

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Node:
    """An op of a pattern. An input is a `Placeholder`, a literal, or a list of those."""

    definition: OpDef
    inputs: tuple[Any, ...]
    attrs: dict[str, Any]
    result_count: int

    @property
    def repeats(self) -> bool:
        return any(isinstance(part, Member) for part in self.inputs)

    def __repr__(self) -> str:
        listed = [*map(repr, self.inputs), *(f"{k}={v!r}" for k, v in self.attrs.items())]
        return f"{self.definition.full_name}({', '.join(listed)})"

    @cached_property
    def brief(self) -> str:
        """For a message. Written in full, a pattern repeats each value that it uses twice."""
        if len(full := repr(self)) <= _MAX_SHOWN:
            return full
        inputs = [
            f"{part.node.definition.full_name}(...)" if isinstance(part, Result) else repr(part)
            for part in flattened(self.inputs)
        ]
        return f"{self.definition.full_name}({', '.join(inputs)})"


class Recorder:
    """The tracer under which a rule's function states its pattern.

    `choices` are what the first calls of `either` take. Later ones take their first alternative.
    """

    def __init__(self, choices: Sequence[int] = ()) -> None:
        self.nodes: list[Node] = []
        self.choices = list(choices)
        self.counts: list[int] = []
        """How many alternatives each call of `either` has had."""

    def choose(self, count: int) -> int:
        self.counts.append(count)
        if len(self.choices) < len(self.counts):
            self.choices.append(0)
        return self.choices[len(self.counts) - 1]

    def call(self, definition: OpDef, inputs: list[Any], attrs: dict[str, Any]) -> list[Val]:
        if given := next((name for name, x in attrs.items() if isinstance(x, Capture)), None):
            problem = f"the attribute '{given}' of {definition.full_name} is given a tensor"
            raise RuleError(f"{problem}; a parameter for an attribute goes after a `*`")
        counts = [attrs.get(arg.count_attr or "", 1) for arg in definition.outputs]
        count = sum(n if isinstance(n, int) else 1 for n in counts)
        self.nodes.append(node := Node(definition, tuple(inputs), attrs, count))
        if node.repeats and (attrs or count != 1 or any(type(x) is not Member for x in inputs)):
            raise RuleError(f"the repeated {node} must have one result, and take only members")
        return [Result(node, index) for index in range(count)]

    def ask(self, value: SSAValue, question: Callable[[SSAValue], _Answer]) -> _Answer:
        return question(value)


def either(first: _T, *others: _T) -> _T:
    """In a pattern: any one of several values, ops or literals, tried in this order.

    In `to` and in guards it is the one that matched. A parameter that only another one has is None.
    """
    recorder = TRACER.get()
    if not isinstance(recorder, Recorder):
        raise RuleError("`either` belongs in the pattern of a @rule, and not in `to=`")
    return (first, *others)[recorder.choose(1 + len(others))]


@dataclass
class Bindings:
    """What a pattern matched, or in `failure` the deepest reason why it did not."""

    values: dict[str, Any] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    ops: dict[Node, Operation] = field(default_factory=dict)
    runs: dict[Node, list[Operation]] = field(default_factory=dict)
    """The ops that each repeating node matched."""
    failure: tuple[int, str] = (-1, "")
    commute: bool = True

    def fail(self, reason: str) -> Iterator[None]:
        if len(self.ops) > self.failure[0]:
            self.failure = len(self.ops), reason
        return iter(())


def match_node(node: Node, op: Operation, found: Bindings) -> Iterator[None]:
    """Yield once for each way in which `op` matches, with `found` filled in meanwhile."""
    if node in found.ops:
        if found.ops[node] is op:
            yield
        else:
            found.fail(f"{node.brief} is two different ops")
        return
    found.ops[node] = op
    values = attr_values(op) if node.attrs else {}
    if "result_spec" in node.attrs:
        specs = tuple(map(spec_of, op.results))
        values["result_spec"] = specs[0] if len(specs) == 1 else specs
    pairs = [
        (want, values[k] if k in values else attr_value(op, k), f"'{k}' of {op.name}")
        for k, want in node.attrs.items()
    ]
    for _ in _match_all(pairs, _match_attr, found):
        operands = group_operands(op, ir.operands(op))
        orders = [operands]
        if found.commute and op.name in COMMUTATIVE and len(operands) == 2:
            orders.append(operands[::-1])
        for order in orders:
            inputs = list(zip(node.inputs, order, strict=True))
            yield from _match_all(inputs, _match_operand, found)
    del found.ops[node]


def match_roots(roots: Sequence[Node], found: Bindings) -> Iterator[None]:
    """Go on from the match of one root to the others, among the users of what is matched."""
    pending = [root for root in roots if root not in found.ops]
    if not pending:
        is_apart = len({found.ops[root] for root in roots}) == len(roots)
        yield from [None] if is_apart else found.fail("two of its roots would be one op")
        return
    ways = [(root, ops) for root in pending if (ops := _candidates(root, found)) is not None]
    root, ops = min(ways, key=lambda way: len(way[1]))
    if not ops:
        found.fail(f"there is no {root.brief}")
    for op in ops:
        if fault := _why_unmatchable(op):
            found.fail(fault)
            continue
        for _ in match_node(root, op, found):
            yield from match_roots(roots, found)


def _candidates(node: Node, found: Bindings) -> list[Operation] | None:
    """The ops that a node may be, by what is bound below it. None if nothing is."""
    if node in found.ops:
        return [found.ops[node]]
    options: list[list[SSAValue]] = []
    for part in flattened(node.inputs):
        if isinstance(part, Capture) and part.name in found.values:
            options.append(flattened(found.values[part.name]))
        elif isinstance(part, Result) and (makers := _candidates(part.node, found)) is not None:
            options.append(
                [op.results[part.index] for op in makers if part.index < len(op.results)]
            )
    if not options:
        return None
    # A learning rate has as many users as the model has weights, so another operand goes first.
    values = min(options, key=lambda values: sum(map(_some_uses, values)))
    users = (user for value in values for user in reversed(ir.users(value)))
    return [user for user in dict.fromkeys(users) if user.name == node.definition.full_name]


def _some_uses(value: SSAValue) -> int:
    return sum(1 for _ in islice(value.uses, _MANY_USES))


def _match_all(
    pairs: Sequence[tuple[Any, ...]],
    match: Callable[..., Iterator[None]],
    found: Bindings,
) -> Iterator[None]:
    if not pairs:
        yield
        return
    for _ in match(*pairs[0], found):
        yield from _match_all(pairs[1:], match, found)


def _bind(table: dict[str, Any], name: str, value: Any, found: Bindings) -> Iterator[None]:
    if name not in table:
        table[name] = value
        yield
        del table[name]
    elif table[name] == value:
        yield
    else:
        found.fail(f"'{name}' would stand for two different things")


def _match_attr(wanted: Any, actual: Any, name: str, found: Bindings) -> Iterator[None]:
    if isinstance(wanted, AttrCapture):
        return _bind(found.attrs, wanted.name, actual, found)
    if _is_attr(actual, wanted):
        return iter([None])
    return found.fail(f"the attribute {name} is {actual!r}, not {wanted!r}")


def _is_attr(actual: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple) and type(actual) is tuple:
        return len(actual) == len(wanted) and all(map(_is_attr, actual, wanted))
    if isinstance(wanted, OpBuilder):  # as the body of a region
        return bool(actual == wanted.definition.full_name)
    return (
        is_rounding_of(actual, wanted, "f32") if type(actual) is float else bool(actual == wanted)
    )


def _match_operand(wanted: Any, actual: Any, found: Bindings) -> Iterator[None]:
    if isinstance(wanted, Capture):
        members = actual if isinstance(actual, list) else [actual]
        if wanted.constant_only and any(constant_of(member) is None for member in members):
            return found.fail(f"'{wanted.name}' is not a constant")
        return _bind(found.values, wanted.name, actual, found)
    if isinstance(actual, list):
        return _match_list(wanted, actual, found)
    if isinstance(wanted, Result):
        op, name = ir.producer(actual), wanted.node.definition.full_name
        if op is None or op.name != name or actual.index != wanted.index:
            return found.fail(
                f"an operand comes from {op.name if op else 'an argument'}, not {wanted.brief}"
            )
        if fault := _why_unmatchable(op):
            return found.fail(fault)
        return match_node(wanted.node, op, found)
    if _is_literal(actual, wanted):
        return iter([None])
    return found.fail(f"an operand is not the constant {wanted}")


def _why_unmatchable(op: Operation) -> str | None:
    if any(spec_of(value).ref for value in ir.operands(op)):
        return f"{op.name} reads a ref, which may hold another value later"
    return f"{op.name} has a custom gradient" if has_custom_gradient(op) else None


def _match_list(wanted: Sequence[Any], actual: list[SSAValue], found: Bindings) -> Iterator[None]:
    if not wanted:
        yield from found.fail("there are too many operands") if actual else [None]
        return
    first, rest, count = wanted[0], wanted[1:], 1
    if isinstance(first, Member):
        count = max(0, len(actual) - len(rest))
        ways = _match_operand(first.variable, actual[:count], found)
    elif isinstance(first, Result) and first.node.repeats:
        found.runs[first.node] = run = _run_of(first.node, actual)
        count, inputs = len(run), first.node.inputs
        columns = [(m.variable, [ir.operands(op)[i] for op in run]) for i, m in enumerate(inputs)]
        ways = _match_all(columns, _match_operand, found)
    elif actual:
        ways = _match_operand(first, actual[0], found)
    else:
        ways = found.fail(f"there is no operand for {first}")
    for _ in ways:
        yield from _match_list(rest, actual[count:], found)


def _run_of(node: Node, values: Sequence[SSAValue]) -> list[Operation]:
    run = []
    for op in map(ir.producer, values):
        if op is None or op.name != node.definition.full_name or _why_unmatchable(op):
            break
        run.append(op)
    return run


def _is_literal(value: SSAValue, literal: Any) -> bool:
    """A number matches a constant of any shape that it fills; a list matches a vector."""
    dtype = spec_of(value).dtype
    if not isinstance(literal, list | tuple):
        return is_rounding_of(filling(value), literal, dtype)
    constant = constant_of(value)
    if constant is None or constant.spec.shape != (len(literal),):
        return False
    return all(map(is_rounding_of, constant.elements(), literal, repeat(dtype)))
