"""What each collection op does to the number and the shapes of the elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.ops import attr_value
from tflower.dialect.types import spec_of
from tflower.flow.webs import GRADIENT_OPS, Web, Webs
from tflower.passes.collections.elements import written_shapes

_UNSET = "unset"
_MOST_TRACKED_SHAPES = 4096
_KEEP_ELEMENTS = ("EmptyTensorList", "StackV2", "PushBack", "PopBack", "PushV2", "PopV2")


class Contents(NamedTuple):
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
    if not (isinstance(old, Contents) and isinstance(new, Contents)):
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
    return Contents(least, most, shapes, nested)


def _joined_shape(a: Any, b: Any) -> Any:
    return b if a == _UNSET else a if b in (a, _UNSET) else None


_UNKNOWN = Contents(0, math.inf, None, (None,))


def _sized(count: Any, shapes: tuple[Any, ...] | None) -> Contents:
    return Contents(max(count, 0), max(count, 0), shapes) if isinstance(count, int) else _UNKNOWN


def _positions(indices: Any) -> Sequence[int] | None:
    return (
        [indices]
        if isinstance(indices, int)
        else indices
        if isinstance(indices, Sequence)
        else None
    )


class Tally:
    def __init__(self, webs: Webs, ragged: set[Web], has_bound: bool) -> None:
        self.peaks: dict[Web, float] = {}
        self.floors: dict[Web, int] = {}
        """The most elements that a collection is sure to have at some op."""
        self.uncounted: set[Web] = set()
        """Those that are used in code which was not followed. Nothing else here holds for them."""
        self.kept_inside: set[Operation] = set()
        """Scatters at unknown places that are taken not to lengthen their list."""
        self.at: dict[Operation, Contents] = {}
        """What each op finds, over all the times that it runs."""
        self.read_shapes: dict[Operation, tuple[Any, ...]] = {}
        self._webs, self._ragged, self._has_bound = webs, ragged, has_bound

    def peak(self, web: Web) -> float:
        return math.inf if web in self.uncounted else self.peaks.get(web, 0)

    def step(self, op: Operation, operands: list[Any], heap: dict[Web, Contents]) -> list[Any]:
        """The op's results. Arrays and stacks are in `heap`; lists and optionals are values."""
        web = next(filter(None, map(self._webs.of, (*ir.operands(op)[:1], *op.results))), None)
        name = op.name.removeprefix("tf.")
        if name.startswith("Optional"):
            return _optional(name, operands)
        if web is None or op.name in GRADIENT_OPS:
            return []
        is_gradient = web.forward is not None
        while web.forward is not None:
            web = web.forward
        before = heap.get(web) if web.is_handle else next(iter(operands), None)
        before = before if isinstance(before, Contents) else _UNKNOWN
        self.at[op] = joined(self.at.get(op, before), before)
        after, given = self._change(op, name, web, before, operands)
        if after is not None and not web.nested and not name.endswith(_KEEP_ELEMENTS):
            after = after._replace(nested=(None,))  # zeros, or integers that were not followed
        if after is not None and not is_gradient:
            self.peaks[web] = max(self.peaks.get(web, 0), after.most)
            self.floors[web] = max(self.floors.get(web, 0), after.least)
            if web.is_handle:
                heap[web] = after
        return given if web.is_handle or after is None else [after, *given]

    def _change(
        self, op: Operation, name: str, web: Web, now: Contents, operands: list[Any]
    ) -> tuple[Contents | None, list[Any]]:
        """The collection after the op, if that makes or changes one; and the other results."""
        no_shapes = () if web in self._ragged else None
        verb = name.removeprefix("TensorList").removeprefix("TensorArray").removesuffix("V3")
        if name in ("EmptyTensorList", "StackV2"):
            return Contents(0, 0, no_shapes), []
        if verb in ("", "Reserve"):
            return _sized(operands[-1], no_shapes), []
        if verb in ("Length", "Size"):
            return None, [now.length]
        if verb in ("PushBack", "StackPushV2"):
            placed = self._placed(op, now, _positions(now.length), operands[1])
            return placed._replace(least=now.least + 1, most=now.most + 1), []
        if verb in ("PopBack", "StackPopV2"):
            self._note_read(op, now, None if now.length is None else [now.length - 1])
            less = now._replace(least=max(now.least - 1, 0), most=max(now.most - 1, 0))
            return less, list(now.nested)
        if verb in ("GetItem", "Read", "Gather", "Stack", "Concat", "ConcatV2"):
            everything = None if now.length is None else range(now.length)
            picks = everything if verb.startswith(("Stack", "Concat")) else _positions(operands[1])
            self._note_read(op, now, picks)
            return None, list(now.nested) if verb == "GetItem" else []
        if verb == "Resize":
            kept = (
                now.shapes[: operands[1]] if now.shapes and isinstance(operands[1], int) else None
            )
            return _sized(operands[1], kept or no_shapes)._replace(nested=now.nested), []
        if verb == "ConcatLists":
            other = operands[1] if isinstance(operands[1], Contents) else _UNKNOWN
            both = joined(now, other)._replace(shapes=None)
            return both._replace(least=now.least + other.least, most=now.most + other.most), []
        if verb in ("AddN", "ZerosLike"):
            return reduce(joined, operands) or _UNKNOWN, []
        if verb in ("ElementShape", "Close", "StackCloseV2"):
            return None, []
        return self._written(op, verb, web, now, operands), []

    def _written(
        self, op: Operation, verb: str, web: Web, now: Contents, operands: list[Any]
    ) -> Contents:
        makes = not web.is_handle and verb not in ("SetItem", "ScatterIntoExistingList")
        if makes:
            count = operands[3] if verb == "ScatterV2" else 0
            now = _sized(count, () if web in self._ragged else None)
        if verb in ("FromTensor", "Split"):
            counted = ir.operands(op)[0 if verb == "FromTensor" else 2]
            count = (spec_of(counted).shape or (None,))[0]
            positions = _positions(None if count is None else range(count))
        else:
            positions = _positions(operands[2 if verb == "ScatterIntoExistingList" else 1])
        now = self._placed(op, now, positions, operands[2] if verb == "SetItem" else None)
        if positions is None:
            if verb == "ScatterIntoExistingList":
                if self._has_bound:
                    return now._replace(most=math.inf)
                self.kept_inside.add(op)
            stays = not (makes or may_grow(op, web)) or (verb == "ScatterV2" and now.least > 0)
            return now if stays else now._replace(most=math.inf)
        if verb == "SetItem" and not may_grow(op, web):
            return now
        needed = max(positions, default=-1) + 1
        return now._replace(least=max(now.least, needed), most=max(now.most, needed))

    def _placed(
        self, op: Operation, now: Contents, positions: Sequence[int] | None, item: Any
    ) -> Contents:
        now = now._replace(nested=(reduce(joined, [*now.nested, item]),))
        if (
            now.shapes is None
            or positions is None
            or max(positions, default=0) > _MOST_TRACKED_SHAPES
        ):
            return now._replace(shapes=None)
        shapes, written = dict(enumerate(now.shapes)), written_shapes(op)
        for turn, position in enumerate(positions):
            shapes[position] = written[turn % len(written)] if written else None
        count = max(shapes, default=-1) + 1
        return now._replace(shapes=tuple(shapes.get(index, _UNSET) for index in range(count)))

    def _note_read(self, op: Operation, now: Contents, picks: Sequence[int] | None) -> None:
        shapes: tuple[Any, ...] = (None,)
        if now.shapes is not None:
            known = dict(enumerate(now.shapes))
            shapes = tuple(known.values()) if picks is None else tuple(map(known.get, picks))
            shapes = tuple(None if shape == _UNSET else shape for shape in shapes)
        if self.read_shapes.setdefault(op, shapes) != shapes:
            self.read_shapes[op] = (None,)


def may_grow(op: Operation, web: Web) -> bool:
    """Whether a write past the end lengthens the collection."""
    if web.family == "array":
        return bool(attr_value(web.ops[0], "dynamic_size"))
    return bool(attr_value(op, "resize_if_index_out_of_bounds"))


def _optional(name: str, operands: list[Any]) -> list[Any]:
    if name in ("OptionalFromValue", "OptionalNone"):
        return [Contents(0, 0, None, tuple(operands))]
    held = operands[0]
    return list(held.nested) if name == "OptionalGetValue" and isinstance(held, Contents) else []
