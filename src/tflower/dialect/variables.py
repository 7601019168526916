"""Which variable an op names."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Block, Operation

from tflower.dialect import ir
from tflower.dialect.errors import op_error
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


def is_nameless(op: Operation) -> bool:
    """Whether only the op itself stands for its variable, so that a copy would make another."""
    return op.name in VARIABLE_OPS and not (attr_value(op, "shared_name") or node_name(op.location))


def refuse_to_split_variables(code: Operation | Block) -> None:
    """Call before code is copied that is to stay in use too."""
    for op in filter(is_nameless, ir.walk(code)):
        cause = "has no name, so a copy of the code around it would make a second variable"
        raise op_error(op, f"{cause}; set shared_name, or run -tf-name-variables first")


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
