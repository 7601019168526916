"""Gives each list or optional that starts out empty an op of its own."""

from __future__ import annotations

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.functions import functions

_BLANKS = ("tf.EmptyTensorList", "tf.TensorListReserve", "tf.OptionalNone")
_STARTERS = ("PushBack", "SetItem", "IntoExistingList", "Resize", "OptionalGetValue")


def unshare_blanks(module: Operation) -> None:
    """One empty list often starts many, which need not have one shape or capacity."""
    for op in (op for function in functions(module) for op in ir.walk(function)):
        if op.name in _BLANKS:
            for user, index in ir.uses(op.results[0])[:-1]:
                passes_on = user.name in FORMS or user.next_op is None
                if passes_on or user.name.endswith(_STARTERS):
                    ir.set_operand(user, index, ir.clone(op, {}, op.parent, op).results[0])
