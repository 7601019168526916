"""What each collection op does to the number and the shapes of the elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tflower.analysis.collections.aliases import AliasGroup, CollectionAliases
from tflower.analysis.collections.elements import written_shapes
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
from tflower.dialect.ops import attr_value
from tflower.dialect.types import spec_of

_UNSET = "unset"
_MAX_SHAPES = 4096
_KEEP_ELEMENTS = (Action.EMPTY, Action.PUSH, Action.POP)


class Occupancy(NamedTuple):
    """The least and the most elements that a collection may have at some point."""

    least: int
    most: float
    shapes: tuple[Any, ...] | None = None
    """Of each element, kept only where they differ: a shape, `_UNSET`, or None if unknown."""
    nested: tuple[Any, ...] = ()
    """What is known of an optional's components, or of all of a list's elements."""

    @property
    def length(self) -> int | None:
        return self.least if self.least == self.most else None


def joined(old: Any, new: Any, widen: bool = False) -> Any:
    """What holds for either. With `widen`, an end that has moved goes all the way."""
    if old == new:
        return old
    if not (isinstance(old, Occupancy) and isinstance(new, Occupancy)):
        return None
    least = 0 if widen and new.least < old.least else min(old.least, new.least)
    most = math.inf if widen and new.most > old.most else max(old.most, new.most)
    shapes = None
    if old.shapes is not None and new.shapes is not None and most < math.inf:
        pairs = zip_longest(old.shapes, new.shapes, fillvalue=_UNSET)
        shapes = tuple(_joined_shape(a, b) for a, b in pairs)
    nested = old.nested or new.nested
    if old.nested and new.nested:
        nested = tuple(joined(a, b, widen) for a, b in zip(old.nested, new.nested, strict=False))
    return Occupancy(least, most, shapes, nested)


def _joined_shape(a: Any, b: Any) -> Any:
    return b if a == _UNSET else a if b in (a, _UNSET) else None


_UNKNOWN = Occupancy(0, math.inf, None, (None,))


def _sized(count: Any, shapes: tuple[Any, ...] | None) -> Occupancy:
    return Occupancy(max(count, 0), max(count, 0), shapes) if isinstance(count, int) else _UNKNOWN


def _positions(indices: Any) -> Sequence[int] | None:
    if isinstance(indices, int):
        return [indices]
    return indices if isinstance(indices, Sequence) else None


def _places(op: Operation, operands: list[Any]) -> Sequence[int] | None:
    """The positions that an op reads or writes by index."""
    index = ROLES[op.name].places
    return None if index is None else _positions(operands[index])


class Lengths:
    def __init__(
        self, aliases: CollectionAliases, ragged: set[AliasGroup], has_bound: bool
    ) -> None:
        self.peaks: dict[AliasGroup, float] = {}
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

    def peak(self, group: AliasGroup) -> float:
        return math.inf if group in self.uncounted else self.peaks.get(group, 0)

    def step(
        self, op: Operation, operands: list[Any], heap: dict[AliasGroup, Occupancy]
    ) -> list[Any]:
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
        self.at[op] = joined(self.at.get(op, before), before)
        after, given = self._change(op, group, before, operands)
        if after is not None and not group.nested and action not in _KEEP_ELEMENTS:
            after = after._replace(nested=(None,))  # zeros, or integers that were not followed
        if after is not None and not is_gradient:
            self.peaks[group] = max(self.peaks.get(group, 0), after.most)
            self.floors[group] = max(self.floors.get(group, 0), after.least)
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
            return None, [now.length]
        if action is Action.PUSH:
            placed = self._placed(op, now, _positions(now.length), operands[1])
            return placed._replace(least=now.least + 1, most=now.most + 1), []
        if action is Action.POP:
            self._note_read(op, now, None if now.length is None else [now.length - 1])
            less = now._replace(least=max(now.least - 1, 0), most=max(now.most - 1, 0))
            return less, list(now.nested)
        if action in READS:
            everything = None if now.length is None else range(now.length)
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
            count = (spec_of(counted).shape or (None,))[0]
            positions = _positions(None if count is None else range(count))
        else:
            positions = _places(op, operands)
        sets_item = op.name == "tf.TensorListSetItem"
        now = self._placed(op, now, positions, operands[2] if sets_item else None)
        if positions is None:
            if op.name == SCATTER_INTO_LIST:
                if self._has_bound:
                    return now._replace(most=math.inf)
                self.kept_inside.add(op)
            stays = not (makes or may_grow(op, group)) or (states_length and now.least > 0)
            return now if stays else now._replace(most=math.inf)
        if sets_item and not may_grow(op, group):
            return now
        needed = max(positions, default=-1) + 1
        return now._replace(least=max(now.least, needed), most=max(now.most, needed))

    def _placed(
        self, op: Operation, now: Occupancy, positions: Sequence[int] | None, item: Any
    ) -> Occupancy:
        now = now._replace(nested=(reduce(joined, [*now.nested, item]),))
        if now.shapes is None or positions is None or max(positions, default=0) > _MAX_SHAPES:
            return now._replace(shapes=None)
        shapes, written = dict(enumerate(now.shapes)), written_shapes(op)
        for step, position in enumerate(positions):
            shapes[position] = written[step % len(written)] if written else None
        count = max(shapes, default=-1) + 1
        return now._replace(shapes=tuple(shapes.get(index, _UNSET) for index in range(count)))

    def _note_read(self, op: Operation, now: Occupancy, picks: Sequence[int] | None) -> None:
        shapes: tuple[Any, ...] = (None,)
        if now.shapes is not None:
            known = dict(enumerate(now.shapes))
            shapes = tuple(known.values()) if picks is None else tuple(map(known.get, picks))
            shapes = tuple(None if shape == _UNSET else shape for shape in shapes)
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
