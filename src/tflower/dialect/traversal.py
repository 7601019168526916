"""Searching and ordering a directed graph, whatever its nodes are."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Mapping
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
    # `graphlib` takes several times as long, as it first searches for cycles.
    followers: list[list[int]] = [[] for _ in nodes]
    missing = [0] * len(nodes)
    for position, awaited in enumerate(waits.values()):
        for earlier in map(positions.get, awaited):
            if earlier is not None:
                followers[earlier].append(position)
                missing[position] += 1
    ready, order = [position for position, count in enumerate(missing) if not count], []
    while ready:
        order.append(nodes[first := heapq.heappop(ready)])
        for position in followers[first]:
            missing[position] -= 1
            if not missing[position]:
                heapq.heappush(ready, position)
    return order
