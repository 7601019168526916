"""Which variable an op names."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Operation

from tflower.dialect.locations import node_name
from tflower.dialect.ops import attr_value

VARIABLE_OPS = frozenset({"tf.VarHandleOp", "tf.VariableV2", "tf.Variable"})
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
"""The `shared_name` that eager TensorFlow gives a variable that shares with no other."""


def variable_name(op: Operation) -> tuple[str, str] | None:
    """The container and name of a variable that others can name too.

    As in TensorFlow, the node's name stands in for an empty `shared_name`.
    """
    if op.name not in VARIABLE_OPS:
        return None
    name = attr_value(op, "shared_name") or node_name(op.location)
    return (attr_value(op, "container"), name) if name and name != ANONYMOUS else None


def outside_names(ops: Iterable[Operation]) -> dict[Operation, str]:
    """What a program's user calls each named variable: with its container only if need be."""
    named = {op: found for op in ops if (found := variable_name(op))}
    containers: dict[str, set[str]] = {}
    for container, name in named.values():
        containers.setdefault(name, set()).add(container)
    return {
        op: f"{container}/{name}" if container and len(containers[name]) > 1 else name
        for op, (container, name) in named.items()
    }
