"""Finds what holds for each value on every run.

A value starts with no fact, as if it were never computed. Each way to compute it then widens
its fact. A fact can widen only a few times, so loops and recursion end, in linear time.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.ir import SSAValue

from tflower.dialect.types import Spec, compatible, join, refine, spec_of
from tflower.shapes.operands import Fact

_WIDE = 16


@dataclass(eq=False)
class Cell:
    """Something with a fact that is no value of the program, such as a list's elements."""

    spec: Spec


Place: TypeAlias = SSAValue | Cell
Transform: TypeAlias = Callable[[Fact], Fact | None]


@dataclass(eq=False)
class Step:
    """Computes facts of `outputs` once each of the `inputs` has one."""

    inputs: Sequence[Place]
    outputs: Sequence[Place]
    compute: Callable[[list[Fact]], Sequence[Fact]]


def declared(place: Place) -> Spec:
    return place.spec if isinstance(place, Cell) else spec_of(place)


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


class Solver:
    """Describe the program with `seed`, `link` and `add_step`, and then call `solve`."""

    def __init__(self, given: Mapping[SSAValue, Fact]) -> None:
        self._given = given
        self.facts: dict[Place, Fact] = {}
        self._seeds: list[tuple[Place, Fact]] = []
        self._links: dict[Place, list[tuple[Place, Transform | None]]] = defaultdict(list)
        self._steps: list[Step] = []
        self._readers: dict[Place, list[int]] = defaultdict(list)
        self._pending: set[int] = set()
        self._this_sweep: list[int] = []
        self._next_sweep: list[int] = []
        self._postponed: list[int] = []
        self._position = -1

    def seed(self, place: Place, fact: Fact | None = None) -> None:
        """A value may be as `fact` says; by default as given, or anything that its type allows."""
        if fact is None and isinstance(place, SSAValue):
            fact = self._given.get(place)
        self._seeds.append((place, fact or Fact(declared(place))))

    def link(self, source: Place, target: Place, transform: Transform | None = None) -> None:
        """`target` may be whatever `source` is."""
        self._links[source].append((target, transform))

    def add_step(self, step: Step) -> None:
        """Steps should come in the order in which they run."""
        for place in step.inputs:
            self._readers[place].append(len(self._steps))
        self._steps.append(step)
        self._schedule(len(self._steps) - 1)

    def solve(self) -> None:
        for place, fact in self._seeds:
            self._widen(place, fact)
        self._sweep()
        # What still waits lies on a cycle that nothing enters, so assume the least about it.
        for step in self._steps:
            for place in step.inputs:
                if place not in self.facts:
                    self._widen(place, Fact(declared(place)))
                    self._sweep()

    def _schedule(self, index: int) -> None:
        if index in self._pending:
            return
        self._pending.add(index)
        # A wide op waits for the rest to settle, or it could run once for each operand.
        if len(self._steps[index].inputs) > _WIDE:
            queue = self._postponed
        else:
            queue = self._this_sweep if index > self._position else self._next_sweep
        heapq.heappush(queue, index)

    def _sweep(self) -> None:
        facts = self.facts
        while self._pending:
            if not self._this_sweep:
                self._this_sweep, self._next_sweep = self._next_sweep, []
            self._position = heapq.heappop(self._this_sweep or self._postponed)
            self._pending.remove(self._position)
            step = self._steps[self._position]
            if all(map(facts.__contains__, step.inputs)):
                found = step.compute([facts[place] for place in step.inputs])
                for place, fact in zip(step.outputs, found, strict=True):
                    self._widen(place, fact)

    def _widen(self, place: Place, fact: Fact) -> None:
        arrivals = [(place, fact)]
        while arrivals:
            place, fact = arrivals.pop()
            spec, old = declared(place), self.facts.get(place)
            fact = _within(spec, fact)
            if old is not None and old != fact:
                fact = _within(spec, _either(old, fact))
            if fact == old:
                continue
            self.facts[place] = fact
            for index in self._readers.get(place, ()):
                self._schedule(index)
            for target, transform in self._links.get(place, ()):
                passed = fact if transform is None else transform(fact)
                if passed is not None:
                    arrivals.append((target, passed))
