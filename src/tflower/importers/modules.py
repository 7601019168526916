"""Builds a module from the body of its entry function, with the functions that it reaches."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from copy import copy

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    IntegerAttr,
    ModuleOp,
    SymbolRefAttr,
    UnitAttr,
    i32,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.attributes import FuncAttr, from_python
from tflower.dialect.custom_gradients import OF_FUNCTION
from tflower.dialect.errors import TflowerError
from tflower.dialect.executor import IS_STATEFUL
from tflower.dialect.functions import make_function, make_return, set_arg_attrs
from tflower.dialect.verifier import verify
from tflower.flow.graphs import graphs_in, has_unfetched_effects
from tflower.flow.ref_reads import read_refs_again
from tflower.importers.attr_values import BadValue
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.nodes import Endpoint, GraphNode, Subgraph, named_location
from tflower.importers.operations import NodeConverter
from tflower.importers.ordering import NEXT_ITERATIONS, NodeEdges, ordered_nodes
from tflower.importers.protos import GraphDef, Proto

_ENTRY = "main"


def convert_subgraph(
    entry: Subgraph,
    library: Library,
    versions: Proto,
    extra_functions: Iterable[str] = (),
    bodies: Mapping[str, Subgraph] | None = None,
) -> ModuleOp:
    """A verified module whose `@main` is `entry`. `bodies` are functions that have been read."""
    with ir.bulk_work():
        builder = _ModuleBuilder(library, bodies or {})
        for name in extra_functions:
            builder.symbol(name, {})
        module = ModuleOp(builder.functions(entry), {"tf.versions": _versions(versions)})
    verify(module)
    for graph in graphs_in(module):
        read_refs_again(graph)
    return module


def check_importable(library: Library, name: str, attrs: Mapping[str, Proto]) -> None:
    """For a gradient function, without which the rest of the model can still be imported."""
    if name not in library.functions:
        raise TflowerError(f"the function '{name}' is not in the model")
    plain = copy(library)
    plain.gradients = {}
    body = function_body(plain, name, plain.bindings(name, attrs))
    convert_subgraph(body, plain, GraphDef().versions)


def _versions(proto: Proto) -> Attribute:
    fields: dict[str, Attribute] = {
        "bad_consumers": ArrayAttr([IntegerAttr(n, i32) for n in proto.bad_consumers]),
        "min_consumer": IntegerAttr(proto.min_consumer, i32),
        "producer": IntegerAttr(proto.producer, i32),
    }
    return DictionaryAttr(fields)


class _ModuleBuilder:
    def __init__(self, library: Library, bodies: Mapping[str, Subgraph]) -> None:
        self._library, self._bodies = library, bodies
        self._ops = NodeConverter(library, self._function_attr)
        self._symbols: dict[tuple[object, ...], str] = {}
        self._taken = {_ENTRY}
        self._pending: deque[tuple[str, str, dict[str, Proto]]] = deque()

    def functions(self, entry: Subgraph) -> list[Operation]:
        main = self._function(_ENTRY, entry)
        ends = {
            "control_outputs": entry.targets,
            "inputs": [argument.name for argument in entry.arguments],
            "outputs": [name for name, _ in entry.outputs],
        }
        joined = {role: ",".join(names) for role, names in ends.items()}
        main.attributes["tf.entry_function"] = from_python(joined)
        if entry.keeps_effects and has_unfetched_effects(ir.children(main)[0]):
            main.attributes[IS_STATEFUL] = UnitAttr()
        built: list[Operation] = [main]
        while self._pending:
            symbol, name, bindings = self._pending.popleft()
            body = self._bodies.get(name) or function_body(self._library, name, bindings)
            built.append(self._function(symbol, body))
            if (gradient := self._library.gradients.get(name)) is not None:
                built[-1].attributes[OF_FUNCTION] = self._gradient_attr(gradient, bindings)
        return built

    def _gradient_attr(self, name: str, bindings: Mapping[str, Proto]) -> Attribute:
        try:
            check_importable(self._library, name, bindings)
        except TflowerError:
            return from_python(name)
        return SymbolRefAttr(self.symbol(name, bindings))

    def symbol(self, name: str, attrs: Mapping[str, Proto]) -> str:
        """A function that declares attributes gets a copy for each set of their values."""
        bindings = self._library.bindings(name, attrs)
        key = (name, *((k, v.SerializeToString(deterministic=True)) for k, v in bindings.items()))
        if key not in self._symbols:
            symbol = name
            while symbol in self._taken or (symbol != name and symbol in self._library.functions):
                symbol += f"_{len(self._symbols)}"
            self._taken.add(symbol)
            self._symbols[key] = symbol
            self._pending.append((symbol, name, bindings))
        return self._symbols[key]

    def _function_attr(self, mention: Proto) -> Attribute:
        if mention.name in self._library.functions:
            return SymbolRefAttr(self.symbol(mention.name, mention.attr))
        # A name with settings, as in `_implements`.
        settings = DictionaryAttr(self._ops.attributes(mention.attr))
        return FuncAttr((SymbolRefAttr(mention.name), settings))

    def _function(self, symbol: str, body: Subgraph) -> FuncOp:
        location = named_location(symbol)
        block = Block(arg_types=[argument.spec.type for argument in body.arguments])
        fed: dict[Endpoint, SSAValue] = {}
        for argument, value in zip(body.arguments, block.args, strict=True):
            fed[argument.tensor], value.location = value, named_location(argument.name)
        nodes = ordered_nodes(body, self._library)
        inner = _GraphBuilder(body, fed, self._ops)
        inner.add(nodes)
        outputs = [inner.value(tensor, None) for _, tensor in body.outputs]
        fetched = outputs + inner.controls(body.targets)
        ir.create(executor.FetchOp, fetched, (), {}, {}, location, inner.block)
        graph = ir.create(executor.GraphOp, (), ir.types(outputs), {}, {}, location, block)
        ir.add_regions(graph, [inner.block])
        make_return(block, graph.results, location)
        function = make_function(symbol, block, location, private=symbol != _ENTRY)
        try:
            function.attributes |= self._ops.attributes(body.attrs, "tf.")
            set_arg_attrs(function, [self._ops.attributes(a.attrs, "tf.") for a in body.arguments])
        except BadValue as fault:
            raise TflowerError(f"in the attributes of '{symbol}': {fault}") from None
        return function


class _GraphBuilder:
    def __init__(
        self, body: Subgraph, fed: Mapping[Endpoint, SSAValue], ops: NodeConverter
    ) -> None:
        self.block = Block()
        self._edges, self._fed, self._ops = NodeEdges(body), fed, ops
        self._built: dict[str, Operation] = {}

    def add(self, nodes: list[GraphNode]) -> None:
        for node in nodes:
            if node.op in NEXT_ITERATIONS:
                self._built[node.name] = self._ops.source(node, self.block)
        for node in nodes:
            data = [self.value(tensor, node) for tensor in node.inputs]
            controls = self.controls(node.controls)
            if node.op in NEXT_ITERATIONS:
                self._ops.sink(node, self._built[node.name], data, controls)
            else:
                self._built[node.name] = self._ops.build(node, data, controls, self.block)

    def value(self, tensor: Endpoint, user: GraphNode | None) -> SSAValue:
        if tensor in self._fed:
            return self._fed[tensor]
        op = self._built[tensor.node]
        count = 1 if isinstance(op, executor.SourceOp) else len(op.results) - 1
        if tensor.port >= count:
            message = f"there is no tensor '{tensor}': its node has {count} outputs"
            raise TflowerError(message) if user is None else user.error(message)
        return op.results[tensor.port]

    def controls(self, names: list[str]) -> list[SSAValue]:
        return [self._built[name].results[-1] for name in self._edges.controls(names)]
