"""Keeps a backend from working out how often a loop runs, where its counter may wrap.

XLA takes an unsigned step down as a huge step up that does not wrap, and aborts on one of 64
bits. IREE takes it that a signed counter never wraps.
"""

from __future__ import annotations

from xdsl.ir import BlockArgument, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.scalars import codec
from tflower.dialect.types import INTEGERS, UNSIGNED, spec_of
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.guards import filling
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import barrier


def hide_wrapping_counters(loop: Operation) -> None:
    """Hides each such scalar that comes from outside, as it may be a start, step or limit."""
    inside = {op: None for region in loop.regions for op in ir.ops_in(region.block)}
    for op in (loop, *inside):
        for index, value in enumerate(tuple(ir.operands(op))):
            spec, producer = spec_of(value), ir.producer(value)
            if spec.shape != () or producer is None or not _may_wrap(op, value):
                continue
            if producer not in inside or not ir.operands(producer):
                with Emitter.at(op):
                    ir.set_operand(op, index, barrier(Val(value))[0].value)


def _may_wrap(user: Operation, value: SSAValue) -> bool:
    """A wide signed counter wraps only if its step or its limit is huge."""
    dtype = spec_of(value).dtype
    if dtype not in INTEGERS:
        return False
    if dtype in UNSIGNED or (bits := codec(dtype).bits) < 32:
        return True
    number = filling(value)
    is_huge = isinstance(number, int) and abs(number) >= 2 ** (bits - 2)
    return is_huge and any(isinstance(x, BlockArgument) for x in ir.operands(user))
