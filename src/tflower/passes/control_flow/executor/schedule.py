"""Gathers the steps that depend on one predicate into as few conditionals as their edges allow."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from graphlib import TopologicalSorter

from xdsl.ir import SSAValue

from tflower.passes.control_flow.executor.steps import (
    Choice,
    GraphStep,
    Join,
    PathCondition,
    Predicate,
)


def ends_conditional(step: GraphStep, known: PathCondition) -> bool:
    """Whether a step is a Merge whose own predicate is the next one to branch on."""
    is_choice = isinstance(step, Join) and isinstance(step.choice, Choice)
    return is_choice and step.guard.keys() <= known.keys()


def _next_predicate(step: GraphStep, known: PathCondition) -> Predicate | None:
    if isinstance(step, Join) and isinstance(step.choice, Choice) and ends_conditional(step, known):
        return step.choice.predicate
    return next((predicate for predicate in step.guard if predicate not in known), None)


def schedule(
    steps: Sequence[GraphStep], known: PathCondition, resolve: Callable[[SSAValue], SSAValue]
) -> Iterator[tuple[Predicate | None, list[GraphStep]]]:
    """Batches in the order in which to emit them: one plain step, or one conditional's steps.

    `steps` are in an order that all edges allow, and those that touch state stay in it.
    """
    waits = _awaited(steps, resolve)
    predicates = [_next_predicate(step, known) for step in steps]
    # A conditional opens only when a Merge or an effect needs it, so that more of it is ready.
    urgency = [
        i if s.is_ordered or isinstance(s, Join) else len(steps) for i, s in enumerate(steps)
    ]
    for position in reversed(waits):
        for earlier in waits[position]:
            urgency[earlier] = min(urgency[earlier], urgency[position])
    sorter = TopologicalSorter(waits)
    sorter.prepare()
    ready: dict[Predicate | None, list[int]] = defaultdict(list)
    urgent: list[tuple[int, int]] = []
    done: set[int] = set()

    def release(*positions: int) -> None:
        done.update(positions)
        sorter.done(*positions)
        for position in sorter.get_ready():
            heapq.heappush(ready[predicates[position]], position)
            if predicates[position] is not None:
                heapq.heappush(urgent, (urgency[position], position))

    release()
    while ready[None] or urgent:
        if ready[None]:
            release(position := heapq.heappop(ready[None]))
            yield None, [steps[position]]
        elif (position := heapq.heappop(urgent)[1]) not in done:
            predicate, batch, joins = predicates[position], [], list[int]()
            while ready[predicate]:
                batch.append(position := heapq.heappop(ready[predicate]))
                if ends_conditional(steps[position], known):
                    joins.append(position)  # what a Merge gives exists only after its conditional
                else:
                    release(position)
            release(*joins)
            yield predicate, [steps[position] for position in sorted(batch)]


def _awaited(
    steps: Sequence[GraphStep], resolve: Callable[[SSAValue], SSAValue]
) -> dict[int, list[int]]:
    """The steps that each step waits for, all by position."""
    makers: dict[SSAValue, int] = {}
    waits, last_ordered = {}, None
    for position, step in enumerate(steps):
        earlier = {makers.get(resolve(value)) for value in step.needs()}
        if step.is_ordered:
            earlier.add(last_ordered)
            last_ordered = position
        waits[position] = [other for other in earlier if other is not None]
        makers.update(dict.fromkeys(step.outputs, position))
    return waits
