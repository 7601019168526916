"""Removes a buffer into whose rows a loop only ever writes one and the same value.

TensorFlow's gradient of a loop saves the weights in each iteration, like any other value that the
backward loop needs. That is most of the memory of a recurrent layer. A flag for each row, which
says whether it has been written, is enough.
"""

from __future__ import annotations

from xdsl.ir import Block, Operation

from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import spec_of
from tflower.flow.threading import add_carried, keep_results
from tflower.flow.view import Flow, region_flow
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.tensors import rank_of, sized_shape
from tflower.rewrite.values import Val

_MIN_ROW_SIZE = 64


def drop_invariant_buffers(loop: Operation) -> None:
    flow = region_flow(loop)
    writes = {
        position: write
        for position in range(len(flow.inputs))
        if (write := _only_write(flow, position)) is not None
    }
    if not writes:
        return
    body = flow.bodies[1].block
    invariant, dropped = _invariant_ops(body), set()
    for position, write in writes.items():
        row = ir.operands(write)[1]
        if ir.block_of(row) is not body or ir.producer(row) in invariant:
            _hoist_row(write, invariant, loop)
            _replace_by_flags(flow, position, write)
            dropped.add(position)
    if dropped:
        keep_results(flow, set(range(len(flow.inputs))) - dropped)
        for position in dropped:
            ir.erase(writes[position])


def _only_write(loop: Flow, position: int) -> Operation | None:
    """If the loop just writes one row of a buffer, and afterwards only single rows are read."""
    condition, body = loop.bodies
    buffer, written = body.args[position], body.yielded[position]
    write = ir.producer(written)
    if write is None or write.name != "tf.XlaDynamicUpdateSlice":
        return None
    if ir.uses(buffer) != [(write, 0)] or ir.uses(written) != [(body.terminator, position)]:
        return None
    shape, row = spec_of(buffer).sized_dims, spec_of(ir.operands(write)[1])
    if not shape or row.sized_dims != (1, *shape[1:]) or ir.uses(condition.args[position]):
        return None
    if row.size is not None and row.size < _MIN_ROW_SIZE:
        return None
    for user, index in ir.uses(loop.op.results[position]):
        if user.name != "tf.Slice" or index != 0 or spec_of(user.results[0]) != row:
            return None
    return write


def _invariant_ops(body: Block) -> dict[Operation, None]:
    """Those that give the same in each iteration, in order."""
    found: dict[Operation, None] = {}
    for op in ir.ops_in(body)[:-1]:
        inner = [value for value in ir.operands(op) if ir.block_of(value) is body]
        if not op.regions and is_removable(op) and all(ir.producer(x) in found for x in inner):
            found[op] = None
    return found


def _hoist_row(write: Operation, invariant: dict[Operation, None], loop: Operation) -> None:
    def producers(op: Operation) -> list[Operation]:
        values = ir.operands(op)[1:2] if op is write else ir.operands(op)
        sources = (ir.producer(value) for value in values)
        return [source for source in sources if source and source.parent is write.parent]

    needed = set(breadth_first([write], producers))
    assert loop.parent is not None
    for op in invariant:
        if op in needed:
            ir.move(op, loop.parent, loop)


def _replace_by_flags(loop: Flow, position: int, write: Operation) -> None:
    """A read gets the row where its flag is set, and else what the buffer held at the start."""
    buffer, row, corner = map(Val, ir.operands(write))
    ones = [1] * rank_of(buffer)
    with Emitter.at(loop.op):
        unset = constant(False, "i1", [sized_shape(buffer)[0], *ones[1:]])
    (flags,), (final_flags,) = add_carried(loop, [unset.value], [unset.value])
    with Emitter.at(write):
        marked = tf.XlaDynamicUpdateSlice(Val(flags), constant(True, "i1", ones), corner)
    ir.set_operand(loop.bodies[1].terminator, flags.index, marked.value)
    for read in ir.users(loop.op.results[position]):
        start = Val(ir.operands(read)[1])
        with Emitter.at(read):
            is_set = tf.XlaDynamicSlice(Val(final_flags), start, constant(ones, start.dtype))
            initial = tf.Slice(
                Val(loop.inputs[position]), start, Val(ir.operands(read)[2]), result_spec=row.spec
            )
            chosen = tf.SelectV2(is_set, row, initial)
        ir.replace(read, [chosen.value])
