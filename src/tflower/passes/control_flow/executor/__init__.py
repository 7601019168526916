"""The passes that simplify a `tf_executor.graph`, or replace it with ops that run in order."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.analysis.dead_code import erase_dead
from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.effects import is_removable
from tflower.dialect.errors import diagnose, raise_if_any
from tflower.dialect.executor import IslandOp
from tflower.dialect.functions import enclosing_function, symbol_name
from tflower.dialect.traits import is_variable
from tflower.flow.graphs import (
    drop_idle_islands,
    graphs_in,
    has_effect,
    is_idle,
    is_session,
    keep_only,
    needed_nodes,
    running_nodes,
    used_values,
)
from tflower.flow.inlining import inline_graph
from tflower.passes.infra.base import Pass
from tflower.passes.infra.graph_meaning import keep_reads_of_refs


def _graphs_to_change(module: ModuleOp) -> list[Operation]:
    graphs = graphs_in(module)
    keep_reads_of_refs(graphs)
    return graphs


def _routing_nodes(graph: Operation) -> list[Operation]:
    return [n for n in ir.children(graph)[:-1] if type(n) is not IslandOp]


def _drop_idle_effects(graph: Operation) -> None:
    """Drop the nodes with an effect that do not run, and all that depend on them."""
    running, dropped = set(running_nodes(graph)), set[Operation | None]()
    nodes = ir.children(graph)[:-1]
    for node in (node for node in nodes if node not in running):
        if has_effect(node) or not dropped.isdisjoint(map(ir.producer, used_values(node))):
            dropped.add(node)
    keep_only(graph, (node for node in nodes if node not in dropped))


def _drop_idle_ops(graph: Operation) -> None:
    """Where a graph is one island, as it would drop the nodes that these ops might have been."""
    if len(nodes := ir.children(graph)[:-1]) == 1 and not is_session(graph):
        erase_dead(nodes[0].regions[0].block, may_go=is_idle)


def _may_change_state(op: Operation) -> bool:
    takes_state = any(map(is_variable, ir.operands(op)))
    return op.next_op is not None and (takes_state or op.name in FORMS) and not is_removable(op)


def _raise(graph: Operation) -> None:
    from tflower.passes.control_flow.executor.raising import raise_graph

    raise_graph(graph)


class ExecutorToFunctional(Pass):
    """Replace each graph of islands with the ops in them."""

    name = "tf-executor-to-functional-conversion"
    keeps_graph_edges = True

    def run(self, module: ModuleOp) -> None:
        graphs = _graphs_to_change(module)
        cause = (
            "is not supported for lifting out of tf_executor.graph, expected tf_executor.island; "
            "run -tf-raise-v1-control-flow first"
        )
        raise_if_any(diagnose(n, cause) for g in reversed(graphs) for n in _routing_nodes(g)[:1])
        for graph in graphs:
            if is_session(graph):
                _drop_idle_effects(graph)
            inline_graph(graph)


@dataclass(frozen=True)
class GraphPruning(Pass):
    """Delete the nodes of a graph that do not run, and in a function those that change no state.

    ops-to-preserve: names of ops that stay, with all that they depend on.
    """

    name = "tf-executor-graph-pruning"
    keeps_graph_edges = True
    ops_to_preserve: tuple[str, ...] = ()

    def run(self, module: ModuleOp) -> None:
        for graph in _graphs_to_change(module):
            function = enclosing_function(graph)
            assert function is not None
            # A TF1 graph that was imported without feeds and fetches would lose every node.
            if symbol_name(function) != "main" or "tf.entry_function" in function.attributes:
                keep_only(graph, needed_nodes(graph, partial(self._keeps, is_session(graph))))

    def _keeps(self, in_session: bool, node: Operation) -> bool:
        ops = ir.walk(node)
        if any(op.name in self.ops_to_preserve for op in ops):
            return True
        return not in_session and any(map(_may_change_state, ops))


class IslandCoarsening(Pass):
    """Merge the islands of a graph that are live at the same times."""

    name = "tf-executor-island-coarsening"
    keeps_graph_edges = True

    def run(self, module: ModuleOp) -> None:
        from tflower.passes.control_flow.executor.coarsening import coarsen

        for graph in _graphs_to_change(module):
            coarsen(graph)


class RaiseV1ControlFlow(Pass):
    """Replace each graph that has Switch, Merge or frames with IfRegion and WhileRegion ops."""

    name = "tf-raise-v1-control-flow"
    keeps_graph_edges = True

    def run(self, module: ModuleOp) -> None:
        for graph in _graphs_to_change(module):
            if _routing_nodes(graph):
                _raise(graph)


class LeaveExecutor(Pass):
    """Replace every graph, with or without TF1 control flow, with ops that run in order."""

    name = "tf-leave-executor"
    keeps_graph_edges = True

    def run(self, module: ModuleOp) -> None:
        for graph in _graphs_to_change(module):
            if _routing_nodes(graph):
                _raise(graph)
            else:
                _drop_idle_ops(graph)
                drop_idle_islands(graph)
                inline_graph(graph)
