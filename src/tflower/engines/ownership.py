"""Finds the tables that a loop may update in place, once it has a copy of its own.

Such a table is carried by the loop, or is the value of a variable. Within the loop it is only
gathered from and scattered into, and no version of it is used after the next one is made.
"""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.traits import ASSIGN, READ, READS_NO_ELEMENTS
from tflower.dialect.types import HANDLES, spec_of
from tflower.flow.view import Body, Flow

_COPYING_READS = READS_NO_ELEMENTS | {"tf.GatherV2", "tf.GatherNd"}
"""Their kernels never give a view of the first operand."""
_WRITES = frozenset(
    {
        "tf.TensorScatterUpdate",
        "tf.TensorScatterAdd",
        "tf.TensorScatterSub",
        "tf.TensorScatterMin",
        "tf.TensorScatterMax",
        "tf.XlaDynamicUpdateSlice",
    }
)
"""Their kernels overwrite a first operand that is a `Scratch`."""


class OwnedTables(NamedTuple):
    """The ops that write each table."""

    carried: dict[int, list[Operation]]
    variables: dict[SSAValue, list[Operation]]
    handles: list[SSAValue]
    """All that the loop uses. `variables` holds only if they are different variables."""


def owned_tables(loop: Flow) -> OwnedTables:
    if not loop.has_regions or not all(body.is_one_block for body in loop.bodies):
        return OwnedTables({}, {}, [])
    condition, body = loop.bodies
    carried = {}
    for position, table in enumerate(body.args):
        is_written = any(user.name in _WRITES for user in ir.users(table))
        if not is_written or spec_of(table).ref or spec_of(table).dtype in HANDLES:
            continue
        if _is_only_passed_on(condition, position) and (writes := _writes(body, table, position)):
            carried[position] = writes
    handles = _accessed_handles(condition, body)
    variables = {handle: writes for handle in handles if (writes := _writes(body, handle, None))}
    return OwnedTables(carried, variables, handles)


def _is_only_passed_on(condition: Body, position: int) -> bool:
    is_unused = all(user is condition.terminator for user in ir.users(condition.args[position]))
    return is_unused and not condition.changes_carried_values


def _accessed_handles(condition: Body, body: Body) -> list[SSAValue]:
    """None at all if the loop may reach a variable by anything but its body's reads and assigns."""
    handles: dict[SSAValue, None] = {}
    for op in (*ir.ops_in(condition.block), *ir.ops_in(body.block)):
        specs = map(spec_of, (*ir.operands(op), *op.results))
        if op.name in (READ, ASSIGN) and op.parent is body.block:
            handles[ir.operands(op)[0]] = None
        elif op.regions or op.name in FORMS or any(x.ref or x.dtype in HANDLES for x in specs):
            return []
    return [] if any(ir.block_of(x) is body.block for x in handles) else list(handles)


def _writes(body: Body, source: SSAValue, position: int | None) -> list[Operation]:
    """Those of the table that is carried at a position, or else of the variable `source`.

    There are none if something may hold on to the table.
    """
    current: set[SSAValue] = set() if position is None else {source}
    stale: set[SSAValue] = set()
    writes = []
    for op in ir.ops_in(body.block):
        operands = ir.operands_within(op)
        if not stale.isdisjoint(operands):
            return []
        places = [index for index, value in enumerate(operands) if value in current]
        if position is not None and op is body.terminator:
            is_allowed = places == [position]
        elif position is None and _is_access(op, ASSIGN, source):
            is_allowed = places == [1]
        elif places == [0] and op.name in _WRITES:
            is_allowed = position is not None or _is_assigned_at_once(op, source)
            stale |= current
            current = {op.results[0]}
            writes.append(op)
        else:
            is_allowed = not places or (places == [0] and op.name in _COPYING_READS)
        if not is_allowed:
            return []
        if _is_access(op, READ, source):
            current.add(op.results[0])
    return writes


def _is_access(op: Operation, name: str, handle: SSAValue) -> bool:
    return op.name == name and ir.operands(op)[0] is handle


def _is_assigned_at_once(write: Operation, handle: SSAValue) -> bool:
    return write.next_op is not None and _is_access(write.next_op, ASSIGN, handle)
