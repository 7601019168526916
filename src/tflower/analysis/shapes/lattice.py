"""The facts of shape inference: a type, and what is known of a small tensor of integers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from xdsl.ir import SSAValue

from tflower.analysis.solver import Cell, Place, Solver
from tflower.dialect.types import Spec, compatible, join, refine, spec_of
from tflower.shapes.operands import Fact

ShapeSolver: TypeAlias = Solver[Fact]
ELEMENT = Spec("element", None)
"""The type of a cell, of whose contents only the shape is followed."""


class ShapeLattice:
    """`given` has facts about the entry's arguments."""

    def __init__(self, given: Mapping[SSAValue, Fact]) -> None:
        self._given = given

    def anything(self, place: Place) -> Fact:
        given = self._given.get(place) if isinstance(place, SSAValue) else None
        return given or Fact(_declared(place))

    def widened(self, place: Place, old: Fact | None, new: Fact) -> Fact:
        spec = _declared(place)
        fact = _within(spec, new)
        return fact if old is None or old == fact else _within(spec, _either(old, fact))


def _declared(place: Place) -> Spec:
    return ELEMENT if isinstance(place, Cell) else spec_of(place)


def _within(spec: Spec, fact: Fact) -> Fact:
    """A fact together with the type in the program, which wins where they contradict."""
    if fact.spec != spec:
        if not compatible(spec, fact.spec):
            return Fact(spec)
        fact = Fact(refine(spec, fact.spec), fact.ints)
    ints = fact.ints
    if ints and (ints.count(None) == len(ints) or fact.spec.size not in (None, len(ints))):
        return Fact(fact.spec)
    return fact


def _either(a: Fact, b: Fact) -> Fact:
    if a.ints is None or b.ints is None or len(a.ints) != len(b.ints):
        return Fact(join(a.spec, b.spec))
    ints = tuple(x if x == y else None for x, y in zip(a.ints, b.ints, strict=True))
    return Fact(join(a.spec, b.spec), ints)
