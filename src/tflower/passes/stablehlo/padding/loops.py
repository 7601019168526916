"""A loop carries a padded value as its data and its sizes.

The bounds are guessed, a copy of the loop is padded with them, and the copy is kept only if it
proves them: a step must stay within a bound, or add so little that all steps together do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from tflower.analysis.counting.interpreter import CountedLoop, Interpreter
from tflower.analysis.counting.values import static_value
from tflower.analysis.integers import element_of
from tflower.dialect import ir
from tflower.dialect.dims import MAYBE, Dim, Expr, highest, maximum
from tflower.dialect.errors import describe_op
from tflower.dialect.ops import replace_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import HANDLES, Spec, join, spec_of, tensor_of
from tflower.flow.threading import thread_args, thread_inputs, thread_results, thread_yields
from tflower.flow.view import Flow, region_flow
from tflower.passes.stablehlo.padding.values import UNPADDED_BECAUSE, as_typed, has_size, true_value
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.values import Val
from tflower.rules.padded.ranges import Range
from tflower.rules.padded.sizes import Sizes
from tflower.rules.padded.tensors import Padded
from tflower.shapes.operands import ShapeError

_MAX_GUESSES = 8
_VAST = 1 << 20
"""A bound that is tried only to see whether a step has one of its own. It is never kept."""


class Walker(Protocol):
    symbols: Symbols
    sizes: Sizes

    def visit_regions(self, owner: Operation) -> None: ...

    def cloned(self, op: Operation) -> Operation: ...


@dataclass
class _Carried:
    first: Padded
    spec: Spec
    bounds: dict[int, Dim]
    """The guess for each axis whose size changes."""

    @property
    def shape(self) -> list[Dim]:
        return [self.bounds.get(axis, bound) for axis, bound in enumerate(self.first.bounds)]

    @property
    def types(self) -> list[Any]:
        data = tensor_of(self.first.dtype, self.shape)
        return [data.type, *[Spec("i32").type] * len(self.bounds)]

    def parts(self, x: Padded) -> list[SSAValue]:
        sizes = (constant(x.dims[axis], "i32").value for axis in self.bounds)
        return [x.resized(self.shape).data.value, *sizes]

    def tensor(self, parts: Sequence[SSAValue], size_in: Callable[[Val, Dim], Dim]) -> Padded:
        dims = list(self.first.dims)
        for (axis, bound), part in zip(self.bounds.items(), parts[1:], strict=True):
            dims[axis] = size_in(Val(part), bound)
        return Padded(Val(parts[0]), tuple(dims))


def pad_loop(op: Operation, walk: Walker) -> None:
    with suppress(ShapeError):  # the types contradict the sizes
        if _pad_carried(op, walk):
            return
    _bound_counters(region_flow(op), walk)
    walk.visit_regions(op)


def _pad_carried(op: Operation, walk: Walker) -> bool:
    carried = _carried_by(region_flow(op), walk.sizes)
    if not carried:
        return False
    for _ in range(_MAX_GUESSES):
        guessed = [dict(value.bounds) for value in carried.values()]
        copy, is_proved = walk.cloned(op), False
        try:
            results = _padded_copy(region_flow(copy), carried, walk)
            is_proved = results is not None
            if not is_proved:
                _note_unpadded_op(op, copy, walk.sizes)
        finally:
            if not is_proved:
                ir.erase(copy)
        if results is not None:
            _take_results(op, copy, carried, results, walk.sizes)
            return True
        if guessed == [value.bounds for value in carried.values()]:
            break
    return False


def _note_unpadded_op(op: Operation, copy: Operation, sizes: Sizes) -> None:
    """An op that is left with a padded operand is the cause, and only the copy shows it."""
    for inner in ir.walk(copy):
        if inner.results and not sizes.padded.keys().isdisjoint(ir.operands(inner)):
            op.attributes[UNPADDED_BECAUSE] = StringAttr(
                "a value changes its shape as the loop goes round, and padding cannot be masked "
                f"for {describe_op(inner)}; give the value its final size at once"
            )
            return


def _carried_by(loop: Flow, sizes: Sizes) -> dict[int, _Carried]:
    if loop.bodies[0].changes_carried_values:
        return {}
    carried = {}
    for index, value in enumerate(loop.inputs):
        receivers, first = loop.receivers(index), sizes.tensor(value)
        is_static = all(map(has_size, (*receivers, *loop.sources(index))))
        if first is not None and not is_static and first.dtype not in HANDLES:
            spec = reduce(join, map(spec_of, receivers))
            with Emitter.at(loop.op):
                carried[index] = _Carried(as_typed(first, spec, sizes), spec, {})
    return carried


def _padded_copy(
    loop: Flow, carried: dict[int, _Carried], walk: Walker
) -> dict[int, list[Any]] | None:
    """The parts of the results. Or None, after putting better guesses into `carried`."""
    sizes, step = walk.sizes, loop.bodies[1]
    _bound_counters(loop, walk)
    types = {index: value.types for index, value in carried.items()}
    with Emitter.at(loop.op):
        thread_inputs(loop, {index: value.parts(value.first) for index, value in carried.items()})
    before: dict[int, Padded] = {}
    for body in loop.bodies:
        old, start = body.args, body.block.first_op
        assert start is not None
        for index, parts in thread_args(body, types).items():
            with Emitter.at(start):
                before[index] = carried[index].tensor(parts, sizes.declared)
                new = true_value(before[index], spec_of(old[index]), sizes)
            replace_value(old[index], new, start)
    walk.visit_regions(loop.op)
    after = {}
    with Emitter.at(step.terminator):
        for index, value in carried.items():
            x = sizes.tensor(step.yielded[index])
            if x is None or x.rank != value.first.rank:
                return None
            after[index] = as_typed(x, value.spec, sizes)
        thread_yields(step, {index: carried[index].parts(x) for index, x in after.items()})
    results = thread_results(loop, types)
    counted = _counted(loop, walk)
    trips = None if counted is None else highest(counted.trips)
    proofs = [
        _is_proved(value, axis, before[index], after[index], trips)
        for index, value in carried.items()
        for axis in range(value.first.rank)
    ]
    return results if all(proofs) else None


def _is_proved(value: _Carried, axis: int, old: Padded, new: Padded, trips: Dim | None) -> bool:
    """Whether the guess for an axis holds. If not, it is replaced by a better one."""
    start, top = value.first.bounds[axis], new.bounds[axis]
    if axis not in value.bounds:
        if new.dims[axis] == old.dims[axis]:
            return True
        value.bounds[axis] = maximum(start, top)
        return False
    bound = value.bounds[axis]
    if bound != _VAST and (top <= bound) is True:
        return True
    growth = maximum(top - bound, 0)
    if bound == _VAST and (top >= _VAST) in (False, MAYBE):
        value.bounds[axis] = maximum(start, top)
    elif trips is not None and (new.dims[axis] <= old.dims[axis] + growth) is True:
        needed = start + trips * growth
        if bound != _VAST and (needed <= bound) is True:
            return True
        value.bounds[axis] = needed
    else:
        value.bounds[axis] = _VAST
    return False


def _take_results(
    op: Operation,
    copy: Operation,
    carried: dict[int, _Carried],
    results: dict[int, list[Any]],
    sizes: Sizes,
) -> None:
    for old, new in zip(op.results, copy.results, strict=False):
        value: SSAValue = new
        if old.index in carried:
            with Emitter.at(op):
                x = carried[old.index].tensor(results[old.index], sizes.counted)
                value = true_value(x, spec_of(old), sizes)
        replace_value(old, value, op)
    ir.erase(op)


def _is_integer(value: SSAValue) -> bool:
    spec = spec_of(value)
    return spec.shape == () and spec.dtype in ("i32", "i64")


def _counted(loop: Flow, walk: Walker) -> CountedLoop | None:
    def outside(value: SSAValue) -> Any:
        if _is_integer(value) and not loop.op.is_ancestor(value.owner):
            return (walk.sizes.of(value) or (None,))[0]
        return static_value(value)

    return Interpreter(walk.symbols, outside).count(loop, list(map(outside, loop.inputs)), {})


def _bound_counters(loop: Flow, walk: Walker) -> None:
    if (counted := _counted(loop, walk)) is None:
        return
    condition, step = loop.bodies
    values = (*condition.args, *step.args, *loop.op.results)
    for value, dim in zip(values, (*counted.tested, *counted.during, *counted.after), strict=True):
        if _is_integer(value) and isinstance(dim, int | Expr):
            walk.sizes.note(value, (element_of(value, 0, *Range.of(dim)),))
