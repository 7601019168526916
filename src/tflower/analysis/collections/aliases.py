"""Finds which values stand for one array, stack, list or optional, through all control flow."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.calls import RETURNS, Kind
from tflower.dialect.collections import (
    READS_ONE,
    ROLES,
    WRITES_ONE,
    Action,
    Collection,
    action_of,
    makes_collection,
    written_value,
)
from tflower.dialect.errors import Diagnostic, diagnose, op_error
from tflower.dialect.ops import attr_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import forwards_gradient, source_of
from tflower.dialect.types import HANDLES, spec_of
from tflower.flow.threading import CHANGING_CONDITION, Specializer
from tflower.flow.view import Body, Flow, flow_of

USE_LISTS = (
    "this is how TF1 takes the gradient of nested control flow; "
    "build the graph after tf.compat.v1.enable_control_flow_v2()"
)


@dataclass(eq=False)
class AliasGroup:
    """Values that must be stored alike: a handle's aliases, or lists that meet in control flow."""

    kind: Collection
    ops: list[Operation] = field(default_factory=list)
    """Those that make it or work on it."""
    nested: dict[int, AliasGroup] = field(default_factory=dict)
    """The collections that a list's elements (0) or an optional's components are."""
    gradients: dict[str, AliasGroup] = field(default_factory=dict)
    forward: AliasGroup | None = None
    """For a gradient array, the array that it belongs to."""
    given: SSAValue | None = None
    """An argument of an entry function that it comes in by."""
    _merged_into: AliasGroup | None = None

    @property
    def is_handle(self) -> bool:
        return self.kind.is_handle

    @property
    def makers(self) -> list[Operation]:
        return list(filter(makes_collection, self.ops))

    @property
    def first_op(self) -> Operation:
        """One that makes it, if any does."""
        return (self.makers or self.ops)[0]

    @property
    def root(self) -> AliasGroup:
        """For a gradient array of any order, the array that it goes back to."""
        return self if self.forward is None else self.forward.root

    def find(self) -> AliasGroup:
        group = self
        while group._merged_into is not None:
            group = group._merged_into
        return group

    def merge(self, other: AliasGroup) -> AliasGroup:
        kept, gone = sorted((self.find(), other.find()), key=lambda group: -len(group.ops))
        if kept is not gone:
            gone._merged_into = kept
            kept.ops += gone.ops
            kept.given = kept.given or gone.given
            for index, inner in gone.nested.items():
                kept.nested.setdefault(index, inner).merge(inner)
        return kept


class CollectionAliases:
    """Callees are copied so that each sees the same groups from all of its callers."""

    def __init__(
        self, symbols: Symbols, entries: Sequence[FuncOp], kinds: Iterable[Collection], suffix: str
    ) -> None:
        self.symbols, self.entries = symbols, entries
        self.faults: list[Diagnostic] = []
        self.called: set[FuncOp] = set()
        """The callees of plain calls."""
        self._visited: set[FuncOp] = set()
        self._kinds = frozenset(kinds)
        self._specializer = Specializer(symbols, suffix)
        self._groups: dict[SSAValue, AliasGroup] = {}
        self._all: list[AliasGroup] = []
        self._active: set[FuncOp] = set()
        self._specializer.taken.update(entries)
        for function in entries:
            self._visit_entry(function)

    def of(self, value: SSAValue) -> AliasGroup | None:
        group = self._groups.get(value)
        return group if group is None or group._merged_into is None else group.find()

    def all(self) -> list[AliasGroup]:
        return [group for group in self._all if group._merged_into is None]

    def members(self) -> list[tuple[SSAValue, AliasGroup]]:
        return [(value, group.find()) for value, group in self._groups.items()]

    def _visit_entry(self, function: FuncOp) -> None:
        for arg in function.args:
            actions = set(map(action_of, ir.users(arg)))
            is_read = Action.UNWRAP in actions or Action.HAS_VALUE in actions
            if is_read and Collection.OPTIONAL in self._kinds:
                self._groups[arg] = group = self._new(Collection.OPTIONAL)
                group.given = arg
        self._visit_function(function)

    def _new(self, kind: Collection) -> AliasGroup:
        self._all.append(group := AliasGroup(kind))
        return group

    def _visit_function(self, function: FuncOp) -> None:
        if function not in self._visited:
            self._visited.add(function)
            original = self._specializer.original(function)
            self._active.add(original)
            for block in ir.blocks_in(function.regions[0]):
                self._visit(block)
            self._active.discard(original)

    def _visit(self, block: Block) -> None:
        for op in ir.ops_in(block):
            if op.name in ROLES and (kind := ROLES[op.name].collection) in self._kinds:
                self._visit_member(op, kind)
            elif (flow := flow_of(op, self.symbols)) is not None:
                self._visit_flow(flow)
            elif op.regions:
                for inner in ir.blocks_of(op):
                    self._visit(inner)
            elif not self._groups.keys().isdisjoint(ir.operands(op)):
                self._visit_other(op)

    def _visit_member(self, op: Operation, kind: Collection) -> None:
        operands, action = ir.operands(op), action_of(op)
        group = self._new(kind) if makes_collection(op) else self.of(operands[0])
        if group is None or group.kind != kind:
            noun = kind.value
            cause = (
                f"it is not made in this program, or control flow may give either of two {noun}s"
            )
            remedy = f"make the {noun} once, outside the branch, in the function that is lowered"
            if ir.producer_name(source_of(operands[0])) == "tf.StackPopV2":
                cause, remedy = "its handle comes off a stack", USE_LISTS
            return self._fault(op, f"works on an unknown {noun}: {cause}; {remedy}")
        group.ops.append(op)
        if action is Action.GRADIENT:
            source = attr_value(op, "source")
            if source not in group.gradients:
                group.gradients[source] = self._new(Collection.ARRAY)
                group.gradients[source].forward = group
            group = group.gradients[source]
        elif action is Action.JOIN:
            group = self._common(operands, op) or group
        elif not group.is_handle:
            self._link_nested(op, group)
        first = next(iter(op.results), None)
        is_element = action is Action.UNWRAP or (action in READS_ONE and len(op.results) == 1)
        if first is not None and spec_of(first).dtype in HANDLES and not is_element:
            self._groups[first] = group

    def _link_nested(self, op: Operation, group: AliasGroup) -> None:
        action = action_of(op)
        members: Sequence[SSAValue] = ()
        if action is Action.WRAP:
            members = ir.operands(op)
        elif action is Action.UNWRAP:
            members = op.results
        elif action in WRITES_ONE and (value := written_value(op)) is not None:
            members = [value]
        elif action in READS_ONE:
            members = op.results[-1:]
        for index, value in enumerate(members):
            inner = self.of(value)
            if inner is not None and not inner.is_handle:
                group.find().nested.setdefault(index, inner).merge(inner)
            elif index in group.find().nested and ir.producer(value) is op:
                self._groups[value] = group.find().nested[index]

    def _visit_other(self, op: Operation) -> None:
        operands = ir.operands(op)
        if forwards_gradient(op):
            for operand, result in zip(operands, op.results, strict=True):
                if (group := self.of(operand)) is not None:
                    self._groups[result] = group
        elif (
            action_of(op) is Action.COMBINE
            and (group := self._common(operands, op))
            and not group.is_handle
        ):
            group.ops.append(op)
            self._groups[op.results[0]] = group
        elif op.name not in RETURNS:
            noun = next(group.kind.value for group in map(self.of, operands) if group)
            problem = f"takes the {noun}, and has no form that takes its buffer"
            if isinstance(op, executor.NodeOp | executor.YieldOp | executor.FetchOp):
                # All later faults would follow from this one.
                raise op_error(op, f"{problem}; run -tf-leave-executor first")
            self._fault(op, f"{problem}; replace the op")

    def _common(self, values: Sequence[SSAValue], op: Operation) -> AliasGroup | None:
        """The group of a value that may be any of `values`."""
        groups = list(map(self.of, values))
        first = next(filter(None, groups), None)
        if first is None or all(group is first for group in groups):
            return first
        if first.is_handle:
            return None
        if any(group is None or group.kind != first.kind for group in groups):
            problem = f"mixes the {first.kind.value} with a value of unknown origin"
            self._fault(op, f"{problem}; make both in the program")
            return None
        for group in filter(None, groups):
            first = first.merge(group)
        return first

    def _visit_flow(self, flow: Flow) -> None:
        op, inputs = flow.op, tuple(map(self.of, flow.inputs))
        if any(inputs) and (problem := self._why_not_passable(flow)):
            return self._fault(op, problem)
        carries = any(inputs) or any(spec_of(result).dtype in HANDLES for result in op.results)
        way = inputs if any(inputs) else ()
        flow = self._specializer.specialize(flow, way, carries)
        if flow.kind is Kind.CALL:
            self.called.update(flow.callees)
        for body in flow.bodies:
            self._visit_body(body, inputs)
        if carries and all(body.is_one_block for body in flow.bodies):
            self._join_results(flow)
            made = (group for group in map(self.of, op.results) if group and group not in inputs)
            if any(group.is_handle for group in made):  # each call makes another
                self._specializer.retire(flow, way)

    def _why_not_passable(self, flow: Flow) -> str | None:
        for body in flow.bodies:
            if body.function and self._specializer.original(body.function) in self._active:
                return "passes a collection to a function that is recursive"
            if not body.is_one_block:
                return "passes a collection to a function that is not one block of code"
            if body.changes_carried_values:
                return CHANGING_CONDITION
        return None

    def _visit_body(self, body: Body, inputs: Sequence[AliasGroup | None]) -> None:
        if any(inputs):
            self._groups |= {a: group for a, group in zip(body.args, inputs, strict=True) if group}
        if body.function is None:
            self._visit(body.block)
        else:
            self._visit_function(body.function)

    def _join_results(self, flow: Flow) -> None:
        for result in flow.op.results:
            if (group := self._common(flow.sources(result.index), flow.op)) is not None:
                self._groups[result] = group
            elif flow.kind is Kind.LOOP:
                given = self.of(flow.inputs[result.index])
                if given is not None and given.is_handle:
                    problem = f"does not hand a {given.kind.value} on unchanged"
                    self._fault(flow.op, f"{problem} from one step to the next")

    def _fault(self, op: Operation, message: str) -> None:
        self.faults.append(diagnose(op, message))
