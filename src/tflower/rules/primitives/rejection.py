"""The loop of rejection sampling, in which each element takes its own number of steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from tflower.rewrite import tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    count_to,
    flagged_positions,
    rank_of,
    reshape,
    reshape_like,
    row_at,
    static_size,
    zeros_like,
)
from tflower.rewrite.values import Val

LANES = 2048

_Step = Callable[..., list[Val]]


def needs_lanes(x: Val) -> bool:
    """Whether `while_open` takes so many elements a few at a time."""
    return x.spec.size is not None and x.spec.size > 2 * LANES


def while_open(
    step: _Step, given: Sequence[Val], is_open: Val, results: Sequence[Val], *others: Val
) -> list[Val]:
    """Repeats `step(given, is_open, *results, *others)` and gives the last `results`.

    The step is elementwise, and returns all but `given` anew. It must leave the results of a
    closed element as they are. All tensors have one shape.
    """
    if needs_lanes(is_open):
        return _in_lanes(step, given, reshape(is_open, [static_size(is_open)]), results, others)
    axes, initial = list(range(rank_of(is_open))), [is_open, *results, *others]
    _, *state = while_loop(lambda flags, *_: tf.Any(flags, axes), partial(step, given), initial)
    return state[: len(results)]


def _in_lanes(
    step: _Step, given: Sequence[Val], wanted: Val, results: Sequence[Val], others: Sequence[Val]
) -> list[Val]:
    """A lane works on one element until it closes, and then on the next of its share.

    So no element waits for the slowest one, and one that starts closed costs nothing.
    """
    queue, count = flagged_positions(wanted)
    parameters = [reshape_like(x, wanted) for x in given]
    starts = [reshape_like(x, wanted) for x in (*results, *others)]

    def goes_on(tickets: Val, *_: Val) -> Val:
        return tf.Min(tickets, 0) < count

    def turn(tickets: Val, is_busy: Val, *carried: Val) -> list[Val]:
        state, finished = carried[: len(starts)], carried[len(starts) :]
        has_work = tickets < count
        places = row_at(queue, tf.SelectV2(has_work, tickets, 0))
        pairs = zip(starts, state, strict=True)
        old = [tf.SelectV2(is_busy, x, row_at(start, places)) for start, x in pairs]
        is_open, *new = step([row_at(x, places) for x in parameters], has_work, *old)
        # Each element closes once, and adding is quicker than overwriting.
        closes, targets = has_work & ~is_open, tf.ExpandDims(places, 1)
        written = [
            tf.TensorScatterAdd(whole, targets, tf.SelectV2(closes, x, zeros_like(x)))
            for whole, x in zip(finished, new, strict=False)
        ]
        return [tf.SelectV2(closes, tickets + LANES, tickets), is_open, *new, *written]

    idle = [constant(0, dtype, [LANES]) for dtype in ("i1", *(x.dtype for x in starts))]
    blank = [tf.SelectV2(wanted, zeros_like(x), x) for x in starts[: len(results)]]
    finished = while_loop(goes_on, turn, [count_to(LANES), *idle, *blank])[-len(results) :]
    return [reshape_like(x, result) for x, result in zip(finished, results, strict=True)]
