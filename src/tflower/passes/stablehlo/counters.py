"""Keeps XLA from working out how often a loop with an unsigned counter runs.

It takes a step down as a huge step up that does not wrap, and aborts on one of 64 bits.
"""

from __future__ import annotations

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.types import UNSIGNED, spec_of
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import hlo


def hide_unsigned_counters(loop: Operation) -> None:
    """The condition compares them as signed, with the top bit flipped to keep their order."""
    for op in ir.ops_in(loop.regions[0].block):
        spec = spec_of(ir.operands(op)[0]) if op.name == "stablehlo.compare" else None
        if spec is None or spec.dtype not in UNSIGNED or spec.shape != ():
            continue
        signed = spec.dtype.removeprefix("u")
        with Emitter.at(op):
            top_bit = constant(-(1 << int(signed[1:]) - 1), signed)
            for index, value in enumerate(tuple(ir.operands(op))):
                bits = hlo("bitcast_convert", [Val(value)], (), signed)
                ir.set_operand(op, index, hlo("xor", [bits, top_bit], ()).value)
