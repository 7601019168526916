"""The edges of a `tf_executor.graph`, and the nodes that have to run."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.dialect.executor import GraphOp, SinkOp
from tflower.dialect.functions import functions
from tflower.flow.outlining import outer_values

_FEEDS = ("tf.Placeholder", "tf.PlaceholderV2")


def graphs_in(module: Operation) -> list[Operation]:
    """Every graph, each after those that it holds."""
    found: list[Operation]
    found = [op for f in functions(module) for op in ir.walk(f) if type(op) is GraphOp]
    return found[::-1]


def used_values(node: Operation) -> list[SSAValue]:
    """What a node or the ops in it take from outside it, in order of first use."""
    inner = (value for region in node.regions for value in outer_values(region.block))
    return list(dict.fromkeys((*ir.operands(node), *inner)))


def has_effect(node: Operation) -> bool:
    return any(
        op.next_op is not None and op.name not in _FEEDS and not is_removable(op)
        for op in ir.walk(node)
    )


def needed_nodes(graph: Operation, is_root: Callable[[Operation], bool]) -> list[Operation]:
    """The nodes that the fetch or a root depends on, in order and without the fetch."""
    block = graph.regions[0].block
    *nodes, fetch = ir.ops_in(block)
    sinks = {ir.producer(ir.operands(node)[0]): node for node in nodes if type(node) is SinkOp}
    needed: set[Operation] = set()

    def need(root: Operation) -> None:
        pending: list[Operation | None] = [root]
        while pending:
            node = pending.pop()
            if node is not None and node.parent is block and node not in needed:
                needed.add(node)
                pending.append(sinks.get(node))
                for op in (node, *ir.walk(node)):
                    pending += map(ir.producer, ir.operands(op))

    need(fetch)
    for node in nodes:
        if node not in needed and is_root(node):
            need(node)
    return [node for node in nodes if node in needed]


def prune(graph: Operation, is_root: Callable[[Operation], bool]) -> None:
    needed = set(needed_nodes(graph, is_root))
    nodes = ir.ops_in(graph.regions[0].block)[:-1]
    for node in reversed(nodes):
        if node not in needed:
            ir.erase(node)
