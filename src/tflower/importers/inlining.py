"""Puts the nodes of called functions in place of the calls, so that a graph can be cut there.

Such a node is named `node@function`, as in its location, and `node@function#2` in a second call.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tflower.dialect.effects import Effect, declared_effect
from tflower.dialect.errors import TflowerError, suggestion
from tflower.flow.call_graph import DEFAULT_MAX_OPS
from tflower.importers.attr_values import type_value
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.nodes import CALL_OPS, Endpoint, GraphNode, Subgraph, listing
from tflower.importers.ordering import has_effect, under_tf1_control_flow
from tflower.importers.protos import AttrValue


class InlinedGraph:
    """`scope` has the nodes that are inlined if they are calls. The given nodes are not changed."""

    def __init__(
        self, nodes: Mapping[str, GraphNode], library: Library, scope: Iterable[GraphNode]
    ) -> None:
        self._library = library
        self._calls: Counter[str] = Counter()
        self._results: dict[Endpoint, Endpoint] = {}
        self._inner: dict[str, list[str]] = {}
        """By a node's name in its function, the names of its copies."""
        wanted = set(scope) - under_tf1_control_flow(nodes)
        wanted = {node for node in wanted if not self._takes_ref(node, nodes)}
        flat = [
            each
            for node in nodes.values()
            for each in (self._expanded(node) if node in wanted else [node])
        ]
        self.nodes = {node.name: node.rewired(self._results) for node in flat}

    def tensor(self, name: str, role: str) -> str:
        """The full name of a tensor. The function may be left out if the node's name is unique."""
        given = Endpoint.parse(name)
        tensor = given._replace(node=self.node(given.node, role))
        return str(self._results.get(tensor, tensor))

    def node(self, name: str, role: str) -> str:
        own, _, function = name.partition("@")
        if name in self.nodes and self._calls[function] < 2:
            return name
        copies = {self._numbered(copy): copy for copy in self._inner.get(own, ())}
        if name in copies:
            return copies[name]
        fitting = [copy for copy in copies if not function or copy.startswith(f"{name}#")]
        if len(fitting) == 1:
            return copies[fitting[0]]
        if fitting:
            raise TflowerError(f"the {role} '{name}' is ambiguous; name one of {listing(fitting)}")
        if function in self._library.functions and not self._calls[function]:
            raise TflowerError(
                f"the {role} '{name}' is in a function that is a branch or a loop, has a gradient "
                "of its own, or is not called; name a tensor in front of it or behind it"
            )
        known = [each for each in self.nodes if " " not in each]
        raise TflowerError(f"the {role} '{name}' is not in the graph{suggestion(name, known)}")

    def _numbered(self, name: str) -> str:
        return f"{name}#1" if self._calls[name.rpartition("@")[2]] > 1 else name

    def _takes_ref(self, node: GraphNode, nodes: Mapping[str, GraphNode]) -> bool:
        """A call reads it once, when it starts."""
        sources = [nodes[tensor.node] for tensor in node.inputs if tensor.node in nodes]
        known = map(self._library.definition, filter(self._library.knows, sources))
        return any(arg.ref for definition in known for arg in definition.outputs)

    def _expanded(self, first: GraphNode) -> list[GraphNode]:
        done: list[GraphNode] = []
        pending: list[tuple[GraphNode, tuple[str, ...]]] = [(first, ())]
        while pending:
            node, callers = pending.pop()
            name = node.attr("f").func.name if node.op in CALL_OPS else node.op
            if name in callers or (body := self._body(node, name)) is None:
                done.append(node)
                continue
            if len(done) > DEFAULT_MAX_OPS:
                raise first.error(f"its calls are too many to cut: over {DEFAULT_MAX_OPS:,} nodes")
            pending += [(new, (*callers, name)) for new in reversed(self._copy(node, name, body))]
        return done

    def _body(self, call: GraphNode, name: str) -> Subgraph | None:
        """None if the node is no call, or its function has to stay one."""
        library = self._library
        has_own_gradient = name in library.gradients or call.custom_gradient is not None
        if name not in library.functions or has_own_gradient:
            return None
        attrs = call.attrs["f"].func.attr if call.op in CALL_OPS else call.attrs
        body = function_body(library, name, library.bindings(name, attrs))
        counts = len(call.inputs), len(library.result_specs(call))
        if counts != (len(body.arguments), len(body.outputs)):
            raise call.error(f"the call does not fit the signature of '{name}'")
        return None if under_tf1_control_flow(body.nodes) else body

    def _copy(self, call: GraphNode, function: str, body: Subgraph) -> list[GraphNode]:
        """Effects start once the call's inputs are ready, and end before its results are."""
        self._calls[function] += 1
        number = self._calls[function]
        suffix = f"@{function}" if number == 1 else f"@{function}#{number}"
        passed = {a.tensor: tensor for a, tensor in zip(body.arguments, call.inputs, strict=True)}

        def outer(tensor: Endpoint) -> Endpoint:
            return passed.get(tensor, Endpoint(tensor.node + suffix, tensor.port))

        arguments = {argument.name for argument in body.arguments}
        ready = [*call.controls, *(tensor.node for tensor in call.inputs)]
        start = GraphNode(f"{call.name} start", "NoOp", {}, [], ready)
        copies = [start]
        for node in body.nodes.values():
            controls = [name + suffix for name in node.controls if name not in arguments]
            if declared_effect(self._library.definition(node)) is not Effect.NONE:
                controls.append(start.name)
            inputs = list(map(outer, node.inputs))
            name = node.name + suffix
            copies.append(replace(node, name=name, inputs=inputs, controls=controls, function=""))
            self._inner.setdefault(node.name, []).append(name)
        effects = [node.name for node in body.nodes.values() if has_effect(node, self._library)]
        ends = [start.name, *(name + suffix for name in (*body.targets, *effects))]
        copies.append(GraphNode(call.name, "NoOp", {}, [], ends))
        return copies + self._outputs(call, [outer(tensor) for _, tensor in body.outputs])

    def _outputs(self, call: GraphNode, returned: list[Endpoint]) -> list[GraphNode]:
        """A node for each, so that one result does not need the others."""
        shapes, nodes = call.attr("_output_shapes").list.shape, []
        for port, spec in enumerate(self._library.result_specs(call)):
            attrs = {
                "T": type_value(spec.dtype),
                "_output_shapes": AttrValue(list={"shape": shapes[port : port + 1]}),
            }
            name = f"{call.name} result {port}"
            nodes.append(GraphNode(name, "Identity", attrs, [returned[port]], [call.name]))
            self._results[Endpoint(call.name, port)] = Endpoint(name)
        return nodes
