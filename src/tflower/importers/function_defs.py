"""Reads a FunctionDef."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy

from tflower.dialect.errors import TflowerError
from tflower.dialect.types import Spec
from tflower.importers.attr_values import BadValue, dtype_from, shape_from
from tflower.importers.library import Library, dtypes_of, listed_shapes, stated_contents
from tflower.importers.nodes import Endpoint, Feed, GraphNode, Subgraph, by_name
from tflower.importers.protos import AttrValue, Proto


def function_body(library: Library, name: str, bindings: Mapping[str, Proto]) -> Subgraph:
    """`bindings` are the values of the attributes that the function declares."""
    try:
        return _Reader(library, name, bindings).body()
    except BadValue as fault:
        raise TflowerError(f"in the function '{name}': {fault}") from None


def _bound(value: Proto, bindings: Mapping[str, Proto]) -> Proto:
    if not bindings:
        return value
    if value.HasField("placeholder"):
        return bindings.get(value.placeholder, value)
    if not value.HasField("func") and not value.list.func:
        return value
    copy = deepcopy(value)
    for mention in [copy.func] if copy.HasField("func") else copy.list.func:
        for inner in mention.attr.values():
            if (replacement := _bound(inner, bindings)) is not inner:
                inner.CopyFrom(replacement)
    return copy


class _Reader:
    def __init__(self, library: Library, name: str, bindings: Mapping[str, Proto]) -> None:
        self._library, self._bindings = library, bindings
        self._proto, self._signature = library.functions[name], library.signature(name)
        self._nodes = by_name(
            GraphNode(
                node.name,
                node.op,
                {key: _bound(value, bindings) for key, value in node.attr.items()},
                device=node.device,
                function=name,
            )
            for node in self._proto.node_def
        )
        self._arguments = {
            arg.name: self._read_argument(index) for index, arg in enumerate(self._signature.inputs)
        }
        if len(self._arguments) != len(self._signature.inputs):
            raise BadValue("two arguments have the same name")
        if clash := next((arg for arg in self._arguments if arg in self._nodes), None):
            raise BadValue(f"an argument and a node have the same name, '{clash}'")

    def body(self) -> Subgraph:
        proto = self._proto
        for node, written in zip(self._nodes.values(), proto.node_def, strict=True):
            with node.blamed():
                for text in written.input:
                    if text.startswith("^"):
                        node.controls.append(text[1:])
                    else:
                        node.inputs += self._tensors(text)
        outputs: list[tuple[str, Endpoint]] = []
        for output in self._signature.outputs:
            if output.name not in proto.ret:
                raise BadValue(f"nothing is returned as '{output.name}'")
            outputs += [(output.name, tensor) for tensor in self._tensors(proto.ret[output.name])]
        order = dict.fromkeys([*proto.signature.control_output, *sorted(proto.control_ret)])
        targets = [proto.control_ret[name] for name in order if name in proto.control_ret]
        attrs = {key: value for key, value in proto.attr.items() if key != "_input_shapes"}
        if proto.signature.is_stateful:
            attrs["signature.is_stateful"] = AttrValue()
        arguments = [argument for group in self._arguments.values() for argument in group]
        return Subgraph(self._nodes, arguments, outputs, targets, attrs, keeps_effects=True)

    def _read_argument(self, index: int) -> list[Feed]:
        arg, proto = self._signature.inputs[index], self._proto
        attrs = dict(proto.arg_attr[index].attr) if index in proto.arg_attr else {}
        if index in proto.resource_arg_unique_id:
            attrs["_resource_arg_unique_id"] = AttrValue(i=proto.resource_arg_unique_id[index])
        shapes = listed_shapes(attrs, "_output_shapes")
        if not shapes and len(proto.attr.get("_input_shapes", AttrValue()).list.shape) > index:
            shapes = [shape_from(proto.attr["_input_shapes"].list.shape[index])]
        held = stated_contents(attrs) or tuple(
            Spec(dtype_from(data.dtype), shape_from(data.shape))
            for data in proto.signature.input_arg[index].handle_data
            if data.dtype
        )
        specs = [
            Spec(dtype, () if held else None, held)
            if dtype == "resource"
            else Spec(dtype, shapes[0] if shapes and not arg.variadic else None, ref=arg.ref)
            for dtype in dtypes_of(arg, self._signature, self._bindings)
        ]
        return [Feed(arg.name, Endpoint(arg.name, i), s, attrs) for i, s in enumerate(specs)]

    def _tensors(self, text: str) -> list[Endpoint]:
        """What `argument`, `argument:i`, `node:output` or `node:output:i` names."""
        name, *rest = text.split(":")
        start, count = 0, None
        if name in self._arguments:
            count = len(self._arguments[name])
        elif name in self._nodes and rest:
            node, wanted = self._nodes[name], rest.pop(0)
            outputs = self._library.definition(node).outputs
            for output, dtypes in zip(outputs, self._library.output_dtypes(node), strict=True):
                if output.name == wanted:
                    count = len(dtypes)
                    break
                start += len(dtypes)
        if count is not None and not rest:
            return [Endpoint(name, start + offset) for offset in range(count)]
        if count is not None and len(rest) == 1 and rest[0].isdecimal() and int(rest[0]) < count:
            return [Endpoint(name, start + int(rest[0]))]
        raise BadValue(f"there is no tensor '{text}'")
