"""Gathers the steps that depend on one predicate into as few conditionals as their edges allow."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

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
    followers, missing = _edges(steps, resolve)
    predicates = [_next_predicate(step, known) for step in steps]
    # A conditional opens only when a Merge or an effect needs it, so that more of it is ready.
    urgency = list(range(len(steps)))
    for position in reversed(range(len(steps))):
        if not steps[position].is_ordered and not isinstance(steps[position], Join):
            urgency[position] = min((urgency[f] for f in followers[position]), default=len(steps))
    ready: dict[Predicate | None, list[int]] = defaultdict(list)
    urgent: list[tuple[int, int]] = []
    done = [False] * len(steps)

    def offer(position: int) -> None:
        heapq.heappush(ready[predicates[position]], position)
        if predicates[position] is not None:
            heapq.heappush(urgent, (urgency[position], position))

    def release(position: int) -> None:
        done[position] = True
        for follower in followers[position]:
            missing[follower] -= 1
            if not missing[follower]:
                offer(follower)

    for position, count in enumerate(missing):
        if not count:
            offer(position)
    while ready[None] or urgent:
        if ready[None]:
            release(position := heapq.heappop(ready[None]))
            yield None, [steps[position]]
        elif not done[position := heapq.heappop(urgent)[1]]:
            predicate, batch, joins = predicates[position], [], list[int]()
            while ready[predicate]:
                batch.append(position := heapq.heappop(ready[predicate]))
                if ends_conditional(steps[position], known):
                    joins.append(position)  # what a Merge gives exists only after its conditional
                else:
                    release(position)
            for position in joins:
                release(position)
            yield predicate, [steps[position] for position in sorted(batch)]


def _edges(
    steps: Sequence[GraphStep], resolve: Callable[[SSAValue], SSAValue]
) -> tuple[list[list[int]], list[int]]:
    """The steps that wait for each step, and how many each waits for."""
    followers: list[list[int]] = [[] for _ in steps]
    makers: dict[SSAValue, int] = {}
    counts, last_ordered = [], None
    for position, step in enumerate(steps):
        earlier = {makers.get(resolve(value)) for value in step.needs()}
        if step.is_ordered:
            earlier.add(last_ordered)
            last_ordered = position
        awaited = [other for other in earlier if other is not None]
        for other in awaited:
            followers[other].append(position)
        counts.append(len(awaited))
        makers.update(dict.fromkeys(step.outputs, position))
    return followers, counts
