"""Builds the op of one node, in `tf-opt`'s conventions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, i32
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.attributes import from_python, has_kind
from tflower.dialect.calls import FORMS, Kind
from tflower.dialect.opdefs import NO_DEFAULT, ArgDef, OpDef, opdef
from tflower.dialect.ops import make_op
from tflower.dialect.types import spec_of
from tflower.importers.attr_values import BadValue, attribute_from
from tflower.importers.library import Library, dtypes_of
from tflower.importers.nodes import VARIABLES, GraphNode
from tflower.importers.protos import AttrValue, Proto

_STATED_IN_TYPES = ("_output_shapes", "_handle_dtypes", "_handle_shapes")

_ROUTERS: dict[str, type[executor.NodeOp]] = {
    "Switch": executor.SwitchOp,
    "_SwitchN": executor.SwitchNOp,
    "Merge": executor.MergeOp,
    "Enter": executor.EnterOp,
    "Exit": executor.ExitOp,
    "LoopCond": executor.LoopCondOp,
    "ControlTrigger": executor.ControlTriggerOp,
}


class NodeConverter:
    def __init__(self, library: Library, function_attr: Callable[[Proto], Attribute]) -> None:
        self._library, self._function_attr = library, function_attr

    def attributes(self, attrs: Mapping[str, Proto], prefix: str = "") -> dict[str, Attribute]:
        return {
            prefix + name: attribute_from(attrs[name], self._function_attr)
            for name in sorted(attrs)
            if name and name not in _STATED_IN_TYPES
        }

    def source(self, node: GraphNode, block: Block) -> Operation:
        """The start of a `NextIteration`'s back edge."""
        types = [self._library.result_specs(node)[0].type, executor.TOKEN, executor.CONTROL]
        return ir.create(executor.SourceOp, (), types, {}, {}, node.location, block)

    def sink(
        self, node: GraphNode, source: Operation, data: list[SSAValue], controls: list[SSAValue]
    ) -> None:
        self._check_inputs(node, data)
        operands = [source.results[1], *data, *controls]
        ir.create(executor.SinkOp, operands, (), {}, {}, node.location, source.parent)

    def build(
        self, node: GraphNode, data: list[SSAValue], controls: list[SSAValue], block: Block
    ) -> Operation:
        """An op at the end of a graph. Its last result is its control token."""
        self._check_inputs(node, data)
        types: list[Attribute] = [spec.type for spec in self._library.result_specs(node)]
        router = _ROUTERS.get(node.op.removeprefix("Ref"))
        with node.blamed():
            name, attrs = self._name_and_attributes(node)
        if router is None or node.op in self._library.functions:
            op = make_op(name, data, types, node.location, attrs)
            return executor.IslandOp.around(op, controls, block)
        properties = {key: attrs.pop(key) for key in router.inherent if key in attrs}
        others = {key: attr for key, attr in attrs.items() if key not in ("T", "N")}
        types.append(executor.CONTROL)
        return ir.create(router, data + controls, types, properties, others, node.location, block)

    def _check_inputs(self, node: GraphNode, data: list[SSAValue]) -> None:
        """Done here, since the attributes that say what a node takes are dropped."""
        wanted = self._library.input_dtypes(node)
        if len(wanted) != len(data):
            raise node.error(f"'{node.op}' takes {len(wanted)} inputs, but has {len(data)}")
        for tensor, value, dtype in zip(node.inputs, data, wanted, strict=True):
            if (given := spec_of(value).dtype) != dtype:
                raise node.error(f"'{node.op}' takes {dtype}, but its input '{tensor}' is {given}")

    def _name_and_attributes(self, node: GraphNode) -> tuple[str, dict[str, Attribute]]:
        attrs = {"device": from_python(node.device)} if node.device else {}
        if node.op in self._library.functions:
            declared = self._library.signature(node.op).attrs
            mention = AttrValue(func={"name": node.op, "attr": node.attrs}).func
            attrs |= self.attributes({k: v for k, v in node.attrs.items() if k not in declared})
            attrs.setdefault("_disable_call_shape_inference", from_python(False))
            return "LegacyCall", attrs | {"f": self._function_attr(mention)}

        name = node.op
        if (form := FORMS.get(f"tf.{name}")) is not None and form.kind is not Kind.CALL:
            name, attrs["is_stateless"] = form.stem, from_python(form.is_stateless)
        if name == "While" and node.attr("output_shapes").list.shape:
            attrs["shape_invariant"] = UnitAttr()
        definition = opdef(name)
        for key, attr in definition.attrs.items():
            is_value = attr.default is not None or attr.kind == "shape"
            if is_value and attr.default is not NO_DEFAULT:
                attrs[key] = from_python(attr.default, attr.kind)
        attrs |= self.attributes({k: v for k, v in node.attrs.items() if _is_set(v, k, definition)})
        for key, attr in definition.attrs.items():
            if key in attrs and not has_kind(attrs[key], attr.kind):
                raise BadValue(f"the attribute '{key}' of '{node.op}' must be of kind {attr.kind}")
        self._check_callees(node, definition)
        if name in VARIABLES and attrs["shared_name"] == from_python(""):
            attrs["shared_name"] = from_python(node.name)
        if definition.native:
            attrs = {key: attr for key, attr in attrs.items() if not _is_derived(key, definition)}
            attrs |= _segments("operandSegmentSizes", definition.inputs, definition, node)
            attrs |= _segments("resultSegmentSizes", definition.outputs, definition, node)
        return name, attrs

    def _check_callees(self, node: GraphNode, definition: OpDef) -> None:
        for key, value in node.attrs.items():
            if key in definition.attrs and "func" in definition.attrs[key].kind:
                for mention in (value.func, *value.list.func):
                    if mention.name and mention.name not in self._library.functions:
                        raise BadValue(f"the function '{mention.name}' is not in the model")


def _is_set(value: Proto, key: str, definition: OpDef) -> bool:
    if value.HasField("func"):
        return bool(value.func.name)
    return value.WhichOneof("value") is not None or key not in definition.attrs


def _is_derived(key: str, definition: OpDef) -> bool:
    """Whether TensorFlow's MLIR reads an attribute off the op's types."""
    attr = definition.attrs.get(key)
    if attr is None or attr.inherent:
        return False
    if definition.name == "VarHandleOp":
        return key in ("dtype", "shape")
    return key in definition.derived or key in ("output_shapes", "shapes", "element_dtype")


def _segments(
    key: str, args: Sequence[ArgDef], definition: OpDef, node: GraphNode
) -> dict[str, Attribute]:
    """The lengths of the variadic args, where they need not all be the same."""
    if len({arg.count_attr or arg.list_attr for arg in args if arg.variadic}) < 2:
        return {}
    sizes = [len(dtypes_of(arg, definition, node.attrs)) for arg in args]
    return {key: DenseArrayBase.from_list(i32, sizes)}
