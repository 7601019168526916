"""Makes a backend round as the kernels do, wherever the last bit decides a whole step.

XLA turns a division by a scalar into a product with its reciprocal and regroups constants. XLA
and IREE fuse a product into a sum, and skip roundings to half precision. That is harmless until
the value reaches a floor, a comparison or a cast to an integer: then `47 // 47` is 0.

This step finds the arithmetic in front of such ops, and hides each operation from the next. It
works on StableHLO, so a rule needs no mark: it only has to compute in the kernel's order.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.stablehlo.inference import full_names
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import FLOATS, HALVES, INTEGERS, spec_of
from tflower.rewrite import stablehlo
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.guards import BROADCASTS, filling
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import barrier, compared, full

_STEPS = full_names("floor ceil round_nearest_even remainder")
_ARITHMETIC = full_names("add subtract multiply divide")
PASSING_ON = BROADCASTS | full_names(
    """abs negate maximum minimum select convert reshape transpose reverse slice dynamic_slice
    dynamic_update_slice concatenate pad gather dynamic_reshape real_dynamic_slice dynamic_pad
    dynamic_gather"""
)
_FOLLOWED = _ARITHMETIC | PASSING_ON | full_names("scatter")
"""The search ends at any other op, such as a matrix product, whose last bit differs anyway."""


def pin_rounding(function: FuncOp) -> None:
    ops = ir.walk(function)
    nearest = [source for op in ops if _is_discontinuous(op) for source in _float_sources(op)]
    sources = set(breadth_first(nearest, _float_sources))
    for op in ops:
        if op in sources and _rounds(op):
            if op.name == "stablehlo.divide":
                _hide_divisor(op)
            _hide_result(op)


def _is_discontinuous(op: Operation) -> bool:
    if op.name == "stablehlo.convert":
        return spec_of(op.results[0]).dtype in INTEGERS
    if op.name == "stablehlo.compare":
        # Tests for NaN and for the sign, as in each Relu's gradient, are left to the backend.
        x, y = ir.operands(op)
        return x is not y and filling(x) != 0 and filling(y) != 0
    return op.name in _STEPS


def _float_sources(user: Operation) -> Iterator[Operation]:
    """The ops whose rounding reaches an operand."""
    for value in ir.operands(user):
        op = ir.producer(value)
        if op is not None and op.name in _FOLLOWED and spec_of(value).dtype in FLOATS:
            yield op


def _rounds(op: Operation) -> bool:
    if op.name == "stablehlo.convert":
        return spec_of(op.results[0]).dtype in HALVES or spec_of(ir.operands(op)[0]).dtype == "f64"
    return op.name in _ARITHMETIC


def _hide_divisor(division: Operation) -> None:
    with Emitter.at(division):
        (divisor,) = barrier(Val(ir.operands(division)[1]))
    ir.set_operand(division, 1, divisor.value)


def _hide_result(op: Operation) -> None:
    """By a select, since XLA drops barriers before it fuses products into sums."""
    x, uses = Val(op.results[0]), ir.uses(op.results[0])
    with Emitter.after(op):
        nan = full(math.nan, x)
        hidden = stablehlo.select(compared("EQ", x, x), x, nan)
        if x.dtype in HALVES:  # IREE computes the select itself in f32
            (hidden,) = barrier(hidden)
    ir.set_uses(uses, hidden.value)
