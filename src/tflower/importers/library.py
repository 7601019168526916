"""The signatures of ops and of a model's functions, and the types that they give a node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from tflower.dialect.calls import FORMS, Kind
from tflower.dialect.errors import TflowerError
from tflower.dialect.opdefs import NO_DEFAULT, ArgDef, AttrDef, OpDef, find_opdef
from tflower.dialect.traits import tf_names
from tflower.dialect.types import HANDLES, Shape, Spec, resource_of
from tflower.importers.attr_values import BadValue, dtype_from, shape_from, tensor_spec
from tflower.importers.nodes import FED_OPS, VARIABLES, GraphNode
from tflower.importers.protos import Proto

_MAX_IN_A_LIST = 1 << 20
_BRANCHES = tf_names(name for name, form in FORMS.items() if form.kind is Kind.BRANCH)


class Library:
    def __init__(self, function_defs: Iterable[Proto], gradient_defs: Iterable[Proto] = ()) -> None:
        self.functions: dict[str, Proto] = {}
        self.gradients: dict[str, str] = {g.function_name: g.gradient_func for g in gradient_defs}
        """For a function with a gradient of its own, the function that computes that."""
        self._signatures: dict[str, OpDef] = {}
        self.add(function_defs)

    def add(self, function_defs: Iterable[Proto]) -> None:
        self.functions |= {function.signature.name: function for function in function_defs}

    def signature(self, name: str) -> OpDef:
        if name not in self._signatures:
            proto = self.functions[name].signature
            try:
                inputs = tuple(map(_arg_def, proto.input_arg))
                outputs = tuple(map(_arg_def, proto.output_arg))
            except BadValue as fault:
                raise TflowerError(f"in the signature of '{name}': {fault}") from None
            attrs = {attr.name: AttrDef(attr.name, attr.type) for attr in proto.attr}
            self._signatures[name] = OpDef(name, inputs, outputs, attrs, proto.is_stateful)
        return self._signatures[name]

    def bindings(self, name: str, given: Mapping[str, Proto]) -> dict[str, Proto]:
        """The values of the attributes that a function declares."""
        return {
            attr.name: given.get(attr.name, attr.default_value)
            for attr in self.functions[name].signature.attr
            if attr.name in given or attr.HasField("default_value")
        }

    def knows(self, node: GraphNode) -> bool:
        return node.op in self.functions or find_opdef(node.op) is not None

    def definition(self, node: GraphNode) -> OpDef:
        """A node's op may be the name of a function."""
        if node.op in self.functions:
            node.attrs |= self.bindings(node.op, node.attrs)
            return self.signature(node.op)
        found = find_opdef(node.op)
        if found is None:
            raise node.error(
                f"'{node.op}' is neither an op of TensorFlow nor a function of the model; "
                "define it as a composite op and pass --load, or feed its results as inputs"
            )
        return found

    def input_dtypes(self, node: GraphNode) -> list[str]:
        definition = self.definition(node)
        with node.blamed():
            return [d for arg in definition.inputs for d in dtypes_of(arg, definition, node.attrs)]

    def output_dtypes(self, node: GraphNode) -> list[list[str]]:
        """The dtypes of each of the definition's outputs."""
        definition = self.definition(node)
        with node.blamed():
            return [dtypes_of(arg, definition, node.attrs) for arg in definition.outputs]

    def result_specs(self, node: GraphNode) -> list[Spec]:
        """The result types, as far as the node itself settles them."""
        pairs = zip(self.definition(node).outputs, self.output_dtypes(node), strict=True)
        specs = [Spec(dtype, None, ref=arg.ref) for arg, dtypes in pairs for dtype in dtypes]
        with node.blamed():
            return specs if node.op in self.functions else _with_stated_shapes(node, specs)


def _arg_def(proto: Proto) -> ArgDef:
    return ArgDef(
        proto.name,
        dtype_from(proto.type) if proto.type else None,
        proto.type_attr or None,
        proto.type_list_attr or None,
        proto.number_attr or None,
        proto.is_ref,
    )


def dtypes_of(arg: ArgDef, definition: OpDef, attrs: Mapping[str, Proto]) -> list[str]:
    """One dtype for each tensor that an input or output stands for."""

    def default(name: str) -> Any:
        declared = definition.attrs.get(name)
        if declared is None or declared.default is NO_DEFAULT:
            raise BadValue(f"'{definition.name}' needs a value for its attribute '{name}'")
        return declared.default

    if name := arg.list_attr:
        return list(map(dtype_from, attrs[name].list.type) if name in attrs else default(name))
    count = 1
    if name := arg.count_attr:
        count = attrs[name].i if name in attrs else default(name)
        if not 0 <= count <= _MAX_IN_A_LIST:
            raise BadValue(f"'{definition.name}' cannot have {name} = {count}")
    if name := arg.type_attr:
        return [dtype_from(attrs[name].type) if name in attrs else default(name)] * count
    if arg.dtype is None:
        raise BadValue(f"'{arg.name}' of '{definition.name}' has no type")
    return [arg.dtype] * count


def listed_shapes(attrs: Mapping[str, Proto], name: str) -> list[Shape]:
    return list(map(shape_from, attrs[name].list.shape)) if name in attrs else []


def stated_contents(attrs: Mapping[str, Proto]) -> tuple[Spec, ...]:
    """What the attributes of a resource placeholder or argument say that it holds."""
    numbers = attrs["_handle_dtypes"].list.type if "_handle_dtypes" in attrs else ()
    shapes = listed_shapes(attrs, "_handle_shapes") or [None] * len(numbers)
    if len(shapes) != len(numbers):
        raise BadValue("_handle_dtypes and _handle_shapes differ in length")
    return tuple(map(Spec, map(dtype_from, numbers), shapes))


def _with_stated_shapes(node: GraphNode, specs: list[Spec]) -> list[Spec]:
    attrs = node.attrs
    shape = shape_from(attrs["shape"].shape) if "shape" in attrs else None
    if node.op == "Const" and "value" in attrs:
        return [specs[0].with_shape(tensor_spec(attrs["value"].tensor).shape)]
    if node.op == "VarHandleOp":
        if "dtype" not in attrs:
            raise BadValue("'VarHandleOp' needs a value for its attribute 'dtype'")
        return [resource_of(Spec(dtype_from(attrs["dtype"].type), shape))]
    if node.op in FED_OPS and specs[0].dtype == "resource":
        return [Spec("resource", (), stated_contents(attrs))]
    if node.op in (*FED_OPS, *VARIABLES, "PlaceholderWithDefault", "TemporaryVariable"):
        # The first variable op wrote an unknown shape as that of a scalar.
        return [specs[0].with_shape(None if node.op == "Variable" and not shape else shape)]
    if node.op == "LoopCond":
        return [Spec("i1")]
    if node.op in ("Merge", "RefMerge"):
        return [specs[0], Spec("i32")]
    if "element_dtype" in attrs:
        a_list = Spec("variant", (), (Spec(dtype_from(attrs["element_dtype"].type), None),))
        return [a_list if i == 0 and s.dtype == "variant" else s for i, s in enumerate(specs)]
    shapes = listed_shapes(attrs, "shapes" if node.op == "InfeedDequeueTuple" else "output_shapes")
    # The shapes that a dataset op lists are those of its elements. Branches speak for themselves.
    if len(shapes) != len(specs) or node.op in _BRANCHES:
        return specs
    return [
        spec if spec.dtype in HANDLES else spec.with_shape(stated)
        for spec, stated in zip(specs, shapes, strict=True)
    ]
