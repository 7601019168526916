"""Keeps the NaNs that XLA's CPU backend would drop from a maximum or a minimum.

StableHLO says that those give NaN for a NaN. But XLA hands a large reduction, and the elementwise
ops around it, to a library that does not: `mean(relu(x))` is then finite for any `x`. So wherever
that can happen, the NaNs are found in another way and put back.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.ops import attr_values
from tflower.dialect.stablehlo.inference import ELEMENTWISE, full_names
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import FLOATS, spec_of
from tflower.passes.stablehlo.rounding import PASSING_ON
from tflower.rewrite import stablehlo
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.guards import filling
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import compared, full

_MIN_ELEMENTS = 4096
"""XLA compiles smaller ops itself."""
_REDUCTIONS: dict[str, Callable[..., Sequence[Val]]] = {
    "stablehlo.reduce": stablehlo.reduce,
    "stablehlo.reduce_window": stablehlo.reduce_window,
}
_EXTREMES = full_names("maximum minimum")
_FUSED = ELEMENTWISE | PASSING_ON


def keep_nans(function: FuncOp) -> None:
    ops = [op for op in ir.walk(function) if op.name in _REDUCTIONS or op.name in _EXTREMES]
    reductions = [op for op in ops if _is_handed_over(op)]
    extremes = [op for op in ops if op.name in _EXTREMES and _is_large(op.results[0])]
    if extremes:
        fused = set(breadth_first(breadth_first(reductions, _fused_users), _fused_sources))
        for op in filter(fused.__contains__, extremes):
            _mend_elementwise(op)
    for op in reductions:
        if ir.children(op)[0].name in _EXTREMES and attr_values(op)["body"] in _EXTREMES:
            _mend_reduction(op)


def _is_large(value: SSAValue) -> bool:
    spec = spec_of(value)
    return spec.dtype in FLOATS and (spec.size is None or spec.size >= _MIN_ELEMENTS)


def _is_handed_over(op: Operation) -> bool:
    if op.name not in _REDUCTIONS or len(op.results) != 1 or not _is_large(ir.operands(op)[0]):
        return False
    if op.name == "stablehlo.reduce":
        return True
    attrs = attr_values(op)
    window = attrs["window_dimensions"]
    strides = attrs["window_strides"] or [1] * len(window)
    axes = zip(window, strides, spec_of(op.results[0]).shape or (), strict=True)
    return not any(size > stride and places != 1 for size, stride, places in axes)  # an overlap


def _fused_users(op: Operation) -> Iterator[Operation]:
    return (user for user in ir.users(op.results[0]) if _may_be_fused(user))


def _fused_sources(op: Operation) -> Iterator[Operation]:
    return filter(_may_be_fused, filter(None, map(ir.producer, ir.operands(op))))


def _may_be_fused(op: Operation) -> bool:
    return op.name in _FUSED and _is_large(op.results[0])


def _mend_elementwise(op: Operation) -> None:
    result, uses = Val(op.results[0]), ir.uses(op.results[0])
    with Emitter.after(op):
        for x in map(Val, ir.operands(op)):
            filler = filling(x.value)
            if not isinstance(filler, float) or math.isnan(filler):
                result = _with_nans_of(x, result)
    ir.set_uses(uses, result.value)


def _mend_reduction(op: Operation) -> None:
    """A sum of magnitudes is NaN only for a NaN, and is as quick as the maximum."""
    (x, start), uses = map(Val, ir.operands(op)), ir.uses(op.results[0])
    attrs = {name: value for name, value in attr_values(op).items() if name in op.properties}
    with Emitter.after(op):
        reduce = _REDUCTIONS[op.name]
        (total,) = reduce([stablehlo.abs(x)], [full(0, start)], body=stablehlo.add, **attrs)
        ir.set_uses(uses, _with_nans_of(total, Val(op.results[0])).value)


def _with_nans_of(x: Val, result: Val) -> Val:
    return stablehlo.select(compared("EQ", x, x), result, x)
