"""Moves the work of a loop's condition in front of the loop and to the end of its body."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.types import Spec
from tflower.flow.accesses import ASSIGN
from tflower.flow.casts import cast_before
from tflower.flow.inlining import splice
from tflower.flow.threading import thread_args, thread_inputs, thread_results, thread_yields
from tflower.flow.view import Body, Flow, region_flow


def rotate_writing_loops(root: Operation) -> None:
    """A condition can give only its verdict, so what it assigns has no way out of it."""
    for op in reversed(ir.walk(root)):
        if op.name == "tf.WhileRegion":
            loop = region_flow(op)
            if any(inner.name == ASSIGN for inner in ir.walk(loop.bodies[0].block)):
                _rotate(loop)


def _rotate(loop: Flow) -> None:
    condition, step = loop.bodies
    slot, flag = len(loop.inputs), Spec("i1").type
    first = _verdict(condition, loop.inputs, loop.op)
    following = _verdict(condition, tuple(step.yielded), step.terminator)
    thread_inputs(loop, {slot: [cast_before(loop.op, first, flag)]})
    thread_yields(step, {slot: [cast_before(step.terminator, following, flag)]})
    thread_args(step, {slot: [flag]})
    thread_results(loop, {slot: [flag]})
    condition.terminator.operands = thread_args(condition, {slot: [flag]})[slot]
    for op in reversed(ir.ops_in(condition.block)[:-1]):
        ir.erase(op)


def _verdict(condition: Body, state: Sequence[SSAValue], before: Operation) -> SSAValue:
    return splice(ir.clone_block(condition.block, {}), before, state)[0]
