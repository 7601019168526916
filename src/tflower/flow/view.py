"""One view of While, If, Case, calls and clusters, with functions or regions as bodies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue

from tflower.dialect import ir
from tflower.dialect.attributes import from_python
from tflower.dialect.calls import FORMS, Kind, callee_names
from tflower.dialect.functions import body_of, symbol_name, terminator_of
from tflower.dialect.symbols import Symbols


class Edge(NamedTuple):
    source: SSAValue
    target: SSAValue


def exits_of(region: Region) -> list[Operation]:
    """The terminators that leave a region."""
    ends = (block.last_op for block in ir.blocks_in(region))
    return [end for end in ends if end is not None and not ir.successors(end)]


class Body(NamedTuple):
    """Code that a control-flow op runs: a function, or one of the op's regions."""

    region: Region
    function: FuncOp | None

    @staticmethod
    def of(function: FuncOp) -> Body:
        return Body(function.regions[0], function)

    @property
    def is_one_block(self) -> bool:
        """False for a declaration, and for a function with branches."""
        first = self.region.first_block
        return first is not None and first is self.region.last_block

    @property
    def block(self) -> Block:
        """A located error unless `is_one_block`."""
        return self.region.block if self.function is None else body_of(self.function)

    @property
    def args(self) -> Sequence[BlockArgument]:
        return self.block.args

    @property
    def terminator(self) -> Operation:
        return terminator_of(self.block)

    @property
    def yielded(self) -> Sequence[SSAValue]:
        return ir.operands(self.terminator)

    @property
    def exits(self) -> list[Operation]:
        return exits_of(self.region)

    @property
    def is_condition(self) -> bool:
        """Whether it is the first region of a loop, which may yield values after its verdict."""
        owner = self.region.parent
        if owner is None or owner.name != "tf.WhileRegion":
            return False
        return owner.regions[0] is self.region

    @property
    def changes_carried_values(self) -> bool:
        """Whether the step and the results get other values than this condition was given."""
        return self.is_condition and list(self.yielded[1:]) not in ([], list(self.args))


class Flow(NamedTuple):
    """`inputs` become the arguments of every body; `producers` yield the op's results."""

    op: Operation
    kind: Kind
    bodies: tuple[Body, ...]

    @property
    def first_input(self) -> int:
        return 1 if self.kind is Kind.BRANCH else 0

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return tuple(ir.operands(self.op))[self.first_input :]

    @property
    def selector(self) -> SSAValue:
        """The condition of an If, or the index of a Case."""
        return ir.operands(self.op)[0]

    @property
    def is_case(self) -> bool:
        return FORMS[self.op.name].stem == "Case"

    @property
    def producers(self) -> tuple[Body, ...]:
        """All bodies but a loop's condition."""
        return self.bodies[1:] if self.kind is Kind.LOOP else self.bodies

    @property
    def callees(self) -> list[FuncOp]:
        return [body.function for body in self.bodies if body.function is not None]

    @property
    def has_regions(self) -> bool:
        """Regions see the values around them; functions see only their arguments."""
        return bool(self.op.regions)

    def receivers(self, index: int) -> list[SSAValue]:
        """What an input may become: an argument of each body, and the result of a loop."""
        entries = filter(None, (body.region.first_block for body in self.bodies))
        found: list[SSAValue] = [entry.args[index] for entry in entries]
        return [*found, self.op.results[index]] if self.kind is Kind.LOOP else found

    def sources(self, index: int) -> list[SSAValue]:
        """What a result may be, and so in a loop also the arguments at its position."""
        found = [ir.operands(end)[index] for body in self.producers for end in body.exits]
        if self.kind is not Kind.LOOP:
            return found
        # A condition's region may pass on values of its own, after its verdict.
        found.append(self.inputs[index])
        condition = self.bodies[0]
        if condition.is_condition:
            passed = ir.operands(condition.terminator)[1 + index : 2 + index]
            found += (value for value in passed if value is not condition.args[index])
        return found

    def edges(self) -> list[Edge]:
        """Each value with one that it may become. Those of the inputs come first."""
        inputs = self.inputs
        edges = [Edge(value, to) for i, value in enumerate(inputs) for to in self.receivers(i)]
        for i, result in enumerate(self.op.results):
            if self.kind is Kind.LOOP:
                sources = (value for value in self.sources(i) if value is not inputs[i])
                edges += (Edge(value, to) for value in sources for to in self.receivers(i))
            else:
                edges += (Edge(value, result) for value in self.sources(i))
        return edges

    def with_callees(self, callees: Sequence[FuncOp]) -> Flow:
        """Make the op run other functions."""
        op, names = self.op, [symbol_name(callee) for callee in callees]
        values = [names] if self.is_case else names
        for key, value in zip(FORMS[op.name].callee_attrs, values, strict=True):
            attrs = op.attributes if key in op.attributes else op.properties
            attrs[key] = from_python(value, "list(func)" if self.is_case else "func")
        return Flow(op, self.kind, tuple(map(Body.of, callees)))


def region_flow(op: Operation) -> Flow:
    """The view of an op whose bodies are regions."""
    return Flow(op, FORMS[op.name].kind, tuple(Body(region, None) for region in op.regions))


def flow_of(op: Operation, symbols: Symbols) -> Flow | None:
    """The view of a verified op; None if it runs no other code."""
    form = FORMS.get(op.name)
    if form is None:
        return None
    if not form.callee_attrs:
        return region_flow(op)
    return Flow(op, form.kind, tuple(Body.of(symbols[name]) for name in callee_names(op)))
