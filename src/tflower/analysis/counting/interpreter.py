"""Runs a program on its integers alone.

A loop whose counters move evenly gets its trip count by arithmetic, and any other is followed step
by step. Where a branch or a loop's end depends on data, both ways are taken.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

from xdsl.ir import Block, Operation, Region, SSAValue

from tflower.analysis.counting.trends import Trend, trip_count
from tflower.analysis.counting.values import (
    SCALAR_OPS,
    Condition,
    Occupancy,
    any_value,
    chosen,
    computed,
    is_countable,
    joined,
    settled,
    static_value,
)
from tflower.dialect import ir
from tflower.dialect.calls import FORMS, Kind
from tflower.dialect.dims import Dim, highest, is_sized, variable
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import FORWARDING, forwards
from tflower.flow.view import Body, Flow, flow_of

MAX_STEPS = 2_000_000
"""After this many ops, loops are taken to run for an unknown number of steps."""

MAX_DOUBTFUL_ITERATIONS = 10_000
"""The same, for a loop that data may end at any of more steps than these."""

Heap = dict[Hashable, Occupancy]


class CountedLoop(NamedTuple):
    """An unknown in it is a variable with bounds, which `lowest` and `highest` give."""

    trips: Dim
    during: list[Any]
    """What the body starts with."""
    tested: list[Any]
    """What the condition is given."""
    after: list[Any]
    is_lossy: bool
    """Whether stepping through the loop would tell more."""


class _Program(NamedTuple):
    ops: list[Operation]
    has_state: bool


class Interpreter:
    """`outside` tells of the values that no op here computes.

    A subclass follows state too: as values, or in the heap.
    """

    def __init__(self, symbols: Symbols, outside: Callable[[SSAValue], Any] = static_value) -> None:
        self._symbols, self._outside = symbols, outside
        self._values: dict[SSAValue, Any] = {}
        self._unknowns: dict[Block | None, list[SSAValue]] = {}
        self._programs: dict[Block, _Program] = {}
        self._running: set[Region] = set()
        self._steps = 0

    def has_state(self, op: Operation) -> bool:
        return False

    def step(self, op: Operation, operands: list[Any], heap: Heap) -> Sequence[Any] | None:
        """The results of an op that is neither arithmetic nor control flow."""
        return list(map(self._outside, op.results))

    def give_up(self, owner: Operation) -> None:
        """Told of code that cannot be followed."""

    def mark(self) -> Callable[[], None]:
        """What it returns forgets all that `step` has noted since."""
        return lambda: None

    def value(self, value: SSAValue) -> Any:
        if value not in self._values:
            self._values[value] = self._outside(value)
        if self._values[value] is None and (unknown := any_value(value)) is not None:
            self._values[value] = unknown
            self._unknowns.setdefault(ir.block_of(value), []).append(value)
        return self._values[value]

    def _program(self, block: Block) -> _Program:
        """The ops of a block that bear on a count."""
        if block not in self._programs:
            self._programs[block] = _Program([], True)  # what a recursive call sees
            ops, has_state = [], False
            for op in ir.ops_in(block)[:-1]:
                flow = flow_of(op, self._symbols)
                bodies = () if flow is None else flow.bodies
                for body in bodies:
                    if body.function and not body.is_one_block:
                        self.give_up(body.function)
                if op.regions and flow is None:
                    self.give_up(op)
                touches = self.has_state(op)
                if not touches:
                    inner = [self._program(body.block) for body in bodies if body.is_one_block]
                    touches = any(program.has_state for program in inner)
                has_state |= touches
                if flow is None:
                    counts = op.name in SCALAR_OPS or op.name in FORWARDING
                else:
                    counts = flow.kind is not Kind.LOOP
                if touches or (counts and any(map(is_countable, op.results))):
                    ops.append(op)
            self._programs[block] = _Program(ops, has_state)
        return self._programs[block]

    def run_body(self, body: Body, args: Sequence[Any] | None, heap: Heap) -> list[Any] | None:
        if not body.is_one_block or body.region in self._running:
            self.give_up(body.function or body.region.parent)  # type: ignore[arg-type]
            return None
        self._running.add(body.region)
        values, block = self._values, body.block
        values.update(dict.fromkeys(self._unknowns.pop(block, ())))  # each run has its own data
        values.update(zip(block.args, args or (), strict=False))
        ops = self._program(block).ops
        self._steps += 1 + len(ops)
        for op in ops:
            operands = list(map(self.value, ir.operands(op)))
            results = self._run_op(op, operands, heap) or ()
            for result, value in zip_longest(op.results, results):
                if result is not None:
                    values[result] = value
        self._running.discard(body.region)
        return list(map(self.value, body.yielded))

    def _run_op(self, op: Operation, operands: list[Any], heap: Heap) -> Sequence[Any] | None:
        if forwards(op):
            return operands
        if op.name in FORMS and (flow := flow_of(op, self._symbols)):
            run = self._run_loop if flow.kind is Kind.LOOP else self._run_branches
            return run(flow, operands, heap)
        if op.name in SCALAR_OPS and not self.has_state(op):
            return [computed(op, operands)]
        return self.step(op, operands, heap)

    def _run_branches(self, flow: Flow, operands: list[Any], heap: Heap) -> list[Any] | None:
        bodies = list(flow.bodies)
        if flow.kind is Kind.BRANCH and isinstance(choice := operands[0], int):
            index = choice if flow.is_case else int(not choice)
            bodies = [bodies[index if 0 <= index < len(bodies) else -1]]
        if len(bodies) == 1:
            results = self.run_body(bodies[0], operands[flow.first_input :], heap)
            is_taken = flow.kind is Kind.BRANCH and not flow.is_case and operands[0] is True
            return _as_conjunctions(flow, results) if is_taken else results
        heaps = [dict(heap) for _ in bodies]
        outcomes = [self.run_body(b, operands[1:], h) for b, h in zip(bodies, heaps, strict=True)]
        heap |= reduce(_joined_heap, heaps)
        if None in outcomes:
            return None
        columns = zip(*outcomes, strict=True)
        if flow.is_case:
            return [reduce(joined, column) for column in columns]
        return [chosen(operands[0], *column) for column in columns]

    def _run_loop(self, flow: Flow, state: list[Any], heap: Heap) -> list[Any] | None:
        if not all(body.is_one_block for body in flow.bodies):
            return None
        forget, after = self.mark(), dict(heap)
        counted = self.count(flow, state, after)
        if counted is not None and not counted.is_lossy:
            heap |= after
            return counted.after
        forget()
        return self._step_through(flow, state, heap)

    def count(self, loop: Flow, state: list[Any], heap: Heap) -> CountedLoop | None:
        """Guesses from the first iteration how values move, and proves it for any iteration.

        None if no counter ends the loop.
        """
        condition, step = loop.bodies
        keys, first, forget = list(heap), [*state, *heap.values()], self.mark()

        def run(body: Body, slots: Sequence[Any]) -> tuple[list[Any], list[Any]]:
            """What the body yields, and the heap after it."""
            now = dict(zip(keys, slots[len(state) :], strict=True))
            yielded = self.run_body(body, slots[: len(state)], now) or [None] * len(body.yielded)
            return yielded, [now[key] for key in keys]

        def verdict(iteration: Dim) -> Any:
            slots = [trend.at(iteration) for trend in trends]
            (truth, *passed), held = run(condition, slots)
            given = zip((*(passed or slots[: len(state)]), *held), slots, strict=True)
            return truth if all(old is None or new == old for new, old in given) else None

        yielded, held = run(step, first)
        trends = list(map(Trend.between, first, [*yielded, *held]))
        if any(isinstance(slot, Occupancy) and slot.shapes is not None for slot in first):
            return None
        while True:
            probe = variable(object(), None)
            if (found := trip_count(verdict(probe), verdict(probe + 1), probe)) is None:
                return None
            forget()
            count, is_exact = found
            if not (is_exact and is_sized(count)) and _is_vast(count):
                return None
            tested, iteration = variable(object(), 0, count), variable(object(), 0, count - 1)
            verdict(tested)
            if count == 0:
                return CountedLoop(0, state, state, state, False)
            yielded, held = run(step, [trend.at(iteration) for trend in trends])
            pairs = zip(trends, [*yielded, *held], strict=True)
            checked = [trend.checked(iteration, after) for trend, after in pairs]
            if checked == trends:
                break
            trends = checked
        trips = count if is_exact else variable(object(), 0, count)
        during, given, after = (
            [trend.at(when) for trend in trends] for when in (iteration, tested, trips)
        )
        heap |= zip(keys, after[len(state) :], strict=True)
        is_lossy = isinstance(count, int) and any(
            trend.misses and (count <= MAX_DOUBTFUL_ITERATIONS or isinstance(start, Occupancy))
            for trend, start in zip(trends, first, strict=True)
        )
        carried = len(state)
        return CountedLoop(trips, during[:carried], given[:carried], after[:carried], is_lossy)

    def _step_through(self, flow: Flow, state: list[Any], heap: Heap) -> list[Any] | None:
        condition, step = flow.bodies
        exit_: tuple[list[Any], Heap] | None = None
        widening, doubtful = False, 0
        while True:
            verdict, *passed = self.run_body(condition, state, heap) or [None]
            state = _kept(state, passed or state)
            is_probable = isinstance(verdict, Condition) and verdict.is_probable
            doubtful += is_probable
            widening |= not (is_probable or isinstance(verdict, int)) or self._steps > MAX_STEPS
            widening |= doubtful > MAX_DOUBTFUL_ITERATIONS
            if widening or not isinstance(verdict, int) or not verdict:
                exit_ = (state, dict(heap)) if exit_ is None else _merged(exit_, (state, heap))
            if isinstance(verdict, int) and not verdict:
                break
            before = state, dict(heap)
            state = _kept(state, self.run_body(step, state, heap) or [None] * len(state))
            heap |= {key: settled(now) for key, now in heap.items() if now != before[1].get(key)}
            if widening:
                state, wider = _merged(before, (state, heap), widen=True)
                heap |= wider
            if (state, heap) == before:
                exit_ = exit_ or before
                break
        assert exit_ is not None
        heap |= exit_[1]
        return exit_[0]


def _as_conjunctions(flow: Flow, results: list[Any] | None) -> list[Any] | None:
    """For an If whose test holds: a verdict that it passes on may yet be ended by that test."""
    otherwise = flow.bodies[-1]
    if results is None or not otherwise.is_one_block:
        return results
    pairs = zip(results, map(static_value, otherwise.yielded), strict=True)
    return [chosen(True, then, other) if other is False else then for then, other in pairs]


def _is_vast(count: Dim) -> bool:
    most = highest(count)
    return most is None or (isinstance(most, int) and most > MAX_DOUBTFUL_ITERATIONS)


def _kept(old: list[Any], new: list[Any]) -> list[Any]:
    """An expression in the data of each step would grow without end."""
    return [b if a == b else settled(b) for a, b in zip(old, new, strict=True)]


def _merged(
    old: tuple[list[Any], Heap], new: tuple[list[Any], Heap], widen: bool = False
) -> tuple[list[Any], Heap]:
    values = [joined(a, b, widen) for a, b in zip(old[0], new[0], strict=True)]
    return values, _joined_heap(old[1], new[1], widen)


def _joined_heap(old: Heap, new: Heap, widen: bool = False) -> Heap:
    return old | {key: joined(old.get(key, now), now, widen) for key, now in new.items()}
