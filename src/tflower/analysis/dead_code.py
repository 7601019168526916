"""Which ops, and which values that a loop carries, have no bearing on anything."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.dialect.traversal import breadth_first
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


def live_in_loop(loop: Flow) -> set[int]:
    """The positions of the carried values that are not dead."""
    condition, step = loop.bodies
    blocks = (condition.block, step.block)

    def sources(values: Iterable[SSAValue]) -> list[Operation | int]:
        """The op that makes each value of the loop, or the position at which it is carried."""
        return [ir.producer(v) or ir.position(v) for v in values if ir.block_of(v) in blocks]

    def needs(node: Operation | int) -> list[Operation | int]:
        return sources([step.yielded[node]] if isinstance(node, int) else ir.operands_within(node))

    roots = sources([condition.yielded[0]])
    roots += [result.index for result in loop.op.results if result.first_use is not None]
    roots += [op for block in blocks for op in ir.ops_in(block)[:-1] if not is_removable(op)]
    return {node for node in breadth_first(roots, needs) if isinstance(node, int)}
