"""Puts the body of a function or a region in the place of the op that runs it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.executor import is_control
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import TFOp, attr_value
from tflower.flow.casts import cast_before


def splice(block: Block, before: Operation, arguments: Sequence[SSAValue] = ()) -> list[SSAValue]:
    """Move a block's ops, less its terminator, in front of an op. Returns what it yields."""
    assert before.parent is not None
    _bind(block, before, arguments)
    *ops, terminator = ir.ops_in(block)
    for op in ops:
        ir.move(op, before.parent, before)
    yielded = list(ir.operands(terminator))
    ir.erase(terminator)
    return yielded


def _bind(block: Block, before: Operation, arguments: Sequence[SSAValue]) -> None:
    for parameter, argument in zip(block.args, arguments, strict=True):
        ir.replace_uses(parameter, cast_before(before, argument, parameter.type))


def replace_with_block(op: Operation, block: Block, arguments: Sequence[SSAValue] = ()) -> None:
    """Erase an op, and run a block in its place. The block is left empty."""
    _forward_results(op, splice(block, op, arguments), op)


def inline_graph(graph: Operation) -> None:
    """For a graph of islands. Text order is an order that all edges allow, so tokens can go."""
    for island in ir.children(graph)[:-1]:
        if ir.unwrap(island, graph):
            ir.erase(island)
        else:
            _forward_results(island, splice(island.regions[0].block, graph), graph)
    replace_with_block(graph, graph.regions[0].block)


def _forward_results(op: Operation, values: Sequence[SSAValue], casts_at: Operation) -> None:
    """Erase an op, and use `values` for it. Control tokens, which come last, are dropped."""
    for result, value in zip(op.results, values, strict=False):
        if result.first_use is not None and not is_control(result):
            ir.replace_uses(result, cast_before(casts_at, value, result.type))
    ir.erase(op)


def hand_down_device(owner: Operation, ops: Iterable[Operation]) -> None:
    """Give the owner's device to the ops that have none, except inside a launch."""
    if not attr_value(owner, "device"):
        return
    device, pending = owner.get_attr_or_prop("device"), list(ops)
    assert device is not None
    while pending:
        op = pending.pop()
        if isinstance(op, TFOp) or op.name in ("func.call", "tf_device.cluster"):
            if attr_value(op, "device"):
                continue
            if op.name != "tf.Yield":
                op.attributes["device"] = device
        if op.name != "tf_device.launch":
            pending += ir.children(op)


def inline_body(call: Operation, callee: FuncOp) -> None:
    """Move a body to a call's place. One of several blocks needs a call directly in a function."""
    body = callee.regions[0]
    blocks, arguments = ir.blocks_in(body), list(ir.operands(call))
    if len(blocks) == 1:
        return replace_with_block(call, blocks[0], arguments)
    from xdsl.dialects.cf import BranchOp

    head, region = call.parent, call.parent_region()
    assert head is not None and region is not None
    _bind(blocks[0], call, arguments)
    rest = head.split_before(call, arg_types=callee.function_type.outputs.data)
    for block in blocks:
        if isinstance(last := terminator_of(block), ReturnOp):
            block.add_op(BranchOp(rest, *ir.operands(last)))
            ir.erase(last)
    for op in ir.ops_in(blocks[0]):
        ir.move(op, head)
    region.insert_block_before([body.detach_block(block) for block in blocks[1:]], rest)
    _forward_results(call, rest.args, call)
