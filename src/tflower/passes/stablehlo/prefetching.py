"""Makes a loop read its tables one iteration ahead, so that XLA can update them in place.

If a row of one table goes into the update of another, XLA may read it after the first table has
been written, and so copies that whole table in each iteration. A row that is read from the updated
table at the end of the iteration before leaves nothing to copy. The read after the last iteration
is harmless, since StableHLO clamps its index.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import Kind
from tflower.dialect.functions import terminator_of
from tflower.dialect.types import INTEGERS, spec_of
from tflower.flow.threading import add_carried
from tflower.flow.view import Body, Flow
from tflower.rewrite.tensors import rank_of
from tflower.rewrite.values import Val

READS = ("stablehlo.gather", "stablehlo.dynamic_slice")
WRITES = ("stablehlo.scatter", "stablehlo.dynamic_update_slice")
_MAX_INDEX_OPS = 16


def prefetch_rows(loop: Operation) -> None:
    body = loop.regions[1].block
    end = terminator_of(body)
    recipes = [
        recipe
        for table in body.args
        if any(user.name in WRITES and index == 0 for user, index in ir.uses(table))
        for user, index in reversed(ir.uses(table))
        if user.name in READS and index == 0 and user.parent is body and _reads_one_block(user)
        if (recipe := _recipe(user, body)) is not None
    ]
    if len(recipes) < 2:
        return
    first = [_replayed(recipe, body, ir.operands(loop), loop) for recipe in recipes]
    following = [_replayed(recipe, body, ir.operands(end), end) for recipe in recipes]
    flow = Flow(loop, Kind.LOOP, tuple(Body(region, None) for region in loop.regions))
    carried, _ = add_carried(flow, first, following)
    for recipe, row in zip(recipes, carried, strict=True):
        ir.replace_uses(recipe[-1].results[0], row)


def _reads_one_block(read: Operation) -> bool:
    """XLA repeats such a read in each of its users. A gather of many rows it computes once."""
    if read.name != "stablehlo.gather":
        return True
    table, indices = map(Val, ir.operands(read))
    return indices.spec.size is not None and indices.spec.size <= rank_of(table)


def _recipe(read: Operation, body: Block) -> list[Operation] | None:
    """The ops that compute a read's index, in order, and then the read. None if they are costly."""
    ops: dict[Operation, None] = {}

    def add(op: Operation, depth: int) -> bool:
        for value in ir.operands(op):
            source = ir.producer(value)
            if source is not None and source.parent is body and source not in ops:
                is_cheap = not source.regions and spec_of(value).dtype in INTEGERS
                if not is_cheap or depth > _MAX_INDEX_OPS or not add(source, depth + 1):
                    return False
        ops[op] = None
        return len(ops) <= _MAX_INDEX_OPS

    return list(ops) if add(read, 0) else None


def _replayed(
    recipe: list[Operation], body: Block, carried: Sequence[SSAValue], before: Operation
) -> SSAValue:
    """What a recipe reads in an iteration that starts with `carried`."""
    mapping: dict[SSAValue, SSAValue] = dict(zip(body.args, carried, strict=True))
    copies = [ir.clone(op, mapping, before.parent, before) for op in recipe]
    return copies[-1].results[0]
