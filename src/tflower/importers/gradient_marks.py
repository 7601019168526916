"""Ties each node that has a custom gradient to its gradient function.

That function is a closure. What it captures becomes further inputs of an `IdentityN`, and is
passed into the branches, loops and calls that lie between the value and the node.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tflower.dialect.calls import FORMS, Kind
from tflower.dialect.custom_gradients import FUNCTION, WHY_MISSING, GradientFunction
from tflower.dialect.errors import TflowerError
from tflower.dialect.traits import GRADIENT_NAME
from tflower.dialect.types import HANDLES, Spec
from tflower.importers.attr_values import dtype_number, shape_proto, type_value
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.modules import check_importable
from tflower.importers.nodes import Endpoint, Feed, GraphNode, Subgraph
from tflower.importers.ordering import nodes_to_run
from tflower.importers.protos import AttrValue, Proto

MAX_ORDER = 2
"""A gradient function may hold custom gradients, even its own. Beyond this order they are names."""

Locator = Callable[[str, Subgraph], Endpoint | None]
"""Gives a captured value if a function, with its name, is the one that has it."""


class Closure(NamedTuple):
    """A function of the library. It takes gradients of a node's results, then its captures."""

    name: str
    upstream: Sequence[int]
    """The results whose gradients it takes."""
    captures: Sequence[Locator]
    operands: Sequence[int]
    """Those whose gradients it returns."""


ClosureOf = Callable[[str, Subgraph, GraphNode], Closure | None]
"""Of a node in a function. None if the model has none; an error if it cannot be had."""


@dataclass(eq=False)
class _Site:
    """A node that names functions: one that runs them, or one whose gradient a function is."""

    function: str
    node: GraphNode
    callees: list[str]
    closure: Closure | None = None
    captured: dict[int, Endpoint] = field(default_factory=dict)
    """By their positions among the arguments of the gradient function."""


class GradientAttacher:
    def __init__(self, name: str, entry: Subgraph, library: Library, closure_of: ClosureOf) -> None:
        self._entry, self._library, self._closure_of = name, library, closure_of
        self._bodies = {name: entry}
        self._sites: dict[str, list[_Site]] = defaultdict(list)
        self._marks: dict[_Site, Closure] = {}

    def run(self) -> dict[str, Subgraph]:
        """Changes the entry, and returns the bodies to import in place of the library's own."""
        pending = [self._entry]
        for order in range(1, MAX_ORDER + 2):
            pending = self._visit(pending, order)
        # An argument that is added for one mark may be needed of another, so all are written last.
        complete = [site for site, closure in self._marks.items() if self._capture(site, closure)]
        for site in complete:
            self._write(site, self._marks[site])
        return self._bodies

    def _visit(self, pending: list[str], order: int) -> list[str]:
        """Reads all that the functions call. Returns the new gradient functions."""
        gradients = []
        for name in pending:  # grows as callees are found
            body = self._bodies[name]
            nodes = body.nodes.values() if body.keeps_effects else nodes_to_run(body, self._library)
            for node in list(nodes):
                site = _Site(name, node, self._callees(node))
                for callee in site.callees:
                    self._sites[callee].append(site)
                    if self._read(callee):
                        pending.append(callee)
                if (closure := self._closure(name, node, order)) is not None:
                    site = _Site(name, node, [closure.name], closure)
                    self._marks[site] = closure
                    self._sites[closure.name].append(site)
                    if self._read(closure.name):
                        gradients.append(closure.name)
        return gradients

    def _callees(self, node: GraphNode) -> list[str]:
        names = [node.op]
        for value in node.attrs.values():
            if value.HasField("func") or value.HasField("list"):
                names += [mention.name for mention in (value.func, *value.list.func)]
        return [name for name in dict.fromkeys(names) if name in self._library.functions]

    def _read(self, name: str) -> bool:
        if name in self._bodies or self._library.functions[name].signature.attr:
            return False
        try:
            self._bodies[name] = function_body(self._library, name, {})
        except TflowerError:
            return False  # it is reported if the function is needed
        return True

    def _closure(self, function: str, node: GraphNode, order: int) -> Closure | None:
        if node.custom_gradient is None:
            return None
        if order > MAX_ORDER:
            _give_up(node, f"custom gradients are imported for derivatives up to order {MAX_ORDER}")
            return None
        try:
            closure = self._closure_of(function, self._bodies[function], node)
            if closure is not None:
                if not HANDLES.isdisjoint(self._dtypes(node)):
                    raise TflowerError("its op takes or returns a handle")
                check_importable(self._library, closure.name, {})
        except TflowerError as error:
            _give_up(node, error.diagnostics[0].message)
            return None
        return closure

    def _dtypes(self, node: GraphNode) -> list[str]:
        """Of its results, then of its operands."""
        results = [spec.dtype for spec in self._library.result_specs(node)]
        return results + self._library.input_dtypes(node)

    def _capture(self, site: _Site, closure: Closure) -> bool:
        arguments = self._bodies[closure.name].arguments
        for position, capture in enumerate(closure.captures, len(closure.upstream)):
            spec = arguments[position].spec
            is_variable = spec.dtype == "resource" and len(spec.subtypes) == 1
            is_usable = is_variable or spec.dtype not in HANDLES
            if not is_usable or (tensor := self._bring(capture, spec, site)) is None:
                cause = "it cannot reach" if is_usable else "is a table, a list or an optional"
                name = arguments[position].name
                _give_up(site.node, f"its function captures '{name}', which {cause}")
                return False
            site.captured[position] = tensor
        return True

    def _bring(self, capture: Locator, spec: Spec, mark: _Site) -> Endpoint | None:
        """The value in the mark's function. Nothing changes if it cannot get there."""
        tensors: dict[str, Endpoint] = {}
        takers: dict[str, None] = {}
        sites = [mark]
        for index, site in enumerate(sites):  # grows by those that have to pass the value on
            body = self._bodies[site.function]
            needing = [*site.callees] if index else []
            if (tensor := capture(site.function, body)) is None:
                needing.append(site.function)
            elif _is_ready(tensor, site, body):
                tensors[site.function] = tensor
            else:
                return None
            for name in needing:
                if name not in takers:
                    if name == self._entry or not all(map(self._can_pass, self._sites[name])):
                        return None
                    takers[name] = None
                    sites += self._sites[name]
        if not takers.keys().isdisjoint(tensors):
            return None
        for name in takers:
            body = self._bodies[name]
            label = f"captured {len(body.arguments)}"  # no node's name has a space
            tensors[name] = Endpoint(label)
            body.arguments.append(Feed(label, tensors[name], spec))
        for site in dict.fromkeys(sites[1:]):
            self._pass(site, tensors, spec)
        return tensors[mark.function]

    def _can_pass(self, site: _Site) -> bool:
        is_flow = site.closure is not None or f"tf.{site.node.op}" in FORMS
        return is_flow and all(name in self._bodies for name in site.callees)

    def _pass(self, site: _Site, tensors: dict[str, Endpoint], spec: Spec) -> None:
        node, tensor = site.node, tensors[site.function]
        if site.closure is not None:
            site.captured[len(self._bodies[site.closure.name].arguments) - 1] = tensor
            return
        node.inputs.append(tensor)
        is_loop = FORMS[f"tf.{node.op}"].kind is Kind.LOOP
        _listed(node, "T" if is_loop else "Tin").type.append(dtype_number(spec.dtype))
        if is_loop:
            step = node.attrs["body"].func.name
            if len(self._bodies[step].outputs) < len(node.inputs):
                self._bodies[step].outputs.append((tensors[step].node, tensors[step]))
            if shapes := _listed(node, "output_shapes").shape:
                shapes.append(shape_proto(spec.shape))

    def _write(self, site: _Site, closure: Closure) -> None:
        """The node's name goes to the mark, so that its users need no change."""
        node, body = site.node, self._bodies[site.function]
        dtypes, count = self._dtypes(node), len(self._library.result_specs(node))
        added: list[GraphNode] = []
        if node.op == "IdentityN":
            inputs, dtypes, first = list(node.inputs), dtypes[:count], 0
        else:
            attrs = {key: value for key, value in node.attrs.items() if key != GRADIENT_NAME}
            added.append(replace(node, name=f"{node.name} forward", attrs=attrs))
            inputs = [*(Endpoint(added[0].name, port) for port in range(count)), *node.inputs]
            node.op, node.attrs = "IdentityN", {GRADIENT_NAME: node.attrs[GRADIENT_NAME]}
            first = count
        arguments = [("dy", index) for index in closure.upstream]
        for position, tensor in sorted(site.captured.items()):
            if tensor.node == node.name:
                arguments.append(("y", tensor.port))
                continue
            spec = self._bodies[closure.name].arguments[position].spec
            if spec.dtype == "resource":
                spec, name = spec.subtypes[0], f"{node.name} read {position}"
                attrs = {"dtype": type_value(spec.dtype)}
                read = GraphNode(name, "ReadVariableOp", attrs, [tensor], function=node.function)
                added.append(read)
                tensor = Endpoint(name)
            if tensor not in inputs:
                inputs.append(tensor)
                dtypes.append(spec.dtype)
            arguments.append(("x", inputs.index(tensor)))
        function = GradientFunction(closure.name, arguments, [first + i for i in closure.operands])
        node.inputs = inputs
        node.attrs["T"] = AttrValue(list={"type": list(map(dtype_number, dtypes))})
        node.attrs[FUNCTION] = AttrValue(func={"name": function.name})
        for key, words in function.positions().items():
            node.attrs[key] = AttrValue(list={"s": [word.encode() for word in words]})
        if added:
            nodes = list(body.nodes.values())
            place = nodes.index(node)
            body.nodes = {each.name: each for each in (*nodes[:place], *added, *nodes[place:])}


def _give_up(node: GraphNode, why: str) -> None:
    node.attrs[WHY_MISSING] = AttrValue(s=why.encode(errors="replace"))


def _is_ready(tensor: Endpoint, site: _Site, body: Subgraph) -> bool:
    """A node that was made later may depend on the site's. A mark has its own results, though."""
    source = body.nodes.get(tensor.node)
    if source is None or not (source.inputs or source.controls):
        return True
    if source is site.node:
        return site.closure is not None
    return next(node for node in body.nodes.values() if node in (source, site.node)) is source


def _listed(node: GraphNode, key: str) -> Proto:
    """A list attribute that may be changed: the node's own is part of the model."""
    node.attrs[key] = deepcopy(node.attrs.get(key, AttrValue(list={})))
    return node.attrs[key].list
