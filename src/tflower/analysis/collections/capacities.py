"""Counts the elements of collections by running a program on its integers alone.

Loop counters are followed step by step. Where a branch or a loop's end depends on data, both
ways are taken, and a length becomes a range. A length that can grow for ever has no upper end.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region, SSAValue

from tflower.analysis.collections.aliases import AliasGroup, CollectionAliases
from tflower.analysis.collections.lengths import Lengths, Occupancy, joined
from tflower.analysis.integers import known_ints
from tflower.dialect import ir
from tflower.dialect.calls import FORMS, Kind
from tflower.dialect.collections import ROLES
from tflower.dialect.ops import constant_of
from tflower.dialect.traits import FORWARDING, forwards
from tflower.dialect.types import INTEGERS, spec_of
from tflower.flow.call_graph import reachable
from tflower.flow.view import Body, Flow, flow_of
from tflower.shapes.values import ARITHMETIC, wrapped

MAX_STEPS = 2_000_000
"""After this many ops, loops are taken to run for an unknown number of steps."""

MAX_DOUBTFUL_ITERATIONS = 10_000
"""The same, after this many steps of a loop that data may end at any of them."""

_PROBABLY = "true so far as counters say"
_ARITHMETIC: dict[str, Callable[..., Any]] = ARITHMETIC | {
    "tf.AddN": lambda *terms: sum(terms),
    "tf.Select": lambda test, a, b: a if test else b,
    "tf.SelectV2": lambda test, a, b: a if test else b,
    "tf.ToBool": bool,
    "tf.Range": range,
    "tf.Pack": lambda *items: items,
}
"""On scalars, which is much quicker than the value rules are."""

_Heap = dict[AliasGroup, Occupancy]


class _Program(NamedTuple):
    ops: list[Operation]
    has_collections: bool


class CapacityAnalysis:
    """`lengths` has what was seen. Values are ints, sequences of them, `Occupancy`, or None."""

    def __init__(
        self, aliases: CollectionAliases, entries: Sequence[FuncOp], lengths: Lengths
    ) -> None:
        self.lengths = lengths
        self._aliases = aliases
        self._values: dict[SSAValue, Any] = {}
        self._programs: dict[Block, _Program] = {}
        self._running: set[Region] = set()
        self._given_up: set[Operation] = set()
        self._steps = 0
        for function in entries:
            self._run_body(Body.of(function), None, {})

    def _give_up(self, owner: Operation) -> None:
        """Code that cannot be followed may do anything to the collections in it."""
        for holder in reachable([owner], self._aliases.symbols, self._given_up):
            for op in ir.walk(holder):
                for group in filter(None, map(self._aliases.of, (*ir.operands(op), *op.results))):
                    self.lengths.uncounted.add(group.forward or group)

    def _value(self, value: SSAValue) -> Any:
        if value not in self._values:
            self._values[value] = _static_value(value)
        return self._values[value]

    def _program(self, block: Block) -> _Program:
        """The ops of a block that bear on a count."""
        if block not in self._programs:
            self._programs[block] = _Program([], True)  # what a recursive call sees
            ops, has_collections = [], False
            for op in ir.ops_in(block)[:-1]:
                flow = flow_of(op, self._aliases.symbols)
                bodies = () if flow is None else flow.bodies
                for body in bodies:
                    if body.function and not body.is_one_block:
                        self._give_up(body.function)
                if op.regions and flow is None:
                    self._give_up(op)
                touches = any(map(self._aliases.of, (*ir.operands(op), *op.results)))
                if not touches:
                    inner = [self._program(body.block) for body in bodies if body.is_one_block]
                    touches = any(program.has_collections for program in inner)
                has_collections |= touches
                counts = op.name in _ARITHMETIC or op.name in FORWARDING
                if flow is not None:
                    counts = flow.kind is not Kind.LOOP
                if touches or (counts and any(map(_is_countable, op.results))):
                    ops.append(op)
            self._programs[block] = _Program(ops, has_collections)
        return self._programs[block]

    def _run_body(self, body: Body, args: Sequence[Any] | None, heap: _Heap) -> list[Any] | None:
        if not body.is_one_block or body.region in self._running:
            self._give_up(body.function or body.region.parent)  # type: ignore[arg-type]
            return None
        self._running.add(body.region)
        values, block = self._values, body.block
        values.update(zip(block.args, args or (), strict=False))
        ops = self._program(block).ops
        self._steps += 1 + len(ops)
        for op in ops:
            operands = list(map(self._value, ir.operands(op)))
            results = self._run_op(op, operands, heap) or ()
            for result, value in zip_longest(op.results, results):
                if result is not None:
                    values[result] = value
        self._running.discard(body.region)
        return list(map(self._value, body.yielded))

    def _run_op(self, op: Operation, operands: list[Any], heap: _Heap) -> Sequence[Any] | None:
        name = op.name
        if name == "tf.Cast" and not forwards(op):
            return [_as_result(op, operands[0])] if isinstance(operands[0], int) else None
        if forwards(op):
            return operands
        if name in FORMS and (flow := flow_of(op, self._aliases.symbols)):
            run = self._run_loop if flow.kind is Kind.LOOP else self._run_branches
            return run(flow, operands, heap)
        if name in ROLES or any(map(self._aliases.of, op.results)):
            return self.lengths.step(op, operands, heap)
        if name in ("tf.LogicalAnd", "tf.LogicalOr"):
            return [_conjunction(*operands) if name == "tf.LogicalAnd" else _disjunction(*operands)]
        if name in _ARITHMETIC and all(isinstance(operand, int) for operand in operands):
            try:
                value = _ARITHMETIC[name](*operands)
            except (ZeroDivisionError, ValueError):  # the op fails here
                return None
            return [_as_result(op, value) if isinstance(value, int) else value]
        return [_static_value(result) for result in op.results]

    def _run_branches(self, flow: Flow, operands: list[Any], heap: _Heap) -> list[Any] | None:
        bodies = list(flow.bodies)
        if flow.kind is Kind.BRANCH and isinstance(choice := operands[0], int):
            index = (choice if 0 <= choice < len(bodies) else -1) if flow.is_case else not choice
            bodies = [bodies[index]]
        if len(bodies) == 1:
            return self._run_body(bodies[0], operands[flow.first_input :], heap)
        heaps = [dict(heap) for _ in bodies]
        outcomes = [self._run_body(b, operands[1:], h) for b, h in zip(bodies, heaps, strict=True)]
        heap |= reduce(_joined_heap, heaps)
        if None in outcomes:
            return None
        return [reduce(joined, column) for column in zip(*outcomes, strict=True)]

    def _run_loop(self, flow: Flow, state: list[Any], heap: _Heap) -> list[Any] | None:
        condition, step = flow.bodies
        if not (condition.is_one_block and step.is_one_block):
            return None
        exit_: tuple[list[Any], _Heap] | None = None
        widening, doubtful = False, 0
        while True:
            verdict, *passed = self._run_body(condition, state, heap) or [None]
            state = passed or state
            doubtful += verdict is _PROBABLY
            widening |= verdict is None or self._steps > MAX_STEPS
            widening |= doubtful > MAX_DOUBTFUL_ITERATIONS
            if widening or not isinstance(verdict, int) or not verdict:
                exit_ = (state, dict(heap)) if exit_ is None else _merged(exit_, (state, heap))
            if isinstance(verdict, int) and not verdict:
                break
            before = state, dict(heap)
            state = self._run_body(step, state, heap) or [None] * len(state)
            if widening:
                state, wider = _merged(before, (state, heap), widen=True)
                heap |= wider
            if (state, heap) == before:
                exit_ = exit_ or before
                break
        assert exit_ is not None
        heap |= exit_[1]
        return exit_[0]


def _merged(
    old: tuple[list[Any], _Heap], new: tuple[list[Any], _Heap], widen: bool = False
) -> tuple[list[Any], _Heap]:
    values = [joined(a, b, widen) for a, b in zip(old[0], new[0], strict=True)]
    return values, _joined_heap(old[1], new[1], widen)


def _joined_heap(old: _Heap, new: _Heap, widen: bool = False) -> _Heap:
    return old | {group: joined(old.get(group, now), now, widen) for group, now in new.items()}


def _conjunction(a: Any, b: Any) -> Any:
    if a is False or b is False:
        return False
    if a is True and b is True:
        return True
    return None if a is None and b is None else _PROBABLY


def _disjunction(a: Any, b: Any) -> Any:
    if a is True or b is True:
        return True
    return b if a is False else a if b is False else None


def _is_countable(value: SSAValue) -> bool:
    spec = spec_of(value)
    return (spec.dtype in INTEGERS or spec.dtype == "i1") and (spec.rank or 0) <= 1


def _as_result(op: Operation, value: int) -> int | None:
    """A counter wraps around at the end of its dtype's range."""
    dtype = spec_of(op.results[0]).dtype
    if dtype == "i1":
        return bool(value)
    return wrapped(value, dtype) if dtype in INTEGERS else None


def _static_value(value: SSAValue) -> Any:
    spec = spec_of(value)
    if not _is_countable(value):
        return None
    constant = constant_of(value)
    if constant is not None and (spec.size or math.inf) <= MAX_STEPS:
        spec, ints = constant.spec, tuple(constant.elements())
    else:
        ints = known_ints(value) or (None,)
    if None in ints:
        return None
    if spec.shape == ():
        return bool(ints[0]) if spec.dtype == "i1" else ints[0]
    return ints if spec.rank == 1 else None
