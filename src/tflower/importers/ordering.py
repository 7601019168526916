"""Which nodes of a body run, and in which order they are written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from tflower.dialect.effects import Effect, declared_effect
from tflower.dialect.errors import TflowerError, suggestion
from tflower.dialect.traversal import breadth_first, topological_order
from tflower.importers.library import Library
from tflower.importers.nodes import FED_OPS, REF_VARIABLES, VARIABLES, Endpoint, GraphNode, Subgraph

NEXT_ITERATIONS = ("NextIteration", "RefNextIteration")
_CONTROL_FLOW_STARTS = ("Switch", "RefSwitch", "_SwitchN", "Enter", "RefEnter")


class NodeEdges:
    """The edges of a body, less those that its arguments cut."""

    def __init__(self, body: Subgraph) -> None:
        self._nodes = body.nodes
        self._fed = {argument.tensor for argument in body.arguments}
        self._replaced = {
            name
            for name, _ in self._fed
            if name not in body.nodes or body.nodes[name].op in FED_OPS
        }

    def controls(self, names: list[str]) -> list[str]:
        """An argument is there from the start, so nothing has to wait for it."""
        return [name for name in dict.fromkeys(names) if name not in self._replaced]

    def sources(self, tensors: list[Endpoint], controls: list[str]) -> list[str]:
        producers = [tensor.node for tensor in tensors if tensor not in self._fed]
        return list(dict.fromkeys([*producers, *self.controls(controls)]))

    def before(self, node: GraphNode) -> Iterator[GraphNode]:
        for name in self.sources(node.inputs, node.controls):
            if name not in self._nodes:
                hint = suggestion(name, self._nodes) or "; the file may be cut short"
                raise node.error(f"the input '{name}' is not in the graph{hint}")
            yield self._nodes[name]


def nodes_to_run(body: Subgraph, library: Library) -> list[GraphNode]:
    """The nodes that run, in the order of the file."""
    edges = NodeEdges(body)
    roots = edges.sources([tensor for _, tensor in body.outputs], body.targets)
    if absent := [name for name in roots if name not in body.nodes]:
        raise TflowerError(f"the node '{absent[0]}' has to run, but is not in the graph")
    starts = [body.nodes[name] for name in roots]
    if body.keeps_effects:
        starts += [node for node in body.nodes.values() if has_effect(node, library)]
    needed = set(breadth_first(starts, edges.before))
    return [node for node in body.nodes.values() if node in needed]


def needed_by(
    targets: Iterable[str], nodes: dict[str, GraphNode], library: Library
) -> list[GraphNode]:
    """The nodes that run for those of `targets` that are in the graph."""
    return nodes_to_run(Subgraph(nodes, [], [], [t for t in targets if t in nodes]), library)


def has_effect(node: GraphNode, library: Library) -> bool:
    definition = library.definition(node)
    effect = declared_effect(definition)
    if effect is Effect.NESTED:
        return definition.stateful
    return effect is Effect.ANY and node.op not in FED_OPS


def descendants(nodes: Mapping[str, GraphNode], roots: Iterable[GraphNode]) -> set[GraphNode]:
    """The roots, and all that comes after them by data or control edges."""
    users = defaultdict(list)
    for node in nodes.values():
        for name in (*(tensor.node for tensor in node.inputs), *node.controls):
            users[name].append(node)
    return set(breadth_first(roots, lambda node: users[node.name]))


def under_tf1_control_flow(nodes: Mapping[str, GraphNode]) -> set[GraphNode]:
    """The nodes that may be dead, or run once for each iteration."""
    return descendants(nodes, [node for node in nodes.values() if node.op in _CONTROL_FLOW_STARTS])


def _is_snapshot(node: GraphNode, body: Subgraph) -> bool:
    """Whether a node is the `Identity` through which a TF1 graph reads a ref variable."""
    if node.op != "Identity" or node.controls or len(node.inputs) != 1:
        return False
    source = body.nodes.get(node.inputs[0].node)
    return source is not None and source.op in REF_VARIABLES


def ordered_nodes(body: Subgraph, library: Library) -> list[GraphNode]:
    """The nodes that run, each after its inputs, but for the back edges of loops.

    Where the edges leave it free, variables and their snapshots come first, as they are ready
    first when TensorFlow runs the graph. The rest keep the order of the file.
    """
    edges, nodes = NodeEdges(body), nodes_to_run(body, library)
    nodes.sort(key=lambda node: node.op not in VARIABLES and not _is_snapshot(node, body))
    waits = {node: [n for n in edges.before(node) if n.op not in NEXT_ITERATIONS] for node in nodes}
    ordered = topological_order(waits)
    if stuck := waits.keys() - ordered:
        first = next(node for node in nodes if node in stuck)
        raise first.error("the node depends on a cycle that has no NextIteration in it")
    return ordered
