"""Reads a ref variable again for the nodes of a graph that run after an update of it.

A TF1 graph reads a ref variable through an `Identity`, whose result shares the variable's
memory, and so do the views of that result. A node that takes one of these snapshots after an
update sees the new value. To a pass a result is a value, and never changes. So the graph gets
a new read for each such node, before any pass loses the edges that tell which those are.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.collections import (
    READS_ONE,
    WRITES_ONE,
    Action,
    action_of,
    collection_of,
    written_value,
)
from tflower.dialect.errors import diagnose, op_error, warn
from tflower.dialect.functions import enclosing_function, terminator_of
from tflower.dialect.locations import node_name
from tflower.dialect.ops import attr_value, make_op
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import ASSIGN, READ, READS_NO_ELEMENTS, is_identity
from tflower.dialect.types import spec_of, spec_of_type, was_type_made
from tflower.dialect.variables import variable_name
from tflower.flow.graphs import insert_island, is_back_edge, running_nodes, token_of, used_values
from tflower.flow.outlining import substitute
from tflower.flow.ref_updates import Updates, awaited_nodes, union
from tflower.flow.ref_views import View, Views, inner_value

READS_ARE_COPIES = "tflower.reads_are_copies"
"""Marks a graph that has all of its reads. A pass may then turn a copy into an `Identity`."""
_KEEP_MEMORY = WRITES_ONE | READS_ONE | {Action.WRAP, Action.UNWRAP}


def read_refs_again(graph: Operation) -> None:
    if (snapshots := _snapshots_in(graph)) is not None:
        snapshots.refresh()
        graph.attributes[READS_ARE_COPIES] = UnitAttr()


def has_stale_reads(graph: Operation) -> bool:
    snapshots = _snapshots_in(graph)
    return snapshots is not None and any(snapshots.stale_uses())


def _snapshots_in(graph: Operation) -> _Snapshots | None:
    """None unless the graph reads a ref variable that it updates."""
    if READS_ARE_COPIES in graph.attributes or not was_type_made(lambda element: element.ref):
        return None
    function = enclosing_function(graph)
    assert function is not None
    types = (*ir.types(function.args), *ir.result_types(ir.children(graph)))
    if not any(spec_of_type(t).ref for t in types):
        return None
    nodes, symbols = running_nodes(graph), Symbols(function.parent_op() or function)
    updates = Updates(nodes, symbols)
    if not updates.ops:
        return None
    fetch = terminator_of(graph.regions[0].block)
    snapshots = _Snapshots(nodes, fetch, updates, Views(symbols))
    return snapshots if snapshots.found else None


class _Snapshot(NamedTuple):
    """A value that shares the memory of a variable, or may."""

    view: View
    viewed: list[SSAValue]
    """Refs and other snapshots."""
    updates: int
    """Those of its variables."""
    seen: int
    """Those that its value in the IR shows."""


class _Unrepeatable(Exception):
    """A snapshot cannot be made again from a new read."""


def _op_of(node: Operation) -> Operation | None:
    """None for an island of several ops, which is past being a graph: its results are copies."""
    return node.wrapped if isinstance(node, executor.IslandOp) else node


def _container_of(op: Operation) -> Hashable | None:
    """The variable or the kind of collection that an op stores a tensor in, or gets one from."""
    if op.name in (READ, ASSIGN):
        handle = ir.operands(op)[0]
        while isinstance(router := ir.producer(handle), executor.SwitchOp | executor.EnterOp):
            handle = ir.operands(router)[0]
        maker = ir.producer(inner_value(handle))
        return (variable_name(maker) if maker else None) or handle
    return collection_of(op) if action_of(op) in _KEEP_MEMORY else None


class _Snapshots:
    def __init__(
        self, nodes: list[Operation], fetch: Operation, updates: Updates, views: Views
    ) -> None:
        self.found: dict[SSAValue, _Snapshot] = {}
        self._operands: dict[Operation, tuple[SSAValue, ...]] = {}
        """What each maker of a snapshot took before it was given new reads."""
        self._stored: dict[Hashable, dict[SSAValue, int]] = defaultdict(dict)
        """For each kind of container, the values that are put into one, with what each shows."""
        self._nodes, self._fetch, self._updates = nodes, fetch, updates
        # The second round finds what a loop carries from one iteration into the next.
        has_loop = any(isinstance(node, executor.SourceOp) for node in nodes)
        for _ in range(2 if has_loop else 1):
            for node in nodes:
                self._visit(node, views)

    def _updates_of(self, value: SSAValue) -> int:
        if spec_of(value).ref:
            return self._updates.of(value)
        return self.found[value].updates if value in self.found else 0

    def _visit(self, node: Operation, views: Views) -> None:
        op = _op_of(node)
        if op is not None and op is not node:
            self._visit_container(node, op)
        is_source = isinstance(node, executor.SourceOp)
        if op is None or not (is_source or any(map(self._updates_of, ir.operands(op)))):
            return
        awaited = awaited_nodes(node)
        is_loop_merge = False
        if isinstance(node, executor.MergeOp):
            # Its inputs are not read again, so its control edges do not count.
            awaited = list(filter(None, map(ir.producer, executor.data_operands(node))))
            is_loop_merge = any(map(is_back_edge, executor.data_operands(node)))
        elif is_source:
            awaited = ir.users(node.results[1])
        seen = self._updates.after(awaited)
        for result, inner in zip(node.results[:-1], op.results, strict=False):
            view, operands = views.of(inner)
            if viewed := list(filter(self._updates_of, operands)):
                updates = union(map(self._updates_of, viewed))
                view = View.UNSURE if is_loop_merge else view
                self.found[result] = _Snapshot(view, viewed, updates, seen)
                self._operands[node] = tuple(ir.operands(op))

    def _visit_container(self, node: Operation, op: Operation) -> None:
        """A collection or a resource variable keeps the memory that it is given."""
        container = _container_of(op)
        if container is None:
            return
        if op.name == READ or action_of(op) in (*READS_ONE, Action.UNWRAP):
            for result in node.results[:-1]:
                dtype, stored = spec_of(result).dtype, self._stored[container]
                if viewed := [value for value in stored if spec_of(value).dtype == dtype]:
                    updates = union(map(self._updates_of, viewed))
                    seen = ~union(~stored[value] for value in viewed)
                    self.found[result] = _Snapshot(View.UNSURE, viewed, updates, seen)
            return
        is_wrap = action_of(op) is Action.WRAP
        values = ir.operands(op) if is_wrap else [written_value(op) or ir.operands(op)[-1]]
        for value in filter(self._updates_of, values):
            seen = self._updates.after(awaited_nodes(node)) & ~self._updates.repeated
            self._stored[container][value] = self._stored[container].get(value, seen) & seen

    def _readers(self) -> list[Operation]:
        """The nodes to which the elements of their inputs matter, and the fetch.

        TF1 takes a control edge into a loop as an `Enter` and an `Identity` whose value is unused.
        """
        readers, used = [self._fetch], set(ir.operands(self._fetch))
        for node in reversed(self._nodes):
            op = _op_of(node) or node
            passes_on = is_identity(op) or isinstance(op, executor.EnterOp)
            is_idle = passes_on and used.isdisjoint(node.results[:-1])
            if not is_idle and op.name not in READS_NO_ELEMENTS:
                used.update(used_values(node))
                if not isinstance(node, executor.MergeOp):
                    readers.append(node)
        return readers[::-1]

    def stale_uses(self) -> Iterator[tuple[Operation, SSAValue, int]]:
        """Each snapshot that a node takes after updates which its value does not show."""
        for node in self._readers():
            for value in (value for value in used_values(node) if value in self.found):
                snapshot, done = self.found[value], self._updates.after(awaited_nodes(node))
                if missed := done & snapshot.updates & ~snapshot.seen:
                    yield node, value, missed

    def refresh(self) -> None:
        stale = [(*use, awaited_nodes(use[0])) for use in self.stale_uses()]
        for node, value, missed, awaited in stale:
            try:
                if missed & self._updates.resizing:
                    raise _Unrepeatable
                substitute([node, *ir.walk(node)], {value: self._again(value, awaited, node)})
            except _Unrepeatable:
                self._give_up(node, value, missed)

    def _give_up(self, node: Operation, value: SSAValue, missed: int) -> None:
        update = self._updates.ops[missed.bit_length() - 1]
        doubt = (
            "may share the memory of a ref variable that "
            f"'{node_name(update.location) or update.name}' then updates, so TensorFlow gives "
            "its old or its new value; pass it through tf.raw_ops.Snapshot before the update, "
            "or use resource variables"
        )
        maker = ir.defining_op(inner_value(value))
        if node is not self._fetch:
            name = node_name(maker.location) or maker.name
            raise op_error(_op_of(node) or node, f"takes a result of '{name}', which {doubt}")
        # No edge orders an output, so the earlier value is one that TensorFlow may give too.
        warn(diagnose(maker, f"gives an output that {doubt}; it is taken as a copy", "warning"))

    def _again(self, value: SSAValue, after: Sequence[Operation], user: Operation) -> SSAValue:
        """What a snapshot holds once the nodes `after` have run."""
        node = ir.producer(value) or user
        if node is not user:  # the new value is dead if the old one is
            after = list(dict.fromkeys([*after, node]))
        if self._is_whole(value):
            plain = spec_of(value)._replace(ref=False).type
            read = make_op("Identity", [self._ref(value, user)], [plain], node.location)
            return insert_island(user, read, list(map(token_of, after))).results[0]
        view, viewed, _, _ = self.found[value]
        if view is View.SAME:
            return self._again(viewed[0], after, user)
        if view is View.UNSURE or isinstance(node, executor.EnterOp):
            raise _Unrepeatable
        copy = ir.clone(node, {}, user.parent, user)
        for index, old in enumerate(self._operands[node]):
            if old in viewed:
                ir.set_operand(_op_of(copy) or copy, index, self._again(old, after, copy))
        return copy.results[ir.position(value)]

    def _is_whole(self, value: SSAValue) -> bool:
        """Whether a value is all of one variable, as it is."""
        while not spec_of(value).ref:
            node, (view, viewed, _, _) = ir.defining_op(value), self.found[value]
            varies = isinstance(node, executor.EnterOp) and not attr_value(node, "is_constant")
            if varies or view not in (View.SAME, View.ROUTED):
                return False
            value = viewed[0]
        return True

    def _ref(self, value: SSAValue, user: Operation) -> SSAValue:
        """The variable of a whole snapshot, in the same branch and loop."""
        if spec_of(value).ref:
            return value
        view, viewed, _, _ = self.found[value]
        ref = self._ref(viewed[0], user)
        if view is View.SAME:
            return ref
        router = ir.clone(ir.defining_op(value), {}, user.parent, user)
        ir.set_operand(router, 0, ref)
        for result in router.results[:-1]:
            ir.set_type(result, ref.type)
        return router.results[ir.position(value)]
