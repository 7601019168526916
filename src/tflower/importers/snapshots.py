"""Reads a ref variable again for the nodes that run after an update of it.

A TF1 graph reads a ref variable through an `Identity`, whose result shares the variable's
memory, and so do the views of that result. A node that takes one of these snapshots after an
update sees the new value. In the IR a result is a value, and never changes.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from tflower.dialect.errors import Diagnostic, warn
from tflower.dialect.traits import READS_NO_ELEMENTS
from tflower.importers.library import Library
from tflower.importers.nodes import REF_VARIABLES, Body, Node, Tensor
from tflower.importers.ordering import NEXT_ITERATIONS, Edges
from tflower.importers.protos import AttrValue
from tflower.importers.ref_updates import Updates, frame_entered, union
from tflower.importers.views import View, Views


def with_fresh_reads(ordered: list[Node], body: Body, library: Library) -> list[Node]:
    """The nodes, with a new read before each that would get a stale snapshot.

    An output is taken when all nodes have run, so those of `body` may be replaced too.
    """
    if not any(node.op in REF_VARIABLES for node in ordered):
        return ordered
    updates = Updates(ordered, body, library)
    return _Refresher(ordered, body, library, updates).nodes() if updates.nodes else ordered


def _readers(ordered: list[Node], body: Body) -> set[Node]:
    """The nodes to which the elements of their inputs matter.

    TF1 takes a control edge into a loop as an `Enter` and an `Identity` whose value is not used.
    """
    readers, used = set(), {tensor.node for _, tensor in body.outputs}
    for node in reversed(ordered):
        is_idle = node.op in ("Identity", "Enter") and node.name not in used
        if not is_idle and f"tf.{node.op}" not in READS_NO_ELEMENTS:
            readers.add(node)
            used.update(tensor.node for tensor in node.inputs)
    return readers


class _Snapshot(NamedTuple):
    """A tensor that shares the memory of a variable, or may."""

    node: Node
    view: View
    viewed: list[Tensor]
    """Refs and other snapshots."""
    updates: int
    """Those of its variables."""
    seen: int
    """Those that its value in the IR shows."""


class _Unrepeatable(Exception):
    """A snapshot cannot be made again from a new read."""


class _Refresher:
    def __init__(self, ordered: list[Node], body: Body, library: Library, updates: Updates) -> None:
        self._ordered, self._body, self._updates = ordered, body, updates
        self._edges = Edges(body)
        self._snapshots: dict[Tensor, _Snapshot] = {}
        self._written: dict[str, Node] = {}
        self._copy_counts: Counter[str] = Counter()
        views = Views(body, library)
        # The second round finds what a loop carries from one iteration into the next.
        for _ in range(1 + any(node.op in NEXT_ITERATIONS for node in ordered)):
            for node in ordered:
                if any(map(self._updates_of, node.inputs)):
                    self._note_snapshots(node, views)

    def nodes(self) -> list[Node]:
        readers = _readers(self._ordered, self._body)
        for node in self._ordered:
            inputs = node.inputs
            if node in readers and node.op != "Merge":
                sources = self._sources(node)
                inputs = [self._fresh_input(node, tensor, sources) for tensor in inputs]
            self._written[node.name] = replace(node, inputs=inputs)
        body = self._body
        ends = self._edges.sources([tensor for _, tensor in body.outputs], body.targets)
        body.outputs = [(name, self._fresh_output(tensor, ends)) for name, tensor in body.outputs]
        return list(self._written.values())

    def _sources(self, node: Node) -> list[str]:
        return [n.name for n in self._edges.before(node) if n.op not in NEXT_ITERATIONS]

    def _updates_of(self, tensor: Tensor) -> int:
        snapshot = self._snapshots.get(tensor)
        return snapshot.updates if snapshot else self._updates.of(tensor)

    def _note_snapshots(self, node: Node, views: Views) -> None:
        seen = self._updates.after(self._sources(node))
        if node.op == "Merge":  # its inputs are not read again, so its control edges do not count
            seen = self._updates.after(t.node for t in node.inputs if not self._is_back_edge(t))
        for result, view, inputs in views.among_results(node):
            if viewed := [tensor for tensor in inputs if self._updates_of(tensor)]:
                updates = union(map(self._updates_of, viewed))
                view = View.UNSURE if any(map(self._is_back_edge, node.inputs)) else view
                self._snapshots[result] = _Snapshot(node, view, viewed, updates, seen)

    def _is_back_edge(self, tensor: Tensor) -> bool:
        node = self._body.nodes.get(tensor.node)
        return node is not None and node.op in NEXT_ITERATIONS

    def _missed(self, tensor: Tensor, sources: list[str]) -> int:
        """The updates that a snapshot does not show, though they run before `sources` end."""
        if (snapshot := self._snapshots.get(tensor)) is None:
            return 0
        return self._updates.after(sources) & snapshot.updates & ~snapshot.seen

    def _fresh_input(self, node: Node, tensor: Tensor, sources: list[str]) -> Tensor:
        try:
            return self._fresh(tensor, sources)
        except _Unrepeatable:
            raise node.error(self._doubt(tensor, sources, "input")) from None

    def _fresh_output(self, tensor: Tensor, ends: list[str]) -> Tensor:
        try:
            return self._fresh(tensor, ends)
        except _Unrepeatable:
            # No edge orders an output, so the earlier value is one that TensorFlow may give too.
            message = f"{self._doubt(tensor, ends, 'output')}; it is imported as a copy"
            warn(Diagnostic(message, self._snapshots[tensor].node.location, "warning"))
            return tensor

    def _doubt(self, tensor: Tensor, sources: list[str], role: str) -> str:
        update = self._updates.nodes[self._missed(tensor, sources).bit_length() - 1]
        return (
            f"the {role} '{tensor}' may share the memory of a ref variable that '{update.name}' "
            "then updates, so TensorFlow gives its old or its new value; pass it through "
            "tf.raw_ops.Snapshot before the update, or use resource variables"
        )

    def _fresh(self, tensor: Tensor, sources: list[str]) -> Tensor:
        missed = self._missed(tensor, sources)
        if missed & self._updates.resizing:
            raise _Unrepeatable
        return self._again(tensor, sources) if missed else tensor

    def _again(self, tensor: Tensor, after: list[str]) -> Tensor:
        """What a snapshot holds once the nodes `after` have run."""
        after = [*after, tensor.node]  # the new value is dead if the old one is
        if self._is_whole(tensor):
            ref, user = self._ref(tensor), self._body.nodes[tensor.node]
            dtype = AttrValue(type=self._variable_dtype(ref))
            return self._add(replace(user, op="Identity", attrs={"T": dtype}), [ref], after)
        node, view, viewed, _, _ = self._snapshots[tensor]
        if view is View.SAME:
            return self._again(viewed[0], after)
        if view is View.UNSURE or node.op == "Enter":
            raise _Unrepeatable
        written = self._written[node.name]
        inputs = [
            self._again(old, after) if old in viewed else new
            for old, new in zip(node.inputs, written.inputs, strict=True)
        ]
        return self._add(written, inputs, written.controls)._replace(port=tensor.port)

    def _is_whole(self, tensor: Tensor) -> bool:
        """Whether a tensor is all of one variable, as it is."""
        while not self._updates.is_ref(tensor):
            node, view, viewed, _, _ = self._snapshots[tensor]
            is_loop_variable = (
                frame_entered(node) and not node.attrs.get("is_constant", AttrValue()).b
            )
            if view not in (View.SAME, View.ROUTED) or is_loop_variable:
                return False
            tensor = viewed[0]
        return True

    def _ref(self, tensor: Tensor) -> Tensor:
        """The variable of a whole snapshot, in the same branch and loop."""
        if self._updates.is_ref(tensor):
            return tensor
        node, view, viewed, _, _ = self._snapshots[tensor]
        ref, written = self._ref(viewed[0]), self._written[node.name]
        if view is View.SAME:
            return ref
        router = replace(written, op=f"Ref{node.op}")
        return self._add(router, [ref, *written.inputs[1:]], written.controls)._replace(
            port=tensor.port
        )

    def _variable_dtype(self, ref: Tensor) -> int:
        attrs = self._written[ref.node].attrs
        return int(attrs["T" if "T" in attrs else "dtype"].type)

    def _add(self, model: Node, inputs: list[Tensor], controls: list[str]) -> Tensor:
        self._copy_counts[model.name] += 1
        name = f"{model.name} (again {self._copy_counts[model.name]})"
        self._written[name] = replace(model, name=name, inputs=inputs, controls=controls)
        return Tensor(name)
