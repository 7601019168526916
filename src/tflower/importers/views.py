"""Which results of TensorFlow's CPU kernels lie in the memory of an input, and are no copy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from xdsl.dialects.builtin import UnitAttr

from tflower.dialect.attributes import to_python
from tflower.dialect.opdefs import NO_DEFAULT
from tflower.dialect.types import Shape, Spec
from tflower.importers.attr_values import attribute_from, constant_from
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.nodes import Body, Node, Tensor
from tflower.importers.ordering import ordered_nodes
from tflower.importers.protos import Proto
from tflower.shapes.table import MOST_KNOWN_INTS, Ints, ShapeError, holds_ints, infer_results


class View(Enum):
    SAME = auto()
    """The input as it is."""
    ROUTED = auto()
    """The input, taken into a branch or a loop."""
    DERIVED = auto()
    """Always the input's memory, with a shape, a dtype or a gradient of its own."""
    UNSURE = auto()
    """The input's memory or a copy, as sizes, alignment or the path taken have it."""


_OF_FIRST_INPUT = {
    **dict.fromkeys(("Identity", "EnsureShape", "PlaceholderWithDefault", "Print"), View.SAME),
    **dict.fromkeys(("CheckNumerics", "CheckNumericsV2", "GuaranteeConst"), View.SAME),
    **dict.fromkeys(("Switch", "Enter"), View.ROUTED),
    **dict.fromkeys(
        ("Reshape", "ExpandDims", "Squeeze", "Bitcast", "StopGradient", "PreventGradient"),
        View.DERIVED,
    ),
    **dict.fromkeys(("AddN", "Pack"), View.DERIVED),
    **dict.fromkeys(("_SwitchN", "Exit", "NextIteration", "DebugGradientIdentity"), View.UNSURE),
}
_IDLE_AT_SAME_SIZE = frozenset(
    {"Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "Tile", "BroadcastTo"}
    | {"Pad", "PadV2", "MirrorPad", "SpaceToBatchND", "BatchToSpaceND", "MatrixBandPart"}
    | {"Einsum"}
)
_SLICES = frozenset({"Slice", "StridedSlice", "Split", "SplitV", "Unpack"})
_CALLEES = {"f": 0, "body": 0, "then_branch": 1, "else_branch": 1, "branches": 1}
"""The attributes that name a node's functions, and how many of its inputs those do not get."""


class _Known(NamedTuple):
    """An operand, as shape rules take it."""

    spec: Spec
    dtype: str
    shape: Shape
    rank: int | None
    ints: Ints | None


class Views:
    """Ask about a node after those before it, so that the shapes of its inputs are known."""

    def __init__(
        self, body: Body, library: Library, returned: dict[str, dict[int, set[int]]] | None = None
    ) -> None:
        self._body, self._library = body, library
        self._fed = {argument.tensor for argument in body.arguments}
        self._shapes: dict[Tensor, Shape] = {}
        self._returned = {} if returned is None else returned

    def among_results(self, node: Node) -> Iterator[tuple[Tensor, View, list[Tensor]]]:
        """Each result that is no copy, with the inputs that it may be a view of."""
        for port in range(len(self._library.result_specs(node))):
            view, positions = self._of(node, port)
            inputs = [node.inputs[index] for index in positions if index < len(node.inputs)]
            if inputs and Tensor(node.name, port) not in self._fed:
                yield Tensor(node.name, port), view, inputs

    def _of(self, node: Node, port: int) -> tuple[View, list[int]]:
        if callees := self._callees(node):
            return View.UNSURE, [
                index + skipped
                for name, attrs, skipped in callees
                for index in sorted(self._viewed_arguments(name, attrs, port))
            ]
        if node.op == "Merge":
            return View.DERIVED, [] if port else list(range(len(node.inputs)))
        if node.op == "Select" and node.inputs:  # a scalar condition passes on one operand
            return View.UNSURE, [] if self._shape(node.inputs[0]) else [1, 2]
        if node.op == "IdentityN":
            return View.SAME, [port]
        view, index = self._view_of_one(node), int(node.op == "Split")
        if view is None or index >= len(node.inputs):
            return View.UNSURE, []
        whole = self._shape(node.inputs[index])
        is_same = view in (View.SAME, View.ROUTED)
        part = self._shapes[Tensor(node.name, port)] = whole if is_same else self._infer(node, port)
        return view, [index] if self._can_share(node, whole, part) else []

    def _view_of_one(self, node: Node) -> View | None:
        if node.op in ("AddN", "Pack", "Einsum") and len(node.inputs) > 1:
            return None
        if node.op == "Cast":
            return View.SAME if node.attrs.get("SrcT") == node.attrs.get("DstT") else None
        if node.op in _IDLE_AT_SAME_SIZE or node.op in _SLICES or node.op == "Transpose":
            return View.UNSURE
        return _OF_FIRST_INPUT.get(node.op)

    def _can_share(self, node: Node, whole: Shape, part: Shape) -> bool:
        if whole is None or part is None or None in (*whole, *part):
            return True
        if node.op == "Transpose":
            order = self._ints(node.inputs[1]) or ()
            moved = [axis for axis in order if axis is not None and whole[axis:][:1] != (1,)]
            return moved == sorted(moved)
        if node.op in _SLICES:  # only whole rows are not copied
            row, kept = ([dim for dim in dims if dim != 1] for dims in (whole[1:], part))
            return kept[max(len(kept) - len(row), 0) :] == row
        return node.op not in _IDLE_AT_SAME_SIZE or Spec("", part).size == Spec("", whole).size

    def _shape(self, tensor: Tensor) -> Shape:
        node = self._body.nodes.get(tensor.node)
        if tensor in self._shapes or tensor in self._fed or node is None:
            return self._shapes.get(tensor)
        specs = self._library.result_specs(node)
        if tensor.port >= len(specs):
            return None
        # An update gives back the ref that it took.
        is_passed_on = specs[tensor.port].ref and node.inputs and node.op != "RefMerge"
        return self._shape(node.inputs[0]) if is_passed_on else specs[tensor.port].shape

    def _ints(self, tensor: Tensor) -> Ints | None:
        node = self._body.nodes.get(tensor.node)
        if tensor in self._fed or node is None or node.op != "Const" or "value" not in node.attrs:
            return None
        (spec,) = self._library.result_specs(node)
        if not holds_ints(spec.dtype) or (spec.size or 0) > MOST_KNOWN_INTS:
            return None
        with node.blamed():
            return tuple(to_python(constant_from(node.attrs["value"].tensor)).elements())

    def _infer(self, node: Node, port: int) -> Shape:
        definition = self._library.definition(node)
        operands: list[Any] = []
        for tensor, dtype in zip(node.inputs, self._library.input_dtypes(node), strict=False):
            spec = Spec(dtype, self._shape(tensor))
            operands.append(_Known(spec, dtype, spec.shape, spec.rank, self._ints(tensor)))
        attrs = {name: attr.default for name, attr in definition.attrs.items()}
        with node.blamed():
            for name in attrs.keys() & node.attrs.keys():
                attrs[name] = to_python(attribute_from(node.attrs[name], lambda _: UnitAttr()))
        if any(value is NO_DEFAULT for value in attrs.values()):
            return None
        grouped = [operands] if definition.has_variadic_input else operands
        try:
            return infer_results(definition, grouped, attrs)[port].shape
        except ShapeError:
            return None

    def _callees(self, node: Node) -> list[tuple[str, Mapping[str, Proto], int]]:
        if node.op in self._library.functions:
            return [(node.op, node.attrs, 0)]
        return [
            (mention.name, mention.attr, skipped)
            for key, skipped in _CALLEES.items()
            if key in node.attrs
            for mention in (node.attrs[key].func, *node.attrs[key].list.func)
            if mention.name in self._library.functions
        ]

    def _viewed_arguments(self, name: str, attrs: Mapping[str, Proto], port: int) -> set[int]:
        """The arguments of a function whose memory one of its results may lie in."""
        if name not in self._returned:
            self._returned[name] = {}  # what a recursive call finds
            body = function_body(self._library, name, self._library.bindings(name, attrs))
            views = Views(body, self._library, self._returned)
            viewed = {argument.tensor: {index} for index, argument in enumerate(body.arguments)}
            for node in ordered_nodes(body, self._library):
                if any(tensor in viewed for tensor in node.inputs):
                    for result, _, inputs in views.among_results(node):
                        if found := {i for tensor in inputs for i in viewed.get(tensor, ())}:
                            viewed[result] = found
            ends = [viewed.get(tensor, set()) for _, tensor in body.outputs]
            self._returned[name] = dict(enumerate(ends))
        return self._returned[name].get(port, set())
