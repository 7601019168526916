"""Imports a GraphDef or a FunctionDef."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import Diagnostic, TflowerError, warn
from tflower.dialect.types import HANDLES, Spec
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library, listed_shapes
from tflower.importers.modules import convert_subgraph
from tflower.importers.nodes import FED_OPS, Endpoint, Feed, GraphNode, Subgraph, by_name, find_node
from tflower.importers.ordering import nodes_to_run
from tflower.importers.protos import FunctionDef, GraphDef, Proto, own_message, read_proto
from tflower.importers.saved_gradients import attach_saved_gradients

_MAX_NAMES_SHOWN = 12
_FIRST_VERSION_WITH_SCALAR_PLACEHOLDERS = 22


def convert_graph(
    source: str | os.PathLike[str] | Proto,
    inputs: Sequence[str],
    outputs: Sequence[str],
    targets: Sequence[str],
) -> ModuleOp:
    proto, label = own_message(source), "the GraphDef"
    if isinstance(source, str | os.PathLike):
        proto, label = read_proto(Path(source), GraphDef, FunctionDef), f"'{source}'"
    if isinstance(proto, FunctionDef):
        if inputs or outputs or targets:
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
    if not outputs and not targets:
        outputs, targets = _loose_ends(nodes, library)
        extra_functions = [n for n, f in library.functions.items() if not f.signature.attr]
    named_inputs = [(name, name) for name in inputs] if inputs else None
    body = graph_body(nodes, library, named_inputs, [(name, name) for name in outputs], targets)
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


def graph_body(
    nodes: dict[str, GraphNode],
    library: Library,
    inputs: Sequence[tuple[str, str]] | None,
    outputs: Sequence[tuple[str, str]],
    targets: Sequence[str],
) -> Subgraph:
    """The part of a graph between its ends, each given as a label and the name of a tensor.

    Without `inputs`, they are the placeholders that are needed.
    """
    arguments = [_argument(nodes, library, label, name) for label, name in inputs or ()]
    fed: set[Endpoint] = set()
    for argument in arguments:
        if argument.tensor in fed:
            raise TflowerError(f"the input '{argument.tensor}' is listed twice")
        fed.add(argument.tensor)
    results = [(label, _tensor(nodes, library, name, "output")) for label, name in outputs]
    wanted = [Endpoint.parse(target.removeprefix("^")).node for target in targets]
    names = [find_node(nodes, name, "target").name for name in wanted]
    body = Subgraph(nodes, arguments, results, names)
    unfed = [node for node in nodes_to_run(body, library) if node.op in FED_OPS]
    if inputs is None:
        unfed = _by_index([*unfed, *(n for n in nodes.values() if n.op == "_Arg")])
        body.arguments = [_argument(nodes, library, node.name, node.name) for node in unfed]
    elif unfed:
        raise TflowerError(
            "these placeholders are needed, but are not among the inputs: "
            + listing(f"{node.name}:0" for node in unfed)
        )
    return body


def listing(names: Iterable[str]) -> str:
    quoted = [f"'{name}'" for name in names]
    more = len(quoted) - _MAX_NAMES_SHOWN
    return ", ".join(quoted[:_MAX_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _by_index(nodes: Iterable[GraphNode]) -> list[GraphNode]:
    """`_Arg` and `_Retval` nodes say where they belong."""
    return sorted(dict.fromkeys(nodes), key=lambda node: node.attr("index").i)


def _tensor(nodes: Mapping[str, GraphNode], library: Library, name: str, role: str) -> Endpoint:
    tensor = Endpoint.parse(name)
    node = find_node(nodes, tensor.node, role)
    count = len(library.result_specs(node))
    if tensor.port >= count:
        hint = "; list it as a target" if role == "output" and not count else ""
        raise TflowerError(f"there is no tensor '{name}': its node has {count} outputs{hint}")
    return tensor


def _argument(nodes: Mapping[str, GraphNode], library: Library, label: str, name: str) -> Feed:
    tensor = Endpoint.parse(name)
    node = find_node(nodes, tensor.node, "input")
    if library.knows(node):
        spec = library.result_specs(node)[_tensor(nodes, library, name, "input").port]
    else:
        spec = Spec(_dtype_taken(tensor, nodes, library), None)
    shapes = listed_shapes(node.attrs, "_output_shapes")
    if spec.shape is None and spec.dtype not in HANDLES and tensor.port < len(shapes):
        spec = spec.with_shape(shapes[tensor.port])
    own = {key: value for key, value in node.attrs.items() if key.startswith("_")}
    return Feed(label, tensor, spec._replace(ref=False), own if node.op in FED_OPS else {})


def _dtype_taken(tensor: Endpoint, nodes: Mapping[str, GraphNode], library: Library) -> str:
    """The dtype of a result of an unknown op, which only its users tell."""
    for user in nodes.values():
        if tensor in user.inputs and library.knows(user):
            for given, dtype in zip(user.inputs, library.input_dtypes(user), strict=False):
                if given == tensor:
                    return dtype
    raise nodes[tensor.node].error(f"nothing tells the type of the input '{tensor}'")


def _loose_ends(nodes: Mapping[str, GraphNode], library: Library) -> tuple[list[str], list[str]]:
    """The outputs and the targets of a whole graph: the nodes that nothing uses."""
    used = {tensor.node for node in nodes.values() for tensor in node.inputs}
    used.update(name for node in nodes.values() for name in node.controls)
    ends = [n for n in nodes.values() if n.name not in used and n.op not in FED_OPS]
    returned = _by_index(node for node in ends if node.op == "_Retval")
    outputs = [str(tensor) for node in returned for tensor in node.inputs]
    targets = []
    for node in (node for node in ends if node.op != "_Retval"):
        count = 0 if returned else len(library.result_specs(node))
        outputs += [f"{node.name}:{port}" for port in range(count)]
        if count == 0:
            targets.append(node.name)
    if len(ends) > 1 and not returned:
        message = (
            "no outputs or targets were named, so every node that nothing uses is one: "
            f"{listing(node.name for node in ends)}; choose with --outputs and --targets"
        )
        warn(Diagnostic(message, severity="warning"))
    return outputs, targets
