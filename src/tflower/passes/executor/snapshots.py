"""Finds where a TF1 graph means one thing as MLIR and another in a session."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, diagnose
from tflower.dialect.executor import IslandOp
from tflower.dialect.traits import READS_NO_ELEMENTS
from tflower.dialect.types import spec_of

_STALE = (
    "takes an Identity of a ref variable that was updated since, so it gets the old value, "
    "where a TensorFlow session gives the new one; `tflower import` of the GraphDef keeps that"
)


def stale_reads(graph: Operation) -> Iterator[Diagnostic]:
    """A session's `Identity` shares the variable's memory. Sets of updates are bits of an int."""
    follows: dict[Operation | None, int] = {}
    updates: dict[SSAValue, int] = defaultdict(int)
    variables: dict[SSAValue, SSAValue] = {}
    snapshots: dict[SSAValue, tuple[SSAValue, int]] = {}
    count = 0
    for node in ir.children(graph):
        op = node.wrapped if isinstance(node, IslandOp) else None
        done = 0
        for user in (node, *ir.walk(node)):
            for value in ir.operands(user):
                done |= follows.get(ir.producer(value), 0)
        follows[node] = done
        if op is None or not (operands := ir.operands(op)):
            continue
        taken = [snapshots[value] for value in operands if value in snapshots]
        missed = any(done & updates[variable] & ~seen for variable, seen in taken)
        if missed and op.name not in ("tf.Identity", *READS_NO_ELEMENTS):
            yield diagnose(op, _STALE, "warning")
        variable = variables.get(operands[0], operands[0])
        if op.name == "tf.Identity" and (taken or spec_of(variable).ref):
            snapshots[node.results[0]] = taken[0] if taken else (variable, done)
        elif spec_of(variable).ref and op.results and spec_of(op.results[0]).ref:
            variables[node.results[0]] = variable
            if op.name != "tf.RefIdentity":
                updates[variable] |= 1 << count
                follows[node] |= 1 << count
                count += 1
