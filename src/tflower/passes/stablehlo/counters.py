"""Keeps XLA from working out how often a loop with an unsigned counter runs.

It takes a step down as a huge step up that does not wrap, and aborts on one of 64 bits.
"""

from __future__ import annotations

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.types import UNSIGNED, spec_of
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import barrier


def hide_unsigned_counters(loop: Operation) -> None:
    """Hides each unsigned scalar that comes from outside, as it may be a start, step or limit."""
    inside = {op: None for region in loop.regions for op in ir.ops_in(region.block)}
    for op in (loop, *inside):
        for index, value in enumerate(tuple(ir.operands(op))):
            spec, producer = spec_of(value), ir.producer(value)
            if spec.dtype not in UNSIGNED or spec.shape != () or producer is None:
                continue
            if producer not in inside or not ir.operands(producer):
                with Emitter.at(op):
                    ir.set_operand(op, index, barrier(Val(value))[0].value)
