"""Keeps the old value of an argument with `tf.aliasing_output` alive on every backend.

XLA takes the attribute as a permission, and copies the argument where it has to. IREE takes it as
an order: it stores the result there even while the old value is still needed, and fails at run
time if the result is the argument itself, as after a branch that skips the update.

So the function starts by copying these arguments, with a select whose condition is always true.
XLA sees that, drops the copy, and still updates in place. IREE does not, and makes the copy.
"""

from __future__ import annotations

from xdsl.dialects.func import FuncOp

from tflower.dialect import ir
from tflower.dialect.functions import arg_attrs
from tflower.dialect.types import spec_of
from tflower.dialect.variables import ALIASING_OUTPUT
from tflower.rewrite import stablehlo
from tflower.rewrite.emitter import Emitter, constant, current_emitter
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import barrier, compared, full


def copy_aliased_arguments(function: FuncOp) -> None:
    uses = {
        arg: ir.uses(arg)
        for arg, attrs in zip(function.args, arg_attrs(function), strict=True)
        if ALIASING_OUTPUT in attrs and arg.first_use is not None and spec_of(arg).size != 0
    }
    if not uses:
        return
    block = function.body.block
    with Emitter(block, function.location, block.first_op):
        always = _true_to_xla_only()
        # The barrier keeps IREE from fusing a copy into its users, which may run too late.
        zeros = {spec: full(0, Val(arg)) for spec, arg in {spec_of(x): x for x in uses}.items()}
        copies = barrier(*(_copy(Val(arg), always, zeros[spec_of(arg)]) for arg in uses))
    for old_uses, copy in zip(uses.values(), copies, strict=True):
        ir.set_uses(old_uses, copy.value)


def _true_to_xla_only() -> Val:
    """`x ** 0 > 0`. Only XLA simplifies the power of an `x` that it does not know."""
    zero, (unknown,) = constant(0.0), barrier(constant(1.0))
    return compared("GT", stablehlo.power(unknown, zero), zero)


def _copy(x: Val, always: Val, zeros: Val) -> Val:
    return current_emitter().add("stablehlo.select", [always, x, zeros], [x.spec])[0]
