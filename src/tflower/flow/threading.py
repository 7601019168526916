"""The one way in which state is passed through While, If, Case, calls and clusters.

Each edit replaces some positions of a list (inputs, arguments, yielded values or results) by
any number of entries: the first takes the old position, and the others go to the end. A tensor
list becomes a buffer in place and a size at the end; a variable's handle becomes its value, or
nothing. As the same plan gives the same order in each list, the four stay in step.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import Kind
from tflower.dialect.errors import op_error
from tflower.dialect.functions import (
    arg_attrs,
    is_public,
    result_attrs,
    set_arg_attrs,
    set_result_attrs,
    sync_signature,
)
from tflower.dialect.symbols import Symbols
from tflower.flow.call_graph import named_by
from tflower.flow.view import Body, Flow

_T = TypeVar("_T")
Plan = Mapping[int, Sequence[_T]]
"""What replaces each position. A position past the end only appends."""

CHANGING_CONDITION = (
    "has a condition that changes the values that it carries; "
    "use -tf-lower-to-pure, or move that work into the body"
)

# These repeat the signature, and would now be wrong.
_STALE_TYPES = ("Tin", "Tout", "T", "output_shapes", "_output_shapes")
_STALE_ON_OPS = (*_STALE_TYPES, "_read_only_resource_inputs")
_STALE_ON_FUNCTIONS = "tf._input_shapes"


def spliced(items: Sequence[_T], plan: Plan[_T]) -> list[_T]:
    kept = [entry for i, item in enumerate(items) for entry in plan.get(i, (item,))[:1]]
    return kept + [entry for i in sorted(plan) for entry in plan[i][i < len(items) :]]


def _replaced(
    values: Sequence[_T], plan: Plan[Attribute]
) -> tuple[list[_T | Attribute], dict[int, list[int]]]:
    """The new list, with a type for each value that is to be made; and where those stand."""
    labels = {i: [(i, part) for part in range(len(types))] for i, types in plan.items()}
    order = spliced([(i, 0) for i in range(len(values))], labels)
    positions: dict[int, list[int]] = {i: [] for i in plan}
    for position, (i, _) in enumerate(order):
        positions.get(i, []).append(position)
    return [plan[i][part] if i in plan else values[i] for i, part in order], positions


def _kept_attrs(
    entries: list[dict[str, Attribute]], plan: Plan[object]
) -> list[dict[str, Attribute]]:
    """What takes an old position keeps its attributes. What is appended has none."""
    return [entry for i, entry in enumerate(entries) if i not in plan or plan[i]]


def thread_inputs(flow: Flow, plan: Plan[SSAValue]) -> None:
    if plan:
        op = flow.op
        op.operands = [*op.operands[: flow.first_input], *spliced(flow.inputs, plan)]
        for name in _STALE_ON_OPS:
            op.attributes.pop(name, None)


def thread_results(flow: Flow, plan: Plan[Attribute]) -> dict[int, list[OpResult]]:
    """Returns the new results. Uses of those that they replace are left to the caller."""
    if not plan:
        return {}
    entries, positions = _replaced(tuple(flow.op.results), plan)
    results = tuple(ir.set_results(flow.op, entries))
    for name in _STALE_ON_OPS:
        flow.op.attributes.pop(name, None)
    return {i: [results[p] for p in places] for i, places in positions.items()}


def thread_args(body: Body, plan: Plan[Attribute]) -> dict[int, list[BlockArgument]]:
    """Returns the new arguments. Uses of those that they replace are left to the caller."""
    if not plan:
        return {}
    block, function = body.block, body.function
    if body.is_condition:
        keep_only_verdict(body)
    entries, positions = _replaced(block.args, plan)
    old, args = block.args, ir.set_args(block, entries)
    for index, arg in enumerate(old):
        for place in positions.get(index, ()):
            args[place].location = arg.location
    if function is not None:
        if function.arg_attrs is not None:
            set_arg_attrs(function, _kept_attrs(arg_attrs(function), plan))
        sync_signature(function)
        function.attributes.pop(_STALE_ON_FUNCTIONS, None)
    return {i: [args[p] for p in places] for i, places in positions.items()}


def keep_only_verdict(condition: Body) -> None:
    """A loop's condition region may yield its arguments after its verdict, which adds nothing."""
    if condition.changes_carried_values:
        raise op_error(condition.region.parent or condition.terminator, CHANGING_CONDITION)
    condition.terminator.operands = condition.yielded[:1]


def pass_on_arguments(condition: Body) -> None:
    condition.terminator.operands = [condition.yielded[0], *condition.args]


def thread_yields(body: Body, plan: Plan[SSAValue]) -> None:
    function = body.function
    if plan:
        body.terminator.operands = spliced(tuple(body.yielded), plan)
    if function is not None:
        if function.res_attrs is not None:
            set_result_attrs(function, _kept_attrs(result_attrs(function), plan))
        sync_signature(function)


def add_results(
    flow: Flow, types: Sequence[Attribute], yielded: Sequence[Sequence[SSAValue]]
) -> list[OpResult]:
    """More results at the end. Each body that makes results yields its own values for them."""
    count = len(flow.op.results)
    for body, values in zip(flow.producers, yielded, strict=True):
        thread_yields(body, {count: values})
    return thread_results(flow, {count: types})[count]


def add_carried(
    loop: Flow, initial: Sequence[SSAValue], following: Sequence[SSAValue]
) -> tuple[list[BlockArgument], list[OpResult]]:
    """Make a loop carry more values. Returns what they are in its step, and after it."""
    count, types = len(loop.inputs), ir.types(initial)
    _, args = (thread_args(body, {count: types})[count] for body in loop.bodies)
    thread_inputs(loop, {count: initial})
    return args, add_results(loop, types, [following])


def keep_results(flow: Flow, kept: Collection[int]) -> None:
    """Drop the other results, which are unused. A loop no longer carries those values."""
    dropped = [index for index in range(len(flow.op.results)) if index not in kept]
    plan: dict[int, list[Any]] = {index: [] for index in dropped}
    for body in flow.producers:
        thread_yields(body, plan)
    if flow.kind is Kind.LOOP:
        condition = flow.bodies[0]
        passes_on = len(condition.yielded) > 1
        for body in flow.bodies:
            thread_args(body, plan)
        if passes_on:
            pass_on_arguments(condition)
        thread_inputs(flow, plan)
    thread_results(flow, plan)


class Specializer:
    """Gives a callee a copy for each way in which state is to be threaded through it.

    The first user takes the function itself, unless that would change the signature of a public
    function that it merely calls. `suffix` goes on the names of copies.
    """

    def __init__(self, symbols: Symbols, suffix: str) -> None:
        self._symbols, self._suffix = symbols, suffix
        self.taken: set[FuncOp] = set()
        """The functions that stay as they are for their present callers."""
        self._versions: dict[tuple[FuncOp, Hashable], FuncOp] = {}
        self._originals: dict[FuncOp, FuncOp] = {}

    def original(self, function: FuncOp) -> FuncOp:
        return self._originals.get(function, function)

    def retire(self, flow: Flow, way: Hashable) -> None:
        """Let no later op share the callees of this one."""
        for function in flow.callees:
            self._versions.pop((self.original(function), way), None)

    def _copied(self, copy: FuncOp) -> None:
        """What a copy calls now has another caller."""

    def specialize(self, flow: Flow, way: Hashable, changes_signature: bool) -> Flow:
        callees = []
        for function in map(self.original, flow.callees):
            version = self._versions.get((function, way))
            if version is None:
                exposed = changes_signature and flow.kind is Kind.CALL and is_public(function)
                version = function
                if exposed or function in self.taken:
                    version = self._symbols.add_copy(function, self._suffix)
                    self._originals[version] = function
                    self._copied(version)
                self.taken.add(version)
                self._versions[function, way] = version
            callees.append(version)
        return flow if callees == flow.callees else flow.with_callees(callees)


class CopyingSpecializer(Specializer):
    """For a user that edits each version at once: only a function with one user is taken as is."""

    def __init__(self, symbols: Symbols, suffix: str, module: Operation) -> None:
        super().__init__(symbols, suffix)
        ops = ir.walk(module) if len(ir.children(module)) > 1 else ()
        self._take_all(name for name, count in Counter(named_by(ops)).items() if count > 1)

    def _copied(self, copy: FuncOp) -> None:
        self._take_all(named_by(ir.walk(copy)))

    def _take_all(self, names: Iterable[str]) -> None:
        self.taken.update(filter(None, map(self._symbols.find, names)))
