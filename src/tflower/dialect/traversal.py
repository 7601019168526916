"""Searching and ordering a directed graph, whatever its nodes are."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

_T = TypeVar("_T")


def breadth_first(
    roots: Iterable[_T], successors: Callable[[_T], Iterable[_T]], seen: set[_T] | None = None
) -> list[_T]:
    """The roots and all that they lead to, breadth first. It stops at `seen`, and adds to it."""
    seen = set() if seen is None else seen
    found = [root for root in dict.fromkeys(roots) if root not in seen]
    seen.update(found)
    for node in found:  # grows as successors are found
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found


def topological_order(waits: Mapping[_T, Iterable[_T]]) -> list[_T]:
    """Each key after the keys that it waits for, and else in order. A cycle never gets ready."""
    nodes = list(waits)
    positions = {node: position for position, node in enumerate(nodes)}
    sorter = TopologicalSorter(
        {positions[node]: [positions[n] for n in waits[node] if n in positions] for node in nodes}
    )
    with suppress(CycleError):
        sorter.prepare()
    ready, order = sorted(sorter.get_ready()), []
    while ready:
        sorter.done(first := heapq.heappop(ready))
        order.append(nodes[first])
        for position in sorter.get_ready():
            heapq.heappush(ready, position)
    return order
