"""Which results of TensorFlow's CPU kernels lie in the memory of an operand, and are no copy."""

from __future__ import annotations

from enum import Enum, auto

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.dims import numbers
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import attr_values, constant_of, definition_of, group_operands
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import FORWARDING, Forwarding, forwards, forwards_gradient
from tflower.dialect.types import Shape, Spec, refine, spec_of
from tflower.flow.view import Flow, flow_of
from tflower.shapes.operands import Elements, Fact, ShapeError
from tflower.shapes.table import infer_results


class View(Enum):
    SAME = auto()
    """The operand as it is."""
    ROUTED = auto()
    """The operand, taken into a branch or a loop."""
    DERIVED = auto()
    """Always the operand's memory, with a shape, a dtype or a gradient of its own."""
    UNSURE = auto()
    """The operand's memory or a copy, as sizes, alignment or the path taken have it."""


_RESHAPES = frozenset({"tf.Reshape", "tf.ExpandDims", "tf.Squeeze", "tf.Bitcast"})
_IDLE_WITH_ONE_OPERAND = frozenset({"tf.AddN", "tf.Pack"})
_IDLE_AT_SAME_SIZE = frozenset(
    {"tf.Sum", "tf.Mean", "tf.Prod", "tf.Max", "tf.Min", "tf.All", "tf.Any", "tf.Einsum"}
    | {"tf.Tile", "tf.BroadcastTo", "tf.Pad", "tf.PadV2", "tf.MirrorPad"}
    | {"tf.SpaceToBatchND", "tf.BatchToSpaceND", "tf.MatrixBandPart"}
)
_SLICES = frozenset({"tf.Slice", "tf.StridedSlice", "tf.Split", "tf.SplitV", "tf.Unpack"})
_COPY: tuple[View, list[SSAValue]] = (View.UNSURE, [])


def inner_value(value: SSAValue) -> SSAValue:
    """What an island or a graph yields as one of its results."""
    while isinstance(op := ir.producer(value), executor.IslandOp | executor.GraphOp):
        value = ir.operands(terminator_of(op.regions[0].block))[ir.position(value)]
    return value


class Views:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._specs: dict[SSAValue, Spec] = {}
        self._viewed: dict[SSAValue, set[SSAValue]] = {}

    def of(self, value: SSAValue) -> tuple[View, list[SSAValue]]:
        """How a result of an op or a routing node shares memory, and with which operands."""
        op, index = ir.producer(value), ir.position(value)
        if op is None or spec_of(value).ref:
            return _COPY
        if isinstance(op, executor.NodeOp):
            return _routed(op, index)
        operands = list(ir.operands(op))
        if (flow := flow_of(op, self._symbols)) is not None:
            return View.UNSURE, self._through(flow, index)
        if forwards(op) and FORWARDING[op.name] is not Forwarding.COPY:
            is_same = forwards_gradient(op) or op.name == "tf.Print"
            return View.SAME if is_same else View.DERIVED, [operands[index]]
        if op.name in _RESHAPES or (op.name in _IDLE_WITH_ONE_OPERAND and len(operands) == 1):
            return View.DERIVED, operands[:1]
        if op.name == "tf.Select":  # a scalar condition passes on one operand
            return _COPY if self._spec(operands[0]).shape else (View.UNSURE, operands[1:])
        if op.name == "tf.Einsum" and len(operands) > 1:
            return _COPY
        if op.name in _IDLE_AT_SAME_SIZE or op.name in _SLICES or op.name == "tf.Transpose":
            whole = operands[1] if op.name == "tf.Split" else operands[0]
            return (View.UNSURE, [whole]) if self._can_share(op, whole, value) else _COPY
        return _COPY

    def _can_share(self, op: Operation, operand: SSAValue, result: SSAValue) -> bool:
        whole, part = self._spec(operand).static_shape, self._spec(result).static_shape
        if whole is None or part is None:
            return True
        if op.name == "tf.Transpose":
            order = numbers(_ints(ir.operands(op)[1])) or ()
            moved = [axis for axis in order if whole[axis:][:1] != (1,)]
            return moved == sorted(moved)
        if op.name in _SLICES:  # only whole rows are not copied
            row, kept = ([dim for dim in dims if dim != 1] for dims in (whole[1:], part))
            return kept[max(len(kept) - len(row), 0) :] == row
        return self._spec(operand).size == self._spec(result).size

    def _spec(self, value: SSAValue) -> Spec:
        """A graph as TensorFlow prints it has no inferred shapes."""
        value = inner_value(value)
        if value not in self._specs:
            self._specs[value] = declared = spec_of(value)
            if declared.static_shape is None and (op := ir.producer(value)) is not None:
                inferred = self._inferred(op, ir.position(value))
                self._specs[value] = refine(declared, declared.with_shape(inferred))
        return self._specs[value]

    def _inferred(self, op: Operation, index: int) -> Shape:
        operands = ir.operands(op)
        is_routed = isinstance(op, executor.SwitchOp | executor.EnterOp)
        if is_routed or (operands and spec_of(op.results[index]).ref):
            return self._spec(operands[0]).shape
        if (definition := definition_of(op)) is None:
            return None
        known = group_operands(op, [Fact(self._spec(value), _ints(value)) for value in operands])
        try:
            return infer_results(definition, known, attr_values(op))[index].shape
        except ShapeError:
            return None

    def _through(self, flow: Flow, index: int) -> list[SSAValue]:
        """The values from outside a call, branch or loop whose memory a result may lie in."""
        inputs, sources = flow.inputs, flow.sources(index)
        roots = {root for value in sources if value not in inputs for root in self._roots(value)}
        return [
            value
            for position, value in enumerate(inputs)
            if value in sources or not roots.isdisjoint(flow.receivers(position))
        ]

    def _roots(self, value: SSAValue) -> set[SSAValue]:
        """The block arguments whose memory a value may lie in."""
        value = inner_value(value)
        if isinstance(value.owner, Block):
            return {value}
        if value not in self._viewed:
            self._viewed[value] = set()  # what a recursive call or a loop's back edge finds
            self._viewed[value] = {r for v in self.of(value)[1] for r in self._roots(v)}
        return self._viewed[value]


def _routed(node: Operation, index: int) -> tuple[View, list[SSAValue]]:
    data = executor.data_operands(node)
    if isinstance(node, executor.SourceOp):
        sinks = ir.users(node.results[1]) if index == 0 else []
        return View.UNSURE, [ir.operands(sink)[1] for sink in sinks]
    if isinstance(node, executor.MergeOp):
        return View.DERIVED, data if index == 0 else []
    is_routed = isinstance(node, executor.SwitchOp | executor.EnterOp)
    return View.ROUTED if is_routed else View.UNSURE, data[:1]


def _ints(value: SSAValue) -> Elements | None:
    constant = constant_of(inner_value(value))
    return None if constant is None else Fact.of(constant).ints
