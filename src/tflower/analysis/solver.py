"""Finds what holds for each value on every run.

A value starts with no fact, as if it were never computed. Each way to compute it then widens
its fact. A fact can widen only a few times, so loops and recursion end, in linear time.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeAlias, TypeVar

from xdsl.ir import SSAValue

_Fact = TypeVar("_Fact")
_WIDE = 16


class Cell:
    """Something with a fact that is no value of the program, such as a list's elements."""


Place: TypeAlias = SSAValue | Cell
Transform: TypeAlias = Callable[[_Fact], _Fact | None]


@dataclass(eq=False)
class Step(Generic[_Fact]):
    """Computes facts of `outputs` once each of the `inputs` has one."""

    inputs: Sequence[Place]
    outputs: Sequence[Place]
    compute: Callable[[list[_Fact]], Sequence[_Fact]]


class Lattice(Protocol[_Fact]):
    def anything(self, place: Place) -> _Fact:
        """What holds for a place whatever is in it."""

    def widened(self, place: Place, old: _Fact | None, new: _Fact) -> _Fact:
        """What holds if either fact does."""


class Solver(Generic[_Fact]):
    """Describe the program with `seed`, `link` and `add_step`, and then call `solve`."""

    def __init__(self, lattice: Lattice[_Fact]) -> None:
        self._lattice = lattice
        self.facts: dict[Place, _Fact] = {}
        self._seeds: list[tuple[Place, _Fact]] = []
        self._links: dict[Place, list[tuple[Place, Transform[_Fact] | None]]] = defaultdict(list)
        self._steps: list[Step[_Fact]] = []
        self._readers: dict[Place, list[int]] = defaultdict(list)
        self._pending: set[int] = set()
        self._this_sweep: list[int] = []
        self._next_sweep: list[int] = []
        self._postponed: list[int] = []
        self._position = -1

    def seed(self, place: Place, fact: _Fact | None = None) -> None:
        """A value may be as `fact` says; by default, anything."""
        self._seeds.append((place, self._lattice.anything(place) if fact is None else fact))

    def link(self, source: Place, target: Place, transform: Transform[_Fact] | None = None) -> None:
        """`target` may be whatever `source` is."""
        self._links[source].append((target, transform))

    def add_step(self, step: Step[_Fact]) -> None:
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
                    self._widen(place, self._lattice.anything(place))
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

    def _widen(self, place: Place, fact: _Fact) -> None:
        arrivals = [(place, fact)]
        while arrivals:
            place, fact = arrivals.pop()
            old = self.facts.get(place)
            fact = self._lattice.widened(place, old, fact)
            if fact == old:
                continue
            self.facts[place] = fact
            for index in self._readers.get(place, ()):
                self._schedule(index)
            for target, transform in self._links.get(place, ()):
                passed = fact if transform is None else transform(fact)
                if passed is not None:
                    arrivals.append((target, passed))
