"""Leaves out the nodes that only control edges tie to a graph that has been cut.

A function orders all of its stateful nodes by control edges. So its results wait also for those in
front of the cut, such as a table lookup whose result is now an argument.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from tflower.dialect.traits import READS_TABLE
from tflower.dialect.traversal import breadth_first, topological_order
from tflower.importers.init_ops import CONSTANT_TABLES, writers
from tflower.importers.library import Library
from tflower.importers.nodes import FED_OPS, Endpoint, GraphNode, Subgraph
from tflower.importers.ordering import NodeEdges, has_effect, nodes_to_run, under_tf1_control_flow


def prune(body: Subgraph, library: Library, optional: Collection[Endpoint]) -> None:
    """Of the `optional` arguments, only those stay that a result or a change of state needs.

    Other effects, such as assertions, stay unless they need something that is cut off.
    """
    _Cut(body, library).apply(optional)


class _Cut:
    def __init__(self, body: Subgraph, library: Library) -> None:
        self._body, self._library, self._edges = body, library, NodeEdges(body)
        self._nodes = nodes_to_run(body, library)
        self._guarded = under_tf1_control_flow(body.nodes)
        self._written = writers(self._nodes, body.nodes, library)

    def apply(self, optional: Collection[Endpoint]) -> None:
        body, essential = self._body, self._essential()
        used = {tensor for node in essential for tensor in node.inputs}
        unused = set(optional) - used - {tensor for _, tensor in body.outputs}
        # The users of resources that are not essential by now only look into tables.
        unwanted = self._cut_off(essential, unused).union(*self._written.values())
        effects = [n for n in self._nodes if n not in unwanted and self._has_effect(n)]
        self._skip_all_but(essential.union(breadth_first(effects, self._needs)))
        body.arguments = [argument for argument in body.arguments if argument.tensor not in unused]

    def _has_effect(self, node: GraphNode) -> bool:
        if not self._library.knows(node) or node.op in CONSTANT_TABLES:
            return False
        return has_effect(node, self._library)

    def _named(self, names: Iterable[str]) -> list[GraphNode]:
        return [self._body.nodes[name] for name in names if name in self._body.nodes]

    def _needs(self, node: GraphNode) -> list[GraphNode]:
        """In TF1 control flow, a control edge also says whether a node runs at all."""
        deciding = [each.name for each in self._named(node.controls) if each in self._guarded]
        return self._named(self._edges.sources(node.inputs, deciding))

    def _essential(self) -> set[GraphNode]:
        results = [tensor for _, tensor in self._body.outputs]
        roots = self._named(self._edges.sources(results, self._body.targets))
        for resource, users in self._written.items():
            if resource.op not in CONSTANT_TABLES:
                roots += [user for user in users if f"tf.{user.op}" not in READS_TABLE]
        essential = set(breadth_first(roots, self._needs))
        for resource, users in self._written.items():
            if resource in essential:
                fillers = [user for user in users if not self._library.result_specs(user)]
                breadth_first(fillers, self._needs, essential)
        return essential

    def _cut_off(self, essential: set[GraphNode], unused: set[Endpoint]) -> set[GraphNode]:
        """What only leads to the arguments or lacks an input, and all that needs it."""
        fed = self._named(argument.tensor.node for argument in self._body.arguments)
        lost = breadth_first(fed, lambda node: self._named(tensor.node for tensor in node.inputs))
        lost += [n for n in self._nodes if n.op in FED_OPS or not unused.isdisjoint(n.inputs)]
        users = defaultdict(list)
        for node in self._nodes:
            for source in self._needs(node):
                users[source].append(node)
        return set(breadth_first([n for n in lost if n not in essential], users.__getitem__))

    def _skip_all_but(self, kept: set[GraphNode]) -> None:
        """A `NoOp` stands in for a node through which the order of others passes."""
        body = self._body
        waits = {node: list(self._edges.before(node)) for node in self._nodes}
        stand_ins = {n: n.name for n in kept if n.inputs or n.controls or self._has_effect(n)}

        def controls(nodes: Iterable[GraphNode]) -> list[str]:
            return [stand_ins[node] for node in nodes if node in stand_ins]

        added = {}
        for node in topological_order({n: waits[n] for n in self._nodes if n not in kept}):
            if earlier := controls(waits[node]):
                name = stand_ins[node] = f"{node.name} skipped"
                added[name] = GraphNode(name, "NoOp", {}, [], earlier)
        for node in self._nodes:
            if node in kept and node.controls:
                earlier = controls(self._named(self._edges.controls(node.controls)))
                added[node.name] = replace(node, controls=earlier)
        body.nodes = body.nodes | added
