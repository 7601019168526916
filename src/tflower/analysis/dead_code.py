"""Which ops, and which values that a loop carries, have no bearing on anything."""

from __future__ import annotations

from collections.abc import Callable, Collection

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.flow.view import Flow


def is_dead(op: Operation) -> bool:
    return op.next_op is not None and ir.is_unused(op) and is_removable(op)


def erase_dead(
    root: Operation | Block,
    kept: Collection[SSAValue] = (),
    may_go: Callable[[Operation], bool] = is_removable,
) -> None:
    """Erase each op in `root` that `may_go`, and whose results are neither used nor `kept`."""
    needed = set(kept)
    for op in reversed(ir.ops_in(root) if isinstance(root, Block) else ir.children(root)):
        if ir.is_unused(op) and needed.isdisjoint(op.results) and may_go(op):
            ir.erase(op)
        elif op.regions:
            erase_dead(op, (), may_go)


def live_in_loop(loop: Flow) -> tuple[set[int], set[Operation]]:
    """The positions of the carried values, and the ops of both bodies, that are not dead."""
    condition, step = loop.bodies
    blocks = (condition.block, step.block)
    pending: list[SSAValue] = [condition.yielded[0]]
    pending += [step.args[r.index] for r in loop.op.results if r.first_use is not None]
    live_ops = {op for block in blocks for op in ir.ops_in(block)[:-1] if not is_removable(op)}
    pending += [value for op in live_ops for value in _values_used_by(op)]
    kept: set[int] = set()
    while pending:
        value = pending.pop()
        owner = value.owner
        if isinstance(owner, Block):
            index: int = value.index  # type: ignore[attr-defined]
            if owner in blocks and index not in kept:
                kept.add(index)
                pending.append(step.yielded[index])
        elif owner.parent in blocks and owner not in live_ops:
            live_ops.add(owner)
            pending += _values_used_by(owner)
    return kept, live_ops


def _values_used_by(op: Operation) -> list[SSAValue]:
    return [value for user in (op, *ir.walk(op)) for value in ir.operands(user)]
