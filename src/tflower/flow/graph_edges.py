"""Keeps the edges of a graph that a rewrite inside an island would drop with an unused operand.

An operand from another node does more than bring a value: the island waits for that node, makes
it run, and is dead if the value is. A control edge does the same.
"""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.effects import is_pure
from tflower.dialect.ops import make_op
from tflower.flow.graphs import insert_island, is_switch, token_of


class IslandEdges:
    """The edges into the islands of a graph, as they are now."""

    def __init__(self, graph: Operation) -> None:
        self._graph = graph
        # With the values that are made inside a node, which are quicker left in.
        self._inputs = {n: ir.operands_within(n) for n in ir.children(graph) if n.regions}

    def restore(self) -> None:
        """Add a control edge for each edge that is gone, unless only its value mattered."""
        if self._graph.parent is None:
            return
        matter: set[Operation | None] = set()
        for node in ir.children(self._graph):
            inputs = ir.operands_within(node)
            if inputs != self._inputs.get(node, inputs):
                for value in self._inputs[node]:
                    if ir.producer(value) in matter and not _waits_for(node, value):
                        node.operands = [*ir.operands(node), _token_for(value, node)]
                inputs = ir.operands_within(node)
            if not _is_pure_island(node) or not matter.isdisjoint(map(ir.producer, inputs)):
                matter.add(node)


def _is_pure_island(node: Operation) -> bool:
    return bool(node.regions) and all(map(is_pure, ir.children(node)[:-1]))


def _waits_for(node: Operation, value: SSAValue) -> bool:
    """Directly, or through one island."""
    source, inputs = ir.producer(value), ir.operands_within(node)
    nearest = {other for other in map(ir.producer, inputs) if isinstance(other, executor.IslandOp)}
    inputs += [given for other in nearest for given in ir.operands_within(other)]
    return value in inputs if is_switch(source) else source in map(ir.producer, inputs)


def _token_for(value: SSAValue, user: Operation) -> SSAValue:
    source = ir.defining_op(value)
    if is_switch(source):  # its own token is live whichever side is taken
        source = insert_island(user, make_op("Identity", [value], [value.type], source.location))
    return token_of(source)
