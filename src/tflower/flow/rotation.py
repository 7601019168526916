"""Moves the work of a loop's condition in front of the loop and to the end of its body."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.ops import find_ops
from tflower.dialect.traits import ASSIGN
from tflower.dialect.types import Spec
from tflower.dialect.variables import refuse_to_split_variables
from tflower.flow.casts import cast_before
from tflower.flow.inlining import splice
from tflower.flow.threading import (
    add_carried,
)
from tflower.flow.view import Body, Flow, region_flow


def rotate_loops(root: Operation) -> None:
    """Leave each condition only its verdict: what it assigns or changes has no other way out."""
    for op in reversed(find_ops(root, ["tf.WhileRegion"])):
        loop = region_flow(op)
        condition = loop.bodies[0]
        if find_ops(condition.block, [ASSIGN]) or condition.changes_carried_values:
            _rotate(loop)


def _rotate(loop: Flow) -> None:
    condition, step = loop.bodies
    refuse_to_split_variables(condition.block)
    first = _verdict(condition, loop.inputs, loop.op)
    following = _verdict(condition, tuple(step.yielded), step.terminator)
    condition.terminator.operands = condition.yielded[:1]
    add_carried(loop, [first], [following])
    condition.terminator.operands = condition.args[-1:]
    for op in reversed(ir.ops_in(condition.block)[:-1]):
        ir.erase(op)


def _verdict(condition: Body, state: Sequence[SSAValue], before: Operation) -> SSAValue:
    """Run the condition in front of the user of `state`, which then takes what it passes on."""
    verdict, *passed = splice(ir.clone_block(condition.block, {}), before, state)
    for index, value in enumerate(passed):
        ir.set_operand(before, index, cast_before(before, value, condition.args[index].type))
    return cast_before(before, verdict, Spec("i1").type)
