"""Turns regions into functions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects.builtin import LocationAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.functions import make_function, make_return, terminator_of
from tflower.dialect.ops import CONSTANT_OPS


def outer_values(block: Block) -> list[SSAValue]:
    """What a block takes from the code around it, in order of first use."""
    ops = ir.walk(block)
    own = {*block.args, *ir.defined_by(ops)}
    return list(dict.fromkeys(v for op in ops for v in ir.operands(op) if v not in own))


def substitute(ops: Iterable[Operation], mapping: Mapping[SSAValue, SSAValue]) -> None:
    for op in ops:
        for index, value in enumerate(ir.operands(op)):
            if value in mapping:
                ir.set_operand(op, index, mapping[value])


def capture(blocks: Sequence[Block]) -> list[SSAValue]:
    """Copy outer constants into the blocks. Returns the other outer values that any one uses."""
    captured: dict[SSAValue, None] = {}
    for block in blocks:
        copies: dict[SSAValue, SSAValue] = {}
        first = block.first_op
        for value in outer_values(block):
            if ir.producer_name(value) in CONSTANT_OPS:
                ir.clone(ir.defining_op(value), copies, block, first)
            else:
                captured[value] = None
        substitute(ir.walk(block), copies)
    return list(captured)


def outline(
    block: Block, name: str, captured: Sequence[SSAValue], location: LocationAttr
) -> FuncOp:
    """Make a region's block a function, in no module yet, with `captured` as more arguments."""
    assert block.parent is not None
    block.parent.detach_block(block)
    count = len(block.args)
    added = ir.set_args(block, [*block.args, *(value.type for value in captured)])[count:]
    substitute(ir.walk(block), dict(zip(captured, added, strict=True)))
    terminator = terminator_of(block)
    make_return(block, ir.operands(terminator), terminator.location)
    ir.erase(terminator)
    return make_function(name, block, location)
