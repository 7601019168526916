"""What each collection op does to the number and the shapes of the elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from xdsl.ir import Operation

from tflower.analysis.collections.aliases import AliasGroup, CollectionAliases
from tflower.analysis.collections.elements import written_shapes
from tflower.analysis.counting.interpreter import Heap
from tflower.analysis.counting.values import UNSET, Occupancy, indices_below, joined, settled
from tflower.dialect import ir
from tflower.dialect.collections import (
    READS,
    ROLES,
    SCATTER_INTO_LIST,
    Action,
    Collection,
    action_of,
    collection_of,
    makes_collection,
    places_of,
)
from tflower.dialect.dims import UNKNOWN, Dim, Expr, maximum, number, numbers, variable
from tflower.dialect.ops import attr_value
from tflower.dialect.types import spec_of

_MAX_SHAPES = 4096
_KEEP_ELEMENTS = (Action.EMPTY, Action.PUSH, Action.POP)


_UNKNOWN = Occupancy(0, UNKNOWN, None, (None,))


def _sized(count: Any, shapes: tuple[Any, ...] | None) -> Occupancy:
    if not isinstance(count, int | Expr):
        return _UNKNOWN
    return Occupancy(maximum(count, 0), maximum(count, 0), shapes)


def _widest(now: Occupancy) -> Occupancy:
    """What holds on every run."""
    return Occupancy(*settled(now)[:2])


def _positions(indices: Any) -> Sequence[Dim] | None:
    if isinstance(indices, int | Expr):
        return [indices]
    return indices if isinstance(indices, Sequence) else None


def _are_anywhere(positions: Sequence[Dim]) -> bool:
    return any(_widest(_sized(x, None)).most is UNKNOWN for x in positions if isinstance(x, Expr))


def _places(op: Operation, operands: list[Any]) -> Sequence[Dim] | None:
    """The positions that an op reads or writes by index."""
    index = ROLES[op.name].places
    return None if index is None else _positions(operands[index])


class Lengths:
    def __init__(
        self, aliases: CollectionAliases, ragged: set[AliasGroup], has_bound: bool
    ) -> None:
        self.peaks: dict[AliasGroup, Dim] = {}
        self.floors: dict[AliasGroup, int] = {}
        """The most elements that a collection is sure to have at some op."""
        self.uncounted: set[AliasGroup] = set()
        """Those that are used in code which was not followed. Nothing else here holds for them."""
        self.kept_inside: set[Operation] = set()
        """Scatters at unknown places that are taken not to lengthen their list."""
        self.at: dict[Operation, Occupancy] = {}
        """What each op finds, over all the times that it runs."""
        self.read_shapes: dict[Operation, tuple[Any, ...]] = {}
        self._aliases, self._ragged, self._has_bound = aliases, ragged, has_bound

    def peak(self, group: AliasGroup) -> Dim | None:
        """None if there is no end."""
        peak = self.peaks.get(group, 0)
        return None if group in self.uncounted or peak is UNKNOWN else peak

    def mark(self) -> Callable[[], None]:
        """What it returns forgets all that was seen since."""
        saved = [dict(table) for table in self._tables()]

        def forget() -> None:
            for table, old in zip(self._tables(), saved, strict=True):
                table.clear()
                table.update(old)

        return forget

    def _tables(self) -> tuple[dict[Any, Any], ...]:
        return self.peaks, self.floors, self.at, self.read_shapes

    def step(self, op: Operation, operands: list[Any], heap: Heap) -> list[Any]:
        """The op's results. Arrays and stacks are in `heap`; lists and optionals are values."""
        group = next(filter(None, map(self._aliases.of, (*ir.operands(op)[:1], *op.results))), None)
        action = action_of(op)
        if collection_of(op) is Collection.OPTIONAL:
            return _optional(action, operands)
        if group is None or action is Action.GRADIENT:
            return []
        is_gradient, group = group.forward is not None, group.root
        before = heap.get(group) if group.is_handle else next(iter(operands), None)
        before = before if isinstance(before, Occupancy) else _UNKNOWN
        seen = _widest(before)
        self.at[op] = joined(self.at.get(op, seen), seen)
        after, given = self._change(op, group, before, operands)
        if after is not None and not group.nested and action not in _KEEP_ELEMENTS:
            after = after._replace(nested=(None,))  # zeros, or integers that were not followed
        if after is not None and not is_gradient:
            self.peaks[group] = maximum(self.peaks.get(group, 0), _widest(after).most)
            floor = number(_widest(after._replace(most=after.least)).most)
            self.floors[group] = max(self.floors.get(group, 0), floor or 0)
            if group.is_handle:
                heap[group] = after
        return given if group.is_handle or after is None else [after, *given]

    def _change(
        self, op: Operation, group: AliasGroup, now: Occupancy, operands: list[Any]
    ) -> tuple[Occupancy | None, list[Any]]:
        """The collection after the op, if that makes or changes one; and the other results."""
        no_shapes, action = () if group in self._ragged else None, action_of(op)
        if action is Action.EMPTY:
            return Occupancy(0, 0, no_shapes), []
        if action is Action.RESERVE:
            return _sized(operands[-1], no_shapes), []
        if action is Action.LENGTH:
            most = None if now.most is UNKNOWN else now.most
            return None, [variable(object(), now.least, most)]
        if action is Action.PUSH:
            placed = self._placed(op, now, _positions(now.length), operands[1])
            return placed._replace(least=now.least + 1, most=now.most + 1), []
        if action is Action.POP:
            self._note_read(op, now, None if now.length is None else [now.length - 1])
            less = now._replace(least=maximum(now.least - 1, 0), most=maximum(now.most - 1, 0))
            return less, list(now.nested)
        if action in READS:
            everything = range(now.length) if isinstance(now.length, int) else None
            takes_all = action in (Action.STACK, Action.CONCAT)
            self._note_read(op, now, everything if takes_all else _places(op, operands))
            return None, list(now.nested) if op.name == "tf.TensorListGetItem" else []
        if action is Action.RESIZE:
            size = operands[1]
            kept = now.shapes[:size] if now.shapes and isinstance(size, int) else None
            return _sized(size, kept or no_shapes)._replace(nested=now.nested), []
        if action is Action.JOIN:
            other = operands[1] if isinstance(operands[1], Occupancy) else _UNKNOWN
            both = joined(now, other)._replace(shapes=None)
            return both._replace(least=now.least + other.least, most=now.most + other.most), []
        if action is Action.COMBINE:
            return reduce(joined, operands) or _UNKNOWN, []
        if action in (Action.ELEMENT_SHAPE, Action.CLOSE, Action.OTHER):
            return None, []
        return self._written(op, group, now, operands), []

    def _written(
        self, op: Operation, group: AliasGroup, now: Occupancy, operands: list[Any]
    ) -> Occupancy:
        action, makes = action_of(op), makes_collection(op)
        states_length = op.name == "tf.TensorListScatterV2"
        if makes:
            now = _sized(operands[3] if states_length else 0, () if group in self._ragged else None)
        if action in (Action.UNSTACK, Action.SPLIT):
            counted = places_of(op) if action is Action.SPLIT else ir.operands(op)[0]
            count = spec_of(counted).leading_dim
            positions = None if count is None else indices_below(count)
        else:
            positions = _places(op, operands)
        sets_item = op.name == "tf.TensorListSetItem"
        now = self._placed(op, now, positions, operands[2] if sets_item else None)
        if positions is None or _are_anywhere(positions):
            if op.name == SCATTER_INTO_LIST:
                if self._has_bound:
                    return now._replace(most=UNKNOWN)
                self.kept_inside.add(op)
            is_stated = states_length and (now.least > 0) is True
            grows = (makes or may_grow(op, group)) and not is_stated
            return now._replace(most=UNKNOWN) if grows else now
        if sets_item and not may_grow(op, group):
            return now
        needed = reduce(maximum, [-1, *positions]) + 1
        return now._replace(least=maximum(now.least, needed), most=maximum(now.most, needed))

    def _placed(
        self, op: Operation, now: Occupancy, positions: Sequence[Dim] | None, item: Any
    ) -> Occupancy:
        now = now._replace(nested=(reduce(joined, [*now.nested, item]),))
        places = None if now.shapes is None else numbers(positions)
        if now.shapes is None or places is None or max(places, default=0) > _MAX_SHAPES:
            return now._replace(shapes=None)
        shapes, written = dict(enumerate(now.shapes)), written_shapes(op)
        for step, position in enumerate(places):
            shapes[position] = written[step % len(written)] if written else None
        count = max(shapes, default=-1) + 1
        return now._replace(shapes=tuple(shapes.get(index, UNSET) for index in range(count)))

    def _note_read(self, op: Operation, now: Occupancy, picks: Sequence[Dim] | None) -> None:
        shapes: tuple[Any, ...] = (None,)
        if now.shapes is not None:
            known = dict(enumerate(now.shapes))
            places = numbers(picks)
            shapes = now.shapes if places is None else tuple(known.get(i, UNSET) for i in places)
        if self.read_shapes.setdefault(op, shapes) != shapes:
            self.read_shapes[op] = (None,)


def may_grow(op: Operation, group: AliasGroup) -> bool:
    """Whether a write past the end lengthens the collection."""
    if group.kind is Collection.ARRAY:
        return bool(attr_value(group.ops[0], "dynamic_size"))
    return bool(attr_value(op, "resize_if_index_out_of_bounds"))


def _optional(action: Action | None, operands: list[Any]) -> list[Any]:
    if action in (Action.WRAP, Action.EMPTY):
        return [Occupancy(0, 0, None, tuple(operands))]
    held = operands[0]
    return list(held.nested) if action is Action.UNWRAP and isinstance(held, Occupancy) else []
