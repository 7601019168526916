"""The random decisions behind one test instance, kept so that they can be varied and simplified."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import TypeAlias, TypeVar

from tflower.dialect.errors import TflowerError

_T = TypeVar("_T")
_MAX_CYCLE = 16

Decisions: TypeAlias = Mapping[tuple[Hashable, int], float]
"""A fraction for the n-th decision on each topic. 0 stands for the simplest option."""


@dataclass(frozen=True)
class Volatile:
    """A topic that guards seldom care about, so that the search draws it anew more often."""

    topic: Hashable


class Unfit(Exception):
    """These choices give no instance that runs; the message says why."""


@contextmanager
def unfit_on_error() -> Iterator[None]:
    """An instance that cannot be built, verified or run says nothing about a rule."""
    try:
        yield
    except TflowerError as error:
        raise Unfit(error.diagnostics[0].message) from None


class Choices:
    """Repeats the decisions in `kept`. Others come from `random`, or without it are 0.

    `iteration` counts through the combinations of what `cycle` is asked for.
    """

    def __init__(self, kept: Decisions, random: Random | None, iteration: int = 0) -> None:
        self.made: dict[tuple[Hashable, int], float] = {}
        self._kept, self._random = kept, random
        self._counts: dict[Hashable, int] = {}
        self._iteration, self._period = iteration, 1

    def fraction(self, topic: Hashable, fresh: float | None = None) -> float:
        count = self._counts[topic] = self._counts.get(topic, 0) + 1
        value = self._kept.get((topic, count))
        if value is None and self._random is not None:
            value = self._random.random() if fresh is None else fresh
        self.made[topic, count] = value = value or 0.0
        return value

    def pick(self, topic: Hashable, options: Sequence[_T]) -> _T:
        """List the simplest option first, and a likelier one several times."""
        return options[int(self.fraction(topic) * len(options))]

    def chance(self, topic: Hashable, probability: float) -> bool:
        return self.fraction(topic) >= 1 - probability

    def cycle(self, topic: Hashable, options: Sequence[_T]) -> _T:
        """Like `pick`, but successive instances go through every option."""
        if self._kept or self._period * len(options) > _MAX_CYCLE:
            return self.pick(topic, options)
        position = self._iteration // self._period % len(options)
        self._period *= len(options)
        return options[int(self.fraction(topic, (position + 0.5) / len(options)) * len(options))]
