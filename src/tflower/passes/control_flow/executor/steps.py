"""A TF1 graph without its routing: steps, each with the condition under which it is live."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.executor import LoopCondOp


class Predicate(NamedTuple):
    """What one or more switches choose by."""

    value: SSAValue
    ways: int
    is_index: bool


PathCondition: TypeAlias = dict[Predicate, int]
"""The outputs that switches must take for a value to be live, outermost first. Never changed."""


def choosers(guard: PathCondition) -> list[SSAValue]:
    """The values that conditionals need to test a guard. A loop tests its own condition."""
    return [p.value for p in guard if type(ir.producer(p.value)) is not LoopCondOp]


def conjunction(guards: Iterable[PathCondition | None]) -> PathCondition | None:
    """The guard under which all of them hold; None, as for a dead value, if there is none."""
    live = []
    for guard in guards:
        if guard is None:
            return None
        live.append(guard)
    combined = max(live, key=len, default={})
    for guard in live:
        if not guard.items() <= combined.items():
            if any(combined.get(predicate, way) != way for predicate, way in guard.items()):
                return None
            combined = combined | guard
    return combined


@dataclass(eq=False)
class GraphStep:
    """An island, or else a read of the ref that a routing node takes."""

    node: Operation
    guard: PathCondition
    inputs: list[SSAValue]
    outputs: list[SSAValue]
    is_ordered: bool
    """Whether it touches state, and so keeps its place among the steps that do."""

    def needs(self) -> list[SSAValue]:
        return [*self.inputs, *choosers(self.guard)]


class Choice(NamedTuple):
    """Which input of a Merge is live: for each way, its position or a further choice."""

    predicate: Predicate
    ways: list[Choice | int]


@dataclass(eq=False)
class Join(GraphStep):
    """The Merge that ends a conditional."""

    choice: Choice | int

    def needs(self) -> list[SSAValue]:
        needed, pending = super().needs(), [self.choice]
        while pending:
            if isinstance(choice := pending.pop(), Choice):
                needed.append(choice.predicate.value)
                pending += choice.ways
        return needed


class LoopVariable(NamedTuple):
    """What a loop carries."""

    merge: Operation
    initial: SSAValue
    following: SSAValue


@dataclass(eq=False)
class Loop(GraphStep):
    """A frame. Its node is the LoopCond, and its outputs are those of its Exits."""

    predicate: Predicate
    condition: SSAValue
    variables: list[LoopVariable]
    exits: list[SSAValue]
    """What each output is when the condition fails."""
    header: list[GraphStep] = field(default_factory=list)
    """The steps that run before each test of the condition."""
    body: list[GraphStep] = field(default_factory=list)
