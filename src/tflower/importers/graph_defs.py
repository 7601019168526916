"""Imports a GraphDef or a FunctionDef."""

from __future__ import annotations

import os
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import TflowerError
from tflower.importers.ends import Ends, graph_body, loose_ends
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.modules import convert_subgraph
from tflower.importers.nodes import Endpoint, GraphNode, by_name
from tflower.importers.protos import FunctionDef, GraphDef, Proto, own_message, read_proto
from tflower.importers.saved_gradients import attach_saved_gradients

_FIRST_VERSION_WITH_SCALAR_PLACEHOLDERS = 22


def convert_graph(source: str | os.PathLike[str] | Proto, ends: Ends) -> ModuleOp:
    proto, label = own_message(source), "the GraphDef"
    if isinstance(source, str | os.PathLike):
        proto, label = read_proto(Path(source), GraphDef, FunctionDef), f"'{source}'"
    if isinstance(proto, FunctionDef):
        if any(ends):
            raise TflowerError("a FunctionDef names its own inputs and outputs; leave them out")
        library, name = Library([proto]), proto.signature.name
        body = function_body(library, name, library.bindings(name, {}))
        return convert_subgraph(body, library, GraphDef().versions)
    if not isinstance(proto, GraphDef):
        raise TflowerError(f"expected a path, a GraphDef or a FunctionDef, not {type(source)}")
    if not proto.node and not proto.library.function:
        raise TflowerError(f"{label} has no nodes: it is empty, cut short, or not a GraphDef")

    library, nodes = Library(proto.library.function, proto.library.gradient), graph_nodes(proto)
    extra_functions = []
    if not ends.outputs and not ends.targets:
        outputs, targets = loose_ends(nodes, library)
        ends = ends._replace(outputs=outputs, targets=targets)
        extra_functions = [n for n, f in library.functions.items() if not f.signature.attr]
    body = graph_body(nodes, library, ends)
    bodies = attach_saved_gradients(body, library, proto.library.registered_gradients)
    return convert_subgraph(body, library, proto.versions, sorted(extra_functions), bodies)


def graph_nodes(graph: Proto) -> dict[str, GraphNode]:
    nodes = by_name(
        GraphNode(
            node.name,
            node.op,
            dict(node.attr),
            [Endpoint.parse(text) for text in node.input if not text.startswith("^")],
            [text[1:] for text in node.input if text.startswith("^")],
            node.device,
        )
        for node in graph.node
    )
    # A graph written by hand has no version, and means what it says.
    if 0 < graph.versions.producer < _FIRST_VERSION_WITH_SCALAR_PLACEHOLDERS:
        for node in nodes.values():
            if node.op == "Placeholder" and not node.attr("shape").shape.dim:
                node.attrs.pop("shape", None)
    return nodes
