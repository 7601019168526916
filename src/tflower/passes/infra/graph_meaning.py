"""Lets a pass treat the ops in a graph as plain code, and keeps what the graph means."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from tflower.dialect.executor import IS_STATEFUL
from tflower.dialect.process_state import assigned
from tflower.flow.graphs import graphs_in, has_unfetched_effects, is_session

_graphless: ContextVar[list[Operation] | None] = ContextVar("graphless", default=None)
"""The modules that the running pipeline found to have no graph. No pass makes one."""


def run_keeping_graphs(
    run: Callable[[], None], module: Operation, is_pipeline: bool = False, keeps_edges: bool = False
) -> None:
    graphless = _graphless.get()
    if is_pipeline:
        with assigned(_graphless, [] if graphless is None else graphless):
            return run()
    if keeps_edges or (graphless and module in graphless):
        return run()
    if graphs := graphs_in(module):
        return _run_on_graphs(run, module, graphs)
    if graphless is not None:
        graphless.append(module)
    return run()


def keep_reads_of_refs(graphs: list[Operation]) -> None:
    """Before any change to the edges, which tell what each read of a ref variable sees."""
    for graph in graphs:
        from tflower.flow.ref_reads import read_refs_again

        read_refs_again(graph)


def _run_on_graphs(run: Callable[[], None], module: Operation, graphs: list[Operation]) -> None:
    from tflower.flow.graph_edges import IslandEdges

    keep_reads_of_refs(graphs)
    edges = list(map(IslandEdges, graphs))
    sessions = {graph.parent_op() for graph in graphs if is_session(graph)}
    run()
    for edges_of_graph in edges:
        edges_of_graph.restore()
    # A callee's graph may have become the whole body of an entry function.
    for graph in filter(is_session, graphs_in(module)):
        function = graph.parent_op()
        if function is not None and function not in sessions and has_unfetched_effects(graph):
            function.attributes[IS_STATEFUL] = UnitAttr()
