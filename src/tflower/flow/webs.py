"""Finds which values stand for one array, stack, list or optional, through all control flow."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, callee_names
from tflower.dialect.errors import Diagnostic, diagnose, op_error
from tflower.dialect.ops import attr_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import forwards_gradient, source_of
from tflower.dialect.types import HANDLES, spec_of
from tflower.flow.threading import CHANGING_CONDITION, Specializer
from tflower.flow.view import Body, Flow, Kind, flow_of

Family = Literal["array", "stack", "list", "optional"]

NOUNS: dict[Family, str] = {
    "array": "tensor array",
    "stack": "stack",
    "list": "tensor list",
    "optional": "optional",
}
MAKERS: dict[str, Family] = {
    "tf.TensorArrayV3": "array",
    "tf.StackV2": "stack",
    "tf.OptionalFromValue": "optional",
    "tf.OptionalNone": "optional",
    "tf.EmptyTensorList": "list",
    **{
        f"tf.TensorList{n}": "list"
        for n in ("Reserve", "FromTensor", "Scatter", "ScatterV2", "Split")
    },
}
GRADIENT_OPS = ("tf.TensorArrayGradV3", "tf.TensorArrayGradWithShape")
USE_LISTS = (
    "this is how TF1 takes the gradient of nested loops; "
    "build the graph after tf.compat.v1.enable_control_flow_v2()"
)
_COMBINERS = ("tf.AddN", "tf.ZerosLike", "tf.StopGradient", "tf.TensorListConcatLists")
_OPTIONAL_READS = ("tf.OptionalGetValue", "tf.OptionalHasValue")
_ELEMENT_WRITTEN = {"tf.TensorListPushBack": 1, "tf.TensorListSetItem": 2}
_ELEMENT_READ = {"tf.TensorListPopBack": 1, "tf.TensorListGetItem": 0}


def family_of(op_name: str) -> Family | None:
    """The kind of collection that an op is made for."""
    if "TensorList" in op_name:
        return "list"
    if op_name.startswith("tf.TensorArray"):
        return "array"
    if op_name.startswith("tf.Stack") and op_name.endswith("V2"):
        return "stack"
    return "optional" if op_name.startswith("tf.Optional") else None


@dataclass(eq=False)
class Web:
    """Values that must be stored alike: a handle's aliases, or lists that meet in control flow."""

    family: Family
    ops: list[Operation] = field(default_factory=list)
    """Those that make it or work on it."""
    nested: dict[int, Web] = field(default_factory=dict)
    """The collections that a list's elements (0) or an optional's components are."""
    gradients: dict[str, Web] = field(default_factory=dict)
    forward: Web | None = None
    """For a gradient array, the array that it belongs to."""
    given: SSAValue | None = None
    """An argument of an entry function that it comes in by."""
    _merged_into: Web | None = None

    @property
    def is_handle(self) -> bool:
        return self.family in ("array", "stack")

    def find(self) -> Web:
        web = self
        while web._merged_into is not None:
            web = web._merged_into
        return web

    def merge(self, other: Web) -> Web:
        kept, gone = sorted((self.find(), other.find()), key=lambda web: -len(web.ops))
        if kept is not gone:
            gone._merged_into = kept
            kept.ops += gone.ops
            kept.given = kept.given or gone.given
            for index, inner in gone.nested.items():
                kept.nested.setdefault(index, inner).merge(inner)
        return kept


class Webs:
    """Callees are copied so that each sees the same webs from all of its callers."""

    def __init__(self, symbols: Symbols, families: Iterable[Family], suffix: str) -> None:
        self.symbols = symbols
        self.faults: list[Diagnostic] = []
        self.called: list[str] = []
        """The callees of plain calls."""
        self._visited: set[int] = set()
        self._families = frozenset(families)
        self._specializer = Specializer(symbols, suffix)
        self._webs: dict[SSAValue, Web] = {}
        self._all: list[Web] = []
        self._active: set[int] = set()
        self._roles: dict[str, Family | None] = {}

    def of(self, value: SSAValue) -> Web | None:
        web = self._webs.get(value)
        return web if web is None or web._merged_into is None else web.find()

    def all(self) -> list[Web]:
        return [web for web in self._all if web._merged_into is None]

    def members(self) -> list[tuple[SSAValue, Web]]:
        return [(value, web.find()) for value, web in self._webs.items()]

    def add_entries(self, entries: Sequence[FuncOp]) -> None:
        for function in entries:
            self._specializer.take(function)
        for function in entries:
            for arg in function.regions[0].blocks[0].args if "optional" in self._families else ():
                if any(user.name in _OPTIONAL_READS for user in ir.users(arg)):
                    self._webs[arg] = web = self._new("optional")
                    web.given = arg
            self._visit_function(function)

    def _new(self, family: Family) -> Web:
        self._all.append(web := Web(family))
        return web

    def _visit_function(self, function: FuncOp) -> None:
        if id(function) not in self._visited:
            self._visited.add(id(function))
            original = id(self._specializer.original(function))
            self._active.add(original)
            for block in ir.blocks_in(function.regions[0]):
                self._visit(block)
            self._active.discard(original)

    def _visit(self, block: Block) -> None:
        webs, roles = self._webs, self._roles
        for op in ir.ops_in(block):
            name = op.name
            if name not in roles:
                roles[name] = family if (family := family_of(name)) in self._families else None
            if (family := roles[name]) is not None:
                self._visit_member(op, family)
            elif name in FORMS:
                self._visit_flow(op)
            elif op.regions:
                for inner in ir.blocks_of(op):
                    self._visit(inner)
            elif not webs.keys().isdisjoint(ir.operands(op)):
                self._visit_other(op)

    def _visit_member(self, op: Operation, family: Family) -> None:
        operands = ir.operands(op)
        web = self._new(family) if op.name in MAKERS else self.of(operands[0])
        if web is None or web.family != family:
            noun = NOUNS[family]
            cause = (
                f"it is not made in this program, or control flow may give either of two {noun}s"
            )
            remedy = f"make the {noun} once, outside the branch, in the function that is lowered"
            if (source := ir.producer(source_of(operands[0]))) and source.name == "tf.StackPopV2":
                cause, remedy = "its handle comes off a stack", USE_LISTS
            return self._fault(op, f"works on an unknown {noun}: {cause}; {remedy}")
        web.ops.append(op)
        if op.name in GRADIENT_OPS:
            source = attr_value(op, "source")
            if source not in web.gradients:
                web.gradients[source] = self._new("array")
                web.gradients[source].forward = web
            web = web.gradients[source]
        elif op.name in _COMBINERS:
            web = self._common(operands, op) or web
        elif not web.is_handle:
            self._link_nested(op, web)
        first = next(iter(op.results), None)
        is_element = op.name in ("tf.TensorListGetItem", "tf.OptionalGetValue", "tf.StackPopV2")
        if first is not None and spec_of(first).dtype in HANDLES and not is_element:
            self._webs[first] = web

    def _link_nested(self, op: Operation, web: Web) -> None:
        operands, results = ir.operands(op), tuple(op.results)
        members: Sequence[SSAValue] = ()
        if op.name in ("tf.OptionalFromValue", "tf.OptionalGetValue"):
            members = operands if op.name in MAKERS else results
        elif op.name in _ELEMENT_WRITTEN:
            members = [operands[_ELEMENT_WRITTEN[op.name]]]
        elif op.name in _ELEMENT_READ:
            members = [results[_ELEMENT_READ[op.name]]]
        for index, value in enumerate(members):
            inner = self.of(value)
            if inner is not None and not inner.is_handle:
                web.find().nested.setdefault(index, inner).merge(inner)
            elif index in web.find().nested and ir.producer(value) is op:
                self._webs[value] = web.find().nested[index]

    def _visit_other(self, op: Operation) -> None:
        operands = ir.operands(op)
        if forwards_gradient(op):
            for operand, result in zip(operands, op.results, strict=True):
                if (web := self.of(operand)) is not None:
                    self._webs[result] = web
        elif op.name in _COMBINERS and (web := self._common(operands, op)) and not web.is_handle:
            web.ops.append(op)
            self._webs[op.results[0]] = web
        elif op.name not in ("func.return", "tf.Yield", "tf_device.return"):
            noun = next(NOUNS[web.family] for web in map(self.of, operands) if web)
            problem = f"takes the {noun}, and has no form that takes its buffer"
            if "tf_executor" in op.name:  # all later faults would follow from this one
                raise op_error(op, f"{problem}; run -tf-leave-executor first")
            self._fault(op, f"{problem}; replace the op")

    def _common(self, values: Sequence[SSAValue], op: Operation) -> Web | None:
        """The web of a value that may be any of `values`."""
        webs = list(map(self.of, values))
        first = next(filter(None, webs), None)
        if first is None or all(web is first for web in webs):
            return first
        if first.is_handle:
            return None
        if any(web is None or web.family != first.family for web in webs):
            noun = NOUNS[first.family]
            self._fault(
                op, f"mixes the {noun} with a value of unknown origin; make both in the program"
            )
            return None
        for web in filter(None, webs):
            first = first.merge(web)
        return first

    def _visit_flow(self, op: Operation) -> None:
        flow = flow_of(op, self.symbols)
        assert flow is not None
        inputs = list(map(self.of, flow.inputs))
        carries = any(inputs) or any(spec_of(result).dtype in HANDLES for result in op.results)
        for body in flow.bodies:
            recursive = (
                body.function and id(self._specializer.original(body.function)) in self._active
            )
            if any(inputs) and (recursive or not body.is_one_block):
                why = "is recursive" if recursive else "is not one block of code"
                return self._fault(op, f"passes a collection to a function that {why}")
            if any(inputs) and body.changes_carried_values:
                return self._fault(op, CHANGING_CONDITION)
        way = tuple(id(web) for web in inputs) if any(inputs) else ()
        flow = self._specializer.specialize(flow, way, carries)
        if flow.kind is Kind.CALL:
            self.called += callee_names(op)
        for body in flow.bodies:
            self._visit_body(body, inputs)
        if carries and all(body.is_one_block for body in flow.bodies):
            self._join_results(flow)
            made = (web for web in map(self.of, op.results) if web and web not in inputs)
            if any(web.is_handle for web in made):  # each call makes another
                self._specializer.retire(flow, way)

    def _visit_body(self, body: Body, inputs: Sequence[Web | None]) -> None:
        if any(inputs):
            self._webs |= {a: web for a, web in zip(body.args, inputs, strict=True) if web}
        if body.function is None:
            self._visit(body.block)
        else:
            self._visit_function(body.function)

    def _join_results(self, flow: Flow) -> None:
        sources = [tuple(body.yielded) for body in flow.producers]
        if flow.kind is Kind.LOOP:
            sources.append(tuple(flow.inputs))
        for result, values in zip(flow.op.results, zip(*sources, strict=True), strict=True):
            web = self._common(values, flow.op)
            if web is not None:
                self._webs[result] = web
            elif flow.kind is Kind.LOOP and (given := self.of(values[-1])) and given.is_handle:
                noun = NOUNS[given.family]
                self._fault(
                    flow.op, f"does not hand a {noun} on unchanged from one step to the next"
                )

    def _fault(self, op: Operation, message: str) -> None:
        self.faults.append(diagnose(op, message))
