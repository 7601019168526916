"""Builds IfRegion and CaseRegion ops, and brings values out of branches that have ended.

The gradient of a TF1 conditional uses values of the forward branch directly, so a later
conditional on the same predicate may need any value of an earlier one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.effects import is_deterministic
from tflower.dialect.errors import op_error
from tflower.dialect.ops import make_op
from tflower.dialect.traits import is_identity, is_variable
from tflower.dialect.types import FLOATS, INEXACT, INTEGERS, Spec, spec_of
from tflower.dialect.variables import VARIABLE_OPS, variable_name
from tflower.flow.casts import cast_in

_OPTIONAL = Spec("variant")
_CHEAP = frozenset({"tf.Const", "tf.Fill", "tf.ZerosLike"})
# Running one of these when its branch is not taken changes nothing.
_HARMLESS = frozenset(
    {"tf.TensorArrayV3", "tf.StackV2", "tf.Const", "tf.Cast", "tf.Size", "tf.Shape"}
    | {"tf.StridedSlice", "tf.Maximum", "tf.Minimum"}
    | VARIABLE_OPS
)


def make_constant(block: Block, spec: Spec, fill: int, location: LocationAttr) -> SSAValue:
    value = DenseAttr.of(spec, [fill])
    return make_op("Const", (), [spec.type], location, {"value": value}, block).results[0]


@dataclass
class Conditional:
    """An op whose results are still being gathered. `blocks` go by a Switch's outputs."""

    op: Operation
    blocks: list[Block]
    results: list[OpResult]
    yielded: list[Sequence[SSAValue]]

    def add_result(self, type_: Attribute, values: Sequence[SSAValue]) -> SSAValue:
        self.results.append(OpResult(type_, self.op, len(self.results)))
        self.yielded.append(values)
        return self.results[-1]


class Conditionals:
    def __init__(self) -> None:
        self._all: list[Conditional] = []
        self._ended: dict[Block | None, Conditional] = {}
        self._exported: dict[SSAValue, SSAValue] = {}
        self._wrapped: dict[SSAValue, SSAValue] = {}
        self._reached: dict[tuple[SSAValue, Block], SSAValue] = {}

    def open(
        self, block: Block, chooser: SSAValue, ways: int | None, location: LocationAttr
    ) -> Conditional:
        """A CaseRegion of `ways` branches, or an IfRegion for None."""
        name, dtype = ("IfRegion", "i1") if ways is None else ("CaseRegion", "i32")
        selector = cast_in(block, chooser, Spec(dtype).type, location)
        op = make_op(name, [selector], (), location, {"is_stateless": False}, block)
        blocks = [Block() for _ in range(ways or 2)]
        ir.add_regions(op, reversed(blocks) if ways is None else blocks)
        self._all.append(Conditional(op, blocks, [], []))
        return self._all[-1]

    def end(self, conditional: Conditional) -> None:
        self._ended.update(dict.fromkeys(conditional.blocks, conditional))

    def finish(self) -> None:
        for conditional in self._all:
            ir.set_results(conditional.op, conditional.results)
            for way, block in enumerate(conditional.blocks):
                values = [row[way] for row in conditional.yielded]
                make_op("Yield", values, (), conditional.op.location, block=block)

    def reach(self, value: SSAValue, block: Block) -> SSAValue:
        """A value for use at the end of `block`, which runs only when the value is live."""
        op = ir.producer(value)
        if op is None or op.parent not in self._ended:
            return value
        if (value, block) not in self._reached:
            self._reached[value, block] = self._bring(value, op, block)
        return self._reached[value, block]

    def _bring(self, value: SSAValue, op: Operation, block: Block) -> SSAValue:
        """Recompute a cheap value, hoist a handle, and make any other a result of its branch.

        The other branches give zeros for that result, or an empty optional if it has no zeros.
        """
        spec, operands = spec_of(value), ir.operands(op)
        if _is_worth_repeating(op):
            mapping = {operand: self.reach(operand, block) for operand in operands}
            ir.clone(op, mapping, block)
            return mapping[value]
        if spec.ref and operands and spec_of(operands[0]).ref and not op.regions:
            return self.reach(operands[0], block)  # an update gives the ref that it took
        if is_variable(value):
            while op.parent in self._ended:
                self._hoist(op, op, self._ended[op.parent])
            return value
        if spec.static_shape is not None and spec.dtype in FLOATS | INTEGERS | {"i1"}:
            return self._export(value)
        if value not in self._wrapped:
            types = [_OPTIONAL.type]
            wrap = make_op("OptionalFromValue", [value], types, op.location, block=op.parent)
            self._wrapped[value] = wrap.results[0]
        optional = self._export(self._wrapped[value])
        unwrap = make_op("OptionalGetValue", [optional], [value.type], op.location, block=block)
        return unwrap.results[0]

    def _export(self, value: SSAValue) -> SSAValue:
        """Make a value a result of each conditional around it. Other branches give a filler."""
        while (op := ir.producer(value)) is not None and op.parent in self._ended:
            if value not in self._exported:
                conditional = self._ended[op.parent]
                values = [
                    value if block is op.parent else _filler(block, spec_of(value), op.location)
                    for block in conditional.blocks
                ]
                self._exported[value] = conditional.add_result(value.type, values)
            value = self._exported[value]
        return value

    def _hoist(self, maker: Operation, op: Operation, conditional: Conditional) -> None:
        """A handle has no filler, so it is made ahead of the conditional."""
        if op.name not in _HARMLESS and not is_identity(op):
            raise op_error(
                maker,
                "gives a handle in a branch that is needed after the branch, and it cannot be made "
                f"ahead of the branch because of '{op.name}'; create it outside the conditional",
            )
        for operand in ir.operands(op):
            if (source := ir.producer(operand)) is not None and source.parent is op.parent:
                self._hoist(maker, source, conditional)
        assert conditional.op.parent is not None
        ir.move(op, conditional.op.parent, conditional.op)


def _is_worth_repeating(op: Operation) -> bool:
    """Shapes stay visible to inference that way, and handles stay traceable to their variable."""
    if op.name in VARIABLE_OPS:
        return variable_name(op) is not None
    if op.name == "tf.TensorArrayGradV3":  # gives the same array each time
        return True
    is_data = any(spec_of(result).dtype in INEXACT for result in op.results)
    is_cheap = op.name in _CHEAP or is_identity(op)
    return is_deterministic(op) and (is_cheap or not is_data)


def _filler(block: Block, spec: Spec, location: LocationAttr) -> SSAValue:
    if spec == _OPTIONAL:
        return make_op("OptionalNone", (), [spec.type], location, block=block).results[0]
    return make_constant(block, spec, 0, location)
