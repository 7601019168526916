"""Draws the sizes, axes and shapes of one op's operands."""

from __future__ import annotations

from collections.abc import Collection
from typing import TypeVar

from tflower.check.drawing.choices import Volatile
from tflower.check.drawing.drawn import Goal, Instance
from tflower.dialect.types import StaticShape

_T = TypeVar("_T")

_SIZES = (2, 3, 1, 2, 3, 1, 4)
_RANKS = (1, 2, 0, 2, 3, 1, 2, 3, 4, 4, 5)
_LONG_SIZES = (5, 6, 7, 8, 9, 12, 16, 17, 20, 24, 32, 33, 37, 43, 48, 64, 65, 75, 96, 131)
"""Multiples of the usual tiles, and sizes that leave a tail."""
MAX_LONG_ELEMENTS = 5000
"""The most that the long sizes of one instance multiply to."""


class ShapeDraw:
    """The decisions for one op. `goal` is what its user would like of its result."""

    def __init__(self, instance: Instance, name: str, goal: Goal) -> None:
        self.name, self.goal = name, goal
        self._instance, self._choices = instance, instance.choices
        self._topic = instance.started = instance.started + 1

    def pick(self, *options: _T) -> _T:
        return self._choices.pick(self._topic, options)

    def chance(self, probability: float) -> bool:
        return self._choices.chance(self._topic, probability)

    def habit(self, *options: _T) -> _T:
        """Like `pick`, but the ops of one kind in a pattern mostly decide alike."""
        own = self.pick(*options)
        usual: _T = self._instance.habits.setdefault((self.name, options), own)
        return own if self.chance(0.25) else usual

    def between(self, low: int, high: int) -> int:
        return self._choices.pick(self._topic, range(low, high + 1))

    def shuffled(self, items: Collection[_T]) -> list[_T]:
        rest = list(items)
        return [rest.pop(self.between(0, len(rest) - 1)) for _ in items]

    def size(self) -> int:
        return self.or_long(self.short_size())

    def short_size(self) -> int:
        return self.pick(*_SIZES)

    def or_long(self, size: int, most: int = MAX_LONG_ELEMENTS) -> int:
        """`size`, or now and then in an instance with long axes, some dozens."""
        instance, topic = self._instance, Volatile(self._topic)
        if not instance.room or not self._choices.chance(topic, 0.4):
            return size
        hinted = instance.hints.sizes if self._choices.chance(topic, 0.5) else ()
        long = self._choices.pick(topic, hinted or _LONG_SIZES)
        if long > min(instance.room, most):
            return size
        instance.room //= long
        return long

    def axis(self, rank: int) -> int:
        return self.between(0, rank - 1) - rank * self.chance(0.3)

    def shape(self, least: int = 0, most: int = 5) -> StaticShape:
        """A shape with a rank in a range; often the goal's, or one that is in use already."""
        known = [s for s in self._instance.shapes if least <= len(s) <= most]
        wanted = self.goal.shape
        if wanted is not None and least <= len(wanted) <= most and not self.chance(0.15):
            return wanted
        if known and self.chance(0.5):
            return self.pick(*known)
        rank = self.pick(*([r for r in _RANKS if least <= r <= most] or [least]))
        shape = [self.size() for _ in range(rank)]
        if shape and self.chance(0.3 if self._instance.favours_empty else 0.04):
            shape[self.axis(rank)] = 0
        return tuple(shape)

    def broadcastable(self, shape: StaticShape, grow: bool = True) -> StaticShape:
        """A shape that broadcasts against `shape`; without `grow`, to `shape`."""
        way = self.habit("same", "same", "scalar", "scalar", "last", "ones", "larger", "larger")
        if way in ("same", "scalar", "last"):
            return {"same": shape, "scalar": (), "last": shape[-1:]}[way]
        if way == "larger" and grow:
            leading = [self.size() for _ in range(self.between(0, 1))]
            return (*leading, *(self.size() if size == 1 else size for size in shape))
        return tuple(self.pick(size, 1) for size in shape[self.between(0, len(shape) // 2) :])
