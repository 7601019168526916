"""Keeps integer divisors from 0 in a program with open sizes.

Refinement folds what follows from the sizes, and a division by 0 there ends its process. That
happens on valid input, such as a `Roll` along an empty axis, where the quotient is never used.
"""

from __future__ import annotations

from xdsl.dialects.func import FuncOp

from tflower.dialect import ir
from tflower.dialect.types import INTEGERS
from tflower.rewrite import stablehlo
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.guards import filling
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import compared


def guard_divisors(function: FuncOp) -> None:
    for op in ir.walk(function):
        if op.name not in ("stablehlo.divide", "stablehlo.remainder"):
            continue
        divisor = Val(ir.operands(op)[1])
        if divisor.dtype in INTEGERS and not filling(divisor.value):
            with Emitter.at(op):  # with no constant, which would need the divisor's sizes
                is_zero = compared("EQ", divisor, stablehlo.subtract(divisor, divisor))
                one_if_zero = stablehlo.convert(is_zero, result_spec=divisor.spec)
                ir.set_operand(op, 1, stablehlo.add(divisor, one_if_zero).value)
