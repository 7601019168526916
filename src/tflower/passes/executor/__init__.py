"""The passes that simplify a `tf_executor.graph`, or replace it with ops that run in order."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import diagnose, raise_if_any, warn
from tflower.dialect.executor import IslandOp
from tflower.dialect.functions import enclosing_function, symbol_name
from tflower.dialect.types import spec_of
from tflower.flow.graphs import graphs_in, has_effect, prune
from tflower.flow.inlining import forward_results, replace_with_block
from tflower.passes.base import Pass
from tflower.passes.executor.snapshots import stale_reads


def _routing_nodes(graph: Operation) -> list[Operation]:
    return [n for n in ir.ops_in(graph.regions[0].block)[:-1] if type(n) is not IslandOp]


def _lift(graph: Operation) -> None:
    """Text order is an order that all edges allow, so control tokens can go."""
    block = graph.regions[0].block
    for island in ir.ops_in(block)[:-1]:
        *ops, end = ir.children(island)
        for op in ops:
            ir.move(op, block, island)
        forward_results(island, ir.operands(end))
    replace_with_block(graph, block)


def _warn_of_stale_reads(graph: Operation) -> None:
    if any(spec_of(result).ref for node in ir.children(graph) for result in node.results):
        for diagnostic in stale_reads(graph):
            warn(diagnostic)


def _raise(graph: Operation) -> None:
    from tflower.passes.executor.raising import raise_graph

    raise_graph(graph)


@dataclass(frozen=True)
class ExecutorToFunctional(Pass):
    """Replace each graph of islands with the ops in them."""

    name = "tf-executor-to-functional-conversion"

    def run(self, module: ModuleOp) -> None:
        graphs = graphs_in(module)
        cause = (
            "is not supported for lifting out of tf_executor.graph, expected tf_executor.island; "
            "run -tf-raise-v1-control-flow first"
        )
        raise_if_any(diagnose(n, cause) for g in reversed(graphs) for n in _routing_nodes(g)[:1])
        for graph in graphs:
            _lift(graph)


@dataclass(frozen=True)
class GraphPruning(Pass):
    """Delete the nodes of a graph that its fetch does not depend on, stateful ones too.

    ops-to-preserve: names of ops that stay, with all that they depend on.
    """

    name = "tf-executor-graph-pruning"
    ops_to_preserve: tuple[str, ...] = ()

    def run(self, module: ModuleOp) -> None:
        for graph in graphs_in(module):
            function = enclosing_function(graph)
            assert function is not None
            # A TF1 graph that was imported without feeds and fetches would lose every node.
            if symbol_name(function) != "main" or "tf.entry_function" in function.attributes:
                prune(
                    graph, lambda node: any(o.name in self.ops_to_preserve for o in ir.walk(node))
                )


@dataclass(frozen=True)
class IslandCoarsening(Pass):
    """Merge the islands of a graph that are live at the same times."""

    name = "tf-executor-island-coarsening"

    def run(self, module: ModuleOp) -> None:
        from tflower.passes.executor.coarsening import coarsen

        for graph in graphs_in(module):
            coarsen(graph)


@dataclass(frozen=True)
class RaiseV1ControlFlow(Pass):
    """Replace each graph that has Switch, Merge or frames with IfRegion and WhileRegion ops."""

    name = "tf-raise-v1-control-flow"

    def run(self, module: ModuleOp) -> None:
        for graph in graphs_in(module):
            if _routing_nodes(graph):
                _raise(graph)


@dataclass(frozen=True)
class LeaveExecutor(Pass):
    """Replace every graph, with or without TF1 control flow, with ops that run in order."""

    name = "tf-leave-executor"

    def run(self, module: ModuleOp) -> None:
        for graph in graphs_in(module):
            _warn_of_stale_reads(graph)
            if _routing_nodes(graph):
                _raise(graph)
            else:
                prune(graph, has_effect)
                _lift(graph)
