"""Makes the update of a large table wait for the reads of its old rows, so that it is in place.

XLA orders ops only by their operands. If an update does not depend on an earlier read, either may
run first, and so XLA copies the whole table. Here the update gets its indices, or its loop counter,
through a select whose condition is always true, but is computed from the rows that were read.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.functions import terminator_of
from tflower.dialect.scalars import codec
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import FLOATS, INTEGERS, Spec, spec_of
from tflower.passes.stablehlo.prefetching import READS, WRITES
from tflower.rewrite import stablehlo
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.tensors import static_shape
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import barrier, compared, full

_MIN_TABLE_SIZE = 1 << 16
_MIN_RATIO = 4
"""Of the table's size to a read's. Below it, the copy costs no more than the wait."""

UPDATES = frozenset({*WRITES, "stablehlo.while"})


def order_after_reads(update: Operation) -> None:
    operands = ir.operands(update)
    written = _written_operands(update)
    reads = [read for table in written for read in _small_reads(operands[table], update)]
    if not reads or (index := _index_operand(update, written)) is None:
        return
    earlier = set(breadth_first([update], _producers))
    for read in reads:
        if read not in earlier:
            _wait_for(_stored(read), update, index)


def _written_operands(update: Operation) -> list[int]:
    if update.name in WRITES:
        return [0]
    body = update.regions[1].block
    yielded = ir.operands(terminator_of(body))
    return [position for position, old in enumerate(body.args) if yielded[position] is not old]


def _small_reads(table: SSAValue, update: Operation) -> list[Operation]:
    """Nothing if the table has any other use, for which it may have to be copied anyway."""
    spec = spec_of(table)
    if spec.size is None or spec.size < _MIN_TABLE_SIZE or spec.dtype not in FLOATS | INTEGERS:
        return []
    reads = [user for user in ir.users(table) if user is not update]
    for read in reads:
        is_read = read.name in READS and ir.operands(read)[0] is table
        size = spec_of(read.results[0]).size if is_read else None
        if not size or size * _MIN_RATIO > spec.size:
            return []
    return reads if reads and set(reads) <= set(_ops_before(update)) else []


def _ops_before(op: Operation) -> Iterator[Operation]:
    while op.prev_op is not None:
        op = op.prev_op
        yield op


def _producers(op: Operation) -> list[Operation]:
    return [source for source in map(ir.producer, ir.operands_within(op)) if source is not None]


def _index_operand(update: Operation, written: list[int]) -> int | None:
    """The position of an update's indices, or of a counter or a mask that a loop carries."""
    if update.name == "stablehlo.scatter":
        return len(update.results)  # they follow its tables
    if update.name == "stablehlo.dynamic_update_slice":
        return 2
    for position in written:
        spec = spec_of(ir.operands(update)[position])
        if spec.dtype == "i1" or (spec.dtype in INTEGERS and spec.shape == ()):
            return position
    return None


def _stored(read: Operation) -> Val:
    """The bits of a read's result, from which all its users now take it.

    XLA would repeat the read in each user, but it does not repeat a division.
    """
    rows, uses = Val(read.results[0]), ir.uses(read.results[0])
    unsigned = Spec(f"ui{8 * codec(rows.dtype).size}", rows.shape)
    with Emitter.after(read):
        bits = stablehlo.bitcast_convert(rows, result_spec=unsigned)
        bits = stablehlo.divide(bits, *barrier(full(1, bits)))
        ir.set_uses(uses, stablehlo.bitcast_convert(bits, result_spec=rows.spec).value)
    return bits


def _wait_for(bits: Val, update: Operation, position: int) -> None:
    index = Val(ir.operands(update)[position])
    with Emitter.at(update):
        starts, ones = [0] * len(static_shape(bits)), [1] * len(static_shape(bits))
        corner = stablehlo.slice(bits, start_indices=starts, limit_indices=ones, strides=ones)
        first = stablehlo.reshape(corner, result_spec=Spec(bits.dtype, ()))
        (zero,) = barrier(full(0, first))
        same = stablehlo.select(compared("GE", first, zero), index, stablehlo.not_(index))
    ir.set_operand(update, position, same.value)
