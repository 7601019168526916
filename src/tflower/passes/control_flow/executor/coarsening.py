"""Merges the islands of a graph, as long as every op stays live exactly when it was."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import TflowerError, diagnose, warn
from tflower.dialect.executor import CONTROL, IslandOp, YieldOp, control_operands, data_operands
from tflower.dialect.functions import terminator_of
from tflower.dialect.traversal import breadth_first
from tflower.flow.casts import cast_before
from tflower.flow.graphs import has_effect, running_nodes, used_values
from tflower.flow.inlining import splice
from tflower.passes.control_flow.executor.deadness import Deadness


@dataclass(eq=False)
class _Group:
    members: deque[Operation]
    position: int
    kind: Hashable | None
    """Groups of one kind may merge. None for a node that merges with nothing."""


def coarsen(graph: Operation) -> None:
    block = graph.regions[0].block
    try:
        deadness = Deadness(ir.ops_in(block)[:-1])
    except TflowerError as error:
        warning = diagnose(graph, "is left as it is: it is unclear when its nodes run", "warning")
        notes = tuple(replace(cause, severity="note") for cause in error.diagnostics)
        return warn(replace(warning, notes=notes))
    idle = _idle_nodes(graph)
    deadness.visit(_gather_fetched(terminator_of(block), deadness))
    nodes = ir.ops_in(block)[:-1]
    kinds = _kinds(nodes, deadness)
    kinds |= {node: (kinds[node], "idle") for node in idle if node in kinds}
    groups = {node: _Group(deque([node]), i, kinds.get(node)) for i, node in enumerate(nodes)}
    producers: dict[Operation, list[Operation]] = defaultdict(list)
    users: dict[Operation, list[Operation]] = defaultdict(list)
    for node in nodes:
        for producer in map(ir.producer, used_values(node)):
            if producer is not None and producer in groups:
                producers[node].append(producer)
                users[producer].append(node)
    while _sweep(groups, users, upwards=False) | _sweep(groups, producers, upwards=True):
        pass
    for group in dict.fromkeys(groups.values()):
        if len(group.members) > 1:
            _merge(list(group.members), nodes[group.position])


def _idle_nodes(graph: Operation) -> set[Operation]:
    """Where a node with an effect does not run, no node that does not may join one that does."""
    idle = set(ir.children(graph)[:-1]).difference(running_nodes(graph))
    return idle if any(map(has_effect, idle)) else set()


def _add_island(
    before: Operation, controls: Sequence[SSAValue], yielded: Sequence[SSAValue]
) -> Operation:
    types = [*ir.types(yielded), CONTROL]
    island = ir.create(IslandOp, controls, types, {}, {}, before.location, before.parent, before)
    ir.create(YieldOp, yielded, (), {}, {}, before.location, ir.add_body(island))
    return island


def _gather_fetched(fetch: Operation, deadness: Deadness) -> Operation:
    """An island in front of the fetch, through which islands that share no edge can merge."""
    # A dead token does a fetch no harm, but would make the island dead.
    live = [token for token in control_operands(fetch) if deadness.guard_of(token) == {}]
    others = [token for token in control_operands(fetch) if deadness.guard_of(token) != {}]
    island = _add_island(fetch, live, data_operands(fetch))
    fetch.operands = [*island.results[: None if live else -1], *others]
    return island


def _kinds(nodes: Sequence[Operation], deadness: Deadness) -> dict[Operation, Hashable]:
    """Islands of a kind share a frame and a guard, and no loop runs between them."""
    waits = {node: list(map(ir.producer, used)) for node, used in deadness.inputs.items()}
    first_exits = set()
    for frame in breadth_first([deadness.root], lambda outer: outer.children.values()):
        # Every Exit waits for every Enter, wherever in the text they stand.
        if frame.exits:
            first = frame.exits[0]
            waits.update({node: [first] for node in frame.exits})
            waits[first] = list(frame.enters)
            first_exits.add(first)
    counts: dict[Operation | None, int] = {}

    def loops_before(node: Operation | None) -> int:
        if node is not None and node in waits and node not in counts:
            counts[node] = 0
            most = max([loops_before(other) for other in waits[node]], default=0)
            counts[node] = most + (node in first_exits)
        return counts.get(node, 0)

    kinds: dict[Operation, Hashable] = {}
    for node in nodes:
        count = loops_before(node)
        if type(node) is IslandOp and (guard := deadness.guards[node]) is not None:
            kinds[node] = deadness.frames[node.results[-1]], frozenset(guard.items()), count
    return kinds


def _sweep(
    groups: dict[Operation, _Group], neighbors: Mapping[Operation, list[Operation]], upwards: bool
) -> bool:
    """Merge each group into its nearest producer, or its nearest user: no path lies between."""
    changed = False
    ordered = sorted(dict.fromkeys(groups.values()), key=lambda g: g.position, reverse=not upwards)
    for group in ordered:
        others = (groups[other] for node in group.members for other in neighbors[node])
        nearest = (max if upwards else min)(
            (other for other in others if other is not group),
            key=lambda other: other.position,
            default=None,
        )
        if nearest is not None and group.kind is not None and nearest.kind == group.kind:
            if upwards:
                nearest.members.extend(group.members)
            else:
                nearest.members.extendleft(reversed(group.members))
            groups.update(dict.fromkeys(group.members, nearest))
            changed = True
    return changed


def _merge(islands: Sequence[Operation], place: Operation) -> None:
    inside = {op for island in islands for op in (island, *ir.walk(island))}
    tokens = dict.fromkeys(token for island in islands for token in ir.operands(island))
    target = _add_island(place, [t for t in tokens if ir.producer(t) not in inside], ())
    end = terminator_of(target.regions[0].block)
    target.location = end.location = islands[-1].location
    yielded, outside_uses = [], []
    for island in islands:
        values = splice(island.regions[0].block, end)
        for result, given in zip(island.results[:-1], values, strict=True):
            value = cast_before(end, given, result.type)
            uses = [use for use in ir.uses(result) if use[0] not in inside]
            # To yield a value of another node may be all that makes the island wait for that.
            source = ir.producer(value)
            is_edge = source is not None and source.parent is target.parent and source not in inside
            if uses or (is_edge and not ir.uses(value)):
                yielded.append(value)
                outside_uses.append(uses)
            ir.replace_uses(result, value)
        ir.replace_uses(island.results[-1], target.results[0])
        target.attributes |= island.attributes
        ir.erase(island)
    end.operands = yielded
    results = ir.set_results(target, [*(value.type for value in yielded), target.results[0]])
    for result, uses in zip(results, outside_uses, strict=False):
        ir.set_uses(uses, result)
