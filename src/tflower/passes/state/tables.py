"""Replaces each lookup table that is filled with constants by a binary search in its keys."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.effects import is_deterministic
from tflower.dialect.errors import Diagnostic, TflowerError, op_error, raise_if_any
from tflower.dialect.functions import functions
from tflower.dialect.ops import (
    attr_values,
    constant_of,
    group_operands,
    insert_op,
    replace_value,
)
from tflower.dialect.symbols import referenced_symbols
from tflower.dialect.traits import (
    EDITS_TABLE,
    FILLS_TABLE,
    READS_TABLE,
    TABLES,
    forwards,
    is_variable,
)
from tflower.dialect.types import Spec
from tflower.dialect.variables import is_table_of_integers, table_identity
from tflower.kernels.lookups import Table, table_of
from tflower.kernels.table import KERNELS, KernelError, run_kernel
from tflower.kernels.tensors import numpy_dtype, to_array, to_constant
from tflower.passes.infra.base import Pass
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.values import Val

_KEEP_IN_VARIABLES = "keep what changes in variables, and look it up with tf.GatherV2"


class FreezeTables(Pass):
    """Turn each lookup table with integer keys that is filled with constants into constants."""

    name = "tf-freeze-tables"

    def run(self, module: ModuleOp) -> None:
        faults: list[Diagnostic] = []
        for function in functions(module):
            for ops in _ops_by_table(function, Aliases(module)):
                try:
                    _freeze(ops, function)
                except TflowerError as error:
                    faults += error.diagnostics
        raise_if_any(faults)


def _ops_by_table(function: FuncOp, aliases: Aliases) -> list[list[Operation]]:
    """The ops that give each table with integer keys, and those that use it, in their order."""
    found: dict[Hashable, list[Operation]] = defaultdict(list)
    for op in ir.walk(function):
        makers = [op]
        if not _only_hands_on(op):
            origins = map(aliases.origin, filter(is_variable, ir.operands(op)))
            makers += filter(None, (ir.producer(x) for x in origins if isinstance(x, SSAValue)))
        for maker in makers:
            if is_table_of_integers(maker):
                found[table_identity(maker)].append(op)
    return list(found.values())


def _only_hands_on(op: Operation) -> bool:
    return forwards(op) or op.name == "tf.Yield" or (op.name in FORMS and bool(op.regions))


def _freeze(ops: Sequence[Operation], function: FuncOp) -> None:
    (handle,) = _run(ops[0], [_constant(x, ops[0]) for x in ir.operands(ops[0])])
    table, is_filled = table_of(handle), False
    readers: list[Operation] = []
    for op in ops:
        if op.name in READS_TABLE:
            if not is_filled:
                remedy = "import the op that fills it too, as a SavedModel or with --targets"
                raise op_error(op, f"reads a table that nothing has filled; {remedy}")
            readers.append(op)
        elif op.name in FILLS_TABLE | EDITS_TABLE:
            if (table.is_mutable or not is_filled) and (readers or op.parent_op() is not function):
                cause = "changes a table after a lookup, or in a loop or a branch"
                raise op_error(op, f"{cause}; {_KEEP_IN_VARIABLES}")
            _run(op, [handle, *(_constant(x, op) for x in ir.operands(op)[1:])])
            is_filled = True
        elif op.name not in TABLES:
            remedy = "run -inline=all first" if referenced_symbols(op) else _KEEP_IN_VARIABLES
            raise op_error(op, f"takes a table, but neither fills it nor looks it up; {remedy}")
    for op in reversed(ops):
        if op.name in READS_TABLE:
            with Emitter.at(op):
                answer = _answer(table, *map(Val, ir.operands(op)[1:]))
            replace_value(op.results[0], answer.value, op)
        elif op.name in TABLES and not ir.is_unused(op):
            # Control flow may still hand it on. Lifting removes a variable that nothing accesses.
            unused = insert_op(op, "MlirLocalVarOp", [], [Spec("resource", ()).type])
            ir.replace_uses(op.results[0], unused.results[0])
        ir.erase(op)


def _run(op: Operation, operands: Sequence[Any]) -> list[Any]:
    try:
        return run_kernel(
            op.name.removeprefix("tf."), group_operands(op, operands), attr_values(op)
        )
    except KernelError as error:
        raise op_error(op, f"fails: {error}") from None


def _constant(value: SSAValue, user: Operation) -> Any:
    """Folding would stop at a large result, such as the range of a vocabulary's numbers."""
    if (dense := constant_of(value)) is not None:
        return to_array(dense)
    op = ir.producer(value)
    if op is None or not is_deterministic(op) or not KERNELS.find(op.name.removeprefix("tf.")):
        cause = "gives a table contents that are known only at run time"
        raise op_error(user, f"{cause}; {_KEEP_IN_VARIABLES}")
    return _run(op, [_constant(x, user) for x in ir.operands(op)])[ir.position(value)]


def _answer(table: Table, keys: Val | None = None, default: Val | None = None) -> Val:
    """What a lookup gives; without operands, the size."""
    count = len(table.entries)
    if keys is None or default is None:
        return constant(count, "i64")
    if not table.is_mutable and default.rank != 0:  # TensorFlow looks no further than the first
        default = tf.GatherV2(tf.Pad(tf.Reshape(default, [-1]), [[0, 1]]), 0, 0)
    if not count:
        rest = constant(table.value_shape, "i32")
        return tf.BroadcastTo(default, tf.ConcatV2([tf.Shape(keys), rest], 0))
    order = sorted(table.entries)
    known = constant(to_constant(np.array(order, numpy_dtype(table.key_dtype))))
    values = constant(to_constant(table.values_at([table.entries[k] for k in order], (count,))))
    row = tf.Reshape(keys, tf.Pack([constant(1, "i32"), tf.Size(keys)]))
    places = tf.Reshape(tf.LowerBound(tf.ExpandDims(known, 0), row), tf.Shape(keys))
    places = tf.Minimum(places, count - 1)
    is_found = tf.Equal(tf.GatherV2(known, places, 0), keys)
    for _ in table.value_shape:
        is_found = tf.ExpandDims(is_found, -1)
    return tf.SelectV2(is_found, tf.GatherV2(values, places, 0), default)
