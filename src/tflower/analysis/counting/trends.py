"""The guess that a value changes by the same amount in each iteration of a loop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tflower.analysis.counting.values import Condition, Occupancy, joined
from tflower.dialect.dims import UNKNOWN, Dim, Expr, highest, lowest, maximum, minimum


class Trend(NamedTuple):
    """A `Dim` moves by `step`. The ends of an `Occupancy` move by `step` and `top_step`."""

    start: Any
    step: Dim = 0
    top_step: Dim = 0
    misses: int = 0
    """How often it had to be given up for a weaker one, where stepping would have known more."""

    @staticmethod
    def between(first: Any, second: Any) -> Trend:
        if _is_dim(first) and _is_dim(second):
            return Trend(first, second - first)
        if isinstance(first, Occupancy) and isinstance(second, Occupancy):
            start = first._replace(nested=joined(first, second).nested)
            return Trend(start, second.least - first.least, second.most - first.most)
        is_known = second is not None and not isinstance(second, Condition)
        return Trend(first) if first == second else Trend(None, misses=is_known)

    def at(self, iteration: Dim) -> Any:
        start = self.start
        if isinstance(start, Occupancy):
            most = UNKNOWN if self.top_step is UNKNOWN else start.most + self.top_step * iteration
            return start._replace(least=start.least + self.step * iteration, most=most)
        return start + self.step * iteration if _is_dim(start) else start

    def checked(self, iteration: Dim, found: Any) -> Trend:
        """Itself, if it says nothing wrong of what an iteration ends with; else a weaker one."""
        guess = self.at(iteration + 1)
        if guess is None or guess == found:
            return self
        if not (isinstance(guess, Occupancy) and isinstance(found, Occupancy)):
            return Trend(None, misses=isinstance(found, int | Expr | Sequence))
        nested = joined(guess, _in_any_iteration(found), widen=self.misses > 0).nested
        trend = self._changed(nested=nested)
        if nested != guess.nested and any(isinstance(inner, Occupancy) for inner in nested):
            trend = trend._replace(misses=self.misses + 1)
        if (found.least >= guess.least) is not True:
            trend = trend._changed(least=0)._replace(step=0, misses=self.misses + 1)
        if guess.most is not UNKNOWN and (found.most <= guess.most) is not True:
            # A write past the end lengthens it to the index, which has a bound.
            top = None if self.misses else highest(maximum(self.start.most, found.most))
            trend = trend._changed(most=UNKNOWN if top is None else top)
            trend = trend._replace(top_step=0, misses=self.misses + 1)
        is_vaguer = found.length is not None and guess.length is None
        return trend._replace(misses=max(trend.misses, is_vaguer))

    def _changed(self, **fields: Any) -> Trend:
        return self._replace(start=self.start._replace(**fields))


def _in_any_iteration(value: Any) -> Any:
    """For what a list holds, which does not change with the iteration once it is in there."""
    if not isinstance(value, Occupancy):
        return value
    least, most = lowest(value.least), highest(value.most)
    nested = tuple(map(_in_any_iteration, value.nested))
    return Occupancy(
        0 if least is None else least, UNKNOWN if most is None else most, value.shapes, nested
    )


def _is_dim(value: Any) -> bool:
    return isinstance(value, int | Expr) and not isinstance(value, bool)


def trip_count(now: Any, following: Any, iteration: Dim) -> tuple[Dim, bool] | None:
    """The most iterations, and whether there are always so many.

    `now` and `following` are the loop's verdict at any `iteration` and at the next.
    """
    if now is False:
        return 0, True
    if not (isinstance(now, Condition) and isinstance(following, Condition)):
        return None
    count, is_exact = None, now.is_whole
    for limit, later in zip(now.limits, following.limits, strict=False):
        slope = later - limit
        first = limit - slope * iteration
        if isinstance(slope, int) and slope < 0:
            own = maximum(first // -slope + 1, 0)
            count = own if count is None else minimum(count, own)
        elif not isinstance(slope, int) or (first >= 0) is not True:
            is_exact = False
    return None if count is None else (count, is_exact)
