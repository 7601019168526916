"""Chooses the inputs, outputs and targets of a graph, and the part between them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tflower.dialect.errors import Diagnostic, TflowerError, warn
from tflower.dialect.types import HANDLES, Spec
from tflower.importers.inlining import InlinedGraph
from tflower.importers.input_values import fix_inputs
from tflower.importers.library import Library, listed_shapes
from tflower.importers.nodes import (
    FED_OPS,
    Endpoint,
    Feed,
    GraphNode,
    Subgraph,
    find_node,
    listing,
    node_of,
)
from tflower.importers.ordering import descendants, needed_by, nodes_to_run
from tflower.importers.protos import Proto
from tflower.importers.pruning import prune


class Ends(NamedTuple):
    """The tensors and nodes that the user names."""

    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    targets: Sequence[str] = ()
    values: Mapping[str, Any] = {}
    """Of the inputs that become constants."""


class SignatureEnds(NamedTuple):
    """The names of a signature's tensors by their keys, and of its nodes without results."""

    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    steps: Sequence[str]


def graph_body(
    nodes: dict[str, GraphNode],
    library: Library,
    ends: Ends,
    signature: SignatureEnds | None = None,
) -> Subgraph:
    """The part of a graph between its ends. What `ends` leave open is as in the signature.

    With neither inputs nor a signature, the inputs are the placeholders that are needed.
    """
    own = signature or SignatureEnds({}, {}, ())
    inputs = [(key, own.inputs.get(key, key)) for key in (*ends.inputs, *ends.values)]
    outputs = [(key, own.outputs.get(key) or own.inputs.get(key, key)) for key in ends.outputs]
    targets = [node_of(target.removeprefix("^")) for target in ends.targets]
    if not ends.outputs:
        outputs, targets = list(own.outputs.items()), [*own.steps, *targets]
    named = [node_of(name) for _, name in (*inputs, *outputs)]
    is_inside = bool(library.functions) and not nodes.keys() >= {*named, *targets}
    is_cut = is_inside or (signature is not None and bool(ends.inputs or ends.outputs))
    if is_cut:
        graph = InlinedGraph(nodes, library, _scope(nodes, library, signature, [*named, *targets]))
        nodes, targets = graph.nodes, [graph.node(name, "target") for name in targets]
        inputs = [(key, graph.tensor(name, "input")) for key, name in inputs]
        outputs = [(key, graph.tensor(name, "output")) for key, name in outputs]

    listed = [_argument(nodes, library, key, name) for key, name in inputs]
    others = _other_inputs(nodes, library, own, listed)
    body = Subgraph(
        nodes,
        _distinct([*listed, *others]),
        [(key, _tensor(nodes, library, name, "output")) for key, name in outputs],
        [find_node(nodes, name, "target").name for name in targets],
    )
    if is_cut:
        prune(body, library, [argument.tensor for argument in others])
    _feed_placeholders(body, library, is_default=signature is None and not ends.inputs)
    if ends.values:
        fix_inputs(body, ends.values)
    return body


def _scope(
    nodes: dict[str, GraphNode], library: Library, signature: SignatureEnds | None, named: list[str]
) -> Iterable[GraphNode]:
    """Where to look for the names of nodes in functions: not in other signatures or the saver."""
    if signature is None:
        return nodes.values()
    roots = [node_of(name) for name in signature.outputs.values()]
    return needed_by([*roots, *signature.steps, *named], nodes, library)


def _other_inputs(
    nodes: dict[str, GraphNode], library: Library, signature: SignatureEnds, listed: list[Feed]
) -> list[Feed]:
    """Those of the signature that neither are listed nor come after one that is."""
    tensors = {argument.tensor for argument in listed}
    users = [node for node in nodes.values() if not tensors.isdisjoint(node.inputs)]
    later = descendants(nodes, users) if users and signature.inputs else set()
    arguments = [_argument(nodes, library, key, name) for key, name in signature.inputs.items()]
    return [a for a in arguments if a.tensor not in tensors and nodes[a.tensor.node] not in later]


def _distinct(arguments: list[Feed]) -> list[Feed]:
    fed: set[Endpoint] = set()
    for argument in arguments:
        if argument.tensor in fed:
            raise TflowerError(f"the input '{argument.tensor}' is listed twice")
        fed.add(argument.tensor)
    return arguments


def _feed_placeholders(body: Subgraph, library: Library, is_default: bool) -> None:
    """Only by default may a placeholder that is needed become an argument unasked."""
    nodes, fed = body.nodes, {argument.tensor.node for argument in body.arguments}
    unfed = [node for node in nodes_to_run(body, library) if node.op in FED_OPS]
    if is_default:
        unfed += [node for node in nodes.values() if node.op == "_Arg" and node.name not in fed]
        body.arguments += [_argument(nodes, library, n.name, n.name) for n in _by_index(unfed)]
    elif unfed:
        raise TflowerError(
            "these placeholders are needed, but are not among the inputs: "
            + listing(f"{node.name}:0" for node in unfed)
            + "; list them in --inputs, or fix them with --input-value"
        )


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


def loose_ends(nodes: Mapping[str, GraphNode], library: Library) -> tuple[list[str], list[str]]:
    """The outputs and the targets of a whole graph: the nodes that nothing uses."""
    ends = _unused(nodes)
    returned = _by_index(node for node in ends if node.op == "_Retval")
    outputs = [str(tensor) for node in returned for tensor in node.inputs]
    targets = []
    for node in (node for node in ends if node.op != "_Retval"):
        if not returned and (results := _results(node, library)):
            outputs += results
        else:
            targets.append(node.name)
    if not returned:
        _warn_of_several_ends(ends)
    return outputs, targets


def computed_ends(nodes: dict[str, GraphNode], library: Library, saver: Proto) -> list[str]:
    """The default outputs of a model with a checkpoint: unused tensors that depend on an input.

    So neither an initializer nor the saver is run.
    """
    file_name = node_of(saver.filename_tensor_name)
    fed = [node for node in nodes.values() if node.op in FED_OPS and node.name != file_name]
    computed = descendants(nodes, fed)
    ends = [node for node in _unused(nodes) if node in computed and library.knows(node)]
    ends = [node for node in ends if library.result_specs(node)]
    if not ends:
        raise TflowerError(
            "the model has no signature, and no tensor that is plainly its output; "
            "choose with --outputs and --targets"
        )
    _warn_of_several_ends(ends)
    return [tensor for node in ends for tensor in _results(node, library)]


def _results(node: GraphNode, library: Library) -> list[str]:
    return [f"{node.name}:{port}" for port in range(len(library.result_specs(node)))]


def _unused(nodes: Mapping[str, GraphNode]) -> list[GraphNode]:
    used = {tensor.node for node in nodes.values() for tensor in node.inputs}
    used.update(name for node in nodes.values() for name in node.controls)
    return [node for node in nodes.values() if node.name not in used and node.op not in FED_OPS]


def _warn_of_several_ends(ends: list[GraphNode]) -> None:
    if len(ends) > 1:
        message = (
            "no outputs or targets were named, so every node that nothing uses is one: "
            f"{listing(node.name for node in ends)}; choose with --outputs and --targets"
        )
        warn(Diagnostic(message, severity="warning"))
