"""The table of valid operands.

An entry takes a `Draw`, and asks it for every operand of the op and for the attributes that
depend on them. It may be wrong now and then, since an instance that a kernel rejects is dropped.
It should often give the cases that rules look for, such as a slice that takes everything.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from tflower.dialect.families import Entry, OpTable

if TYPE_CHECKING:
    from tflower.check.rules.instances import Draw
    from tflower.rewrite.rules import Example

OPERANDS = OpTable("table of operands", "tflower.check.samples.operands")
operands = OPERANDS.register


@cache
def operand_entries() -> dict[str, Entry]:
    """These files are not named after the families, so all are loaded."""
    return OPERANDS.entries()


def alike_operands(d: Draw, broadcast: bool = True) -> None:
    """For an op with no entry: tensors of one shape, or of shapes that broadcast."""
    shape, args = None, d.definition.inputs[:: d.habit(1, 1, -1) if broadcast else 1]
    for arg in sorted(args, key=lambda arg: d.is_free(arg.name)):
        for _ in range(d.count(arg.name) if arg.variadic else 1):
            if shape is None and d.goal.value is not None:
                shape = d.put(arg.name, d.goal.value, constant=0.3).shape
            elif shape is None:
                shape = d.tensor(arg.name).shape
            else:
                d.tensor(arg.name, d.broadcastable(shape) if broadcast else shape)


def composite_operands(d: Draw, example: Example) -> None:
    """For a composite: the shapes, values and attributes of one of its examples."""
    for name in d.definition.attrs:
        if name in example:
            d.attr(name, example[name])
    for arg in d.definition.inputs:
        for given in example[arg.name] if arg.variadic else [example[arg.name]]:
            if isinstance(given, tuple):
                d.tensor(arg.name, given)
            else:
                d.put(arg.name, given)
