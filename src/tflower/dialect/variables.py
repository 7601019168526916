"""Which variable an op names. As in TensorFlow's kernels, or else the program is refused."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, diagnose, op_error, raise_if_any
from tflower.dialect.functions import arg_attrs, marked, result_attrs
from tflower.dialect.locations import node_name
from tflower.dialect.ops import attr_value, attr_values, find_ops
from tflower.dialect.traits import TABLES
from tflower.dialect.types import INTEGERS

HANDLE_OP = "tf.VarHandleOp"
REF_VARIABLE_OPS = frozenset({"tf.VariableV2", "tf.Variable"})
VARIABLE_OPS = REF_VARIABLE_OPS | {HANDLE_OP}
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
"""The `shared_name` that eager TensorFlow gives a variable that shares with no other."""
DEFAULT_CONTAINER = "localhost"
"""What an empty `container` stands for."""
RESOURCE_NAME = "tf.resource_name"
"""On a function's argument or result: the variable that it stands for."""
ALIASING_OUTPUT = "tf.aliasing_output"
"""On an argument: the position of the result that is its final value."""

_DEVICE_FIELD = re.compile(r"/(?:device:)?(\w+)(?::([^/]*))?")
_HOST_FIELDS = {"job": "localhost", "replica": "0", "task": "0"}


def variable_results(function: FuncOp) -> set[int]:
    """The positions of the results of a lowered function that are final values of variables."""
    aliased = marked(arg_attrs(function), ALIASING_OUTPUT).values()
    return {*aliased, *marked(result_attrs(function), RESOURCE_NAME)}


def _container(op: Operation) -> str:
    written: str = attr_value(op, "container")
    return "" if written == DEFAULT_CONTAINER else written


def variable_name(op: Operation) -> tuple[str, str] | None:
    """The container and name of a variable that others can name too.

    The node's name stands in for an empty `shared_name`.
    """
    if op.name not in VARIABLE_OPS:
        return None
    name = attr_value(op, "shared_name") or node_name(op.location)
    return (_container(op), name) if name and name != ANONYMOUS else None


def table_identity(op: Operation) -> Hashable:
    """It is equal for the ops that give one lookup table."""
    name = attr_value(op, "shared_name")
    if not name and attr_value(op, "use_node_name_sharing"):
        name = node_name(op.location)
    return (_container(op), name) if name else op


def is_table_of_integers(op: Operation) -> bool:
    """Whether an op gives a lookup table with integer keys."""
    return op.name in TABLES and attr_values(op)["key_dtype"] in INTEGERS


def is_nameless(op: Operation) -> bool:
    """Whether only the op itself stands for its variable, so that a copy would make another."""
    return op.name in VARIABLE_OPS and not (attr_value(op, "shared_name") or node_name(op.location))


def refuse_to_split_variables(code: Operation | Block) -> None:
    """Call before code is copied that is to stay in use too."""
    for op in filter(is_nameless, ir.walk(code)):
        cause = "has no name, so a copy of the code around it would make a second variable"
        raise op_error(op, f"{cause}; set shared_name, or run -tf-name-variables first")


def outside_names(ops: Iterable[Operation]) -> dict[Operation, str]:
    """What a program's user calls each named variable: with its container only if need be.

    Refuses ops that have one name, yet are not sure to be one variable, and the converse.
    """
    variables = [op for op in ops if op.name in VARIABLE_OPS]
    namesakes: dict[tuple[str, str], list[Operation]] = defaultdict(list)
    containers: dict[str, set[str]] = defaultdict(set)
    for op in variables:
        if (found := variable_name(op)) is not None:
            namesakes[found].append(op)
            containers[found[1]].add(found[0])
    faults = list(_unnamed_handles(variables))
    owners: dict[str, Operation] = {}
    names: dict[Operation, str] = {}
    for (_, name), group in namesakes.items():
        container = min(attr_value(op, "container") for op in group)
        outside = f"{container}/{name}" if container and len(containers[name]) > 1 else name
        if owners.setdefault(outside, group[0]) is not group[0]:
            faults.append(_clash(group[0], f"would have the key of another variable, '{outside}'"))
        faults += _distinct_namesakes(name, group)
        names |= dict.fromkeys(group, outside)
    raise_if_any(faults)
    return {op: names[op] for op in variables if op in names}


def check_variable_names(root: Operation) -> None:
    """Call before relying on `variable_name` to tell which handles are one variable."""
    outside_names(find_ops(root, VARIABLE_OPS))


def _clash(op: Operation, cause: str) -> Diagnostic:
    return diagnose(op, f"{cause}; give each variable a shared_name of its own")


def _is_unnamed_handle(op: Operation) -> bool:
    return op.name == HANDLE_OP and not attr_value(op, "shared_name")


def _unnamed_handles(variables: Sequence[Operation]) -> Iterator[Diagnostic]:
    """TensorFlow's importer names these after their nodes, but its kernel does not."""
    first: dict[str, Operation] = {}
    for op in filter(_is_unnamed_handle, variables):
        other = first.setdefault(_container(op), op)
        is_copy = variable_name(op) is not None and variable_name(op) == variable_name(other)
        if other is not op and not is_copy:
            cause = "has an empty shared_name, as another has, so they are one variable"
            yield _clash(op, cause)


def _distinct_namesakes(name: str, group: Sequence[Operation]) -> Iterator[Diagnostic]:
    first, *others = group
    for op in others:
        if (op.name == HANDLE_OP) != (first.name == HANDLE_OP):
            why = "one is a ref variable and one a resource"
        elif _is_unnamed_handle(op) != _is_unnamed_handle(first):
            why = "only one of them has it as its shared_name"
        elif not _may_be_taken_as_one(_device(op), _device(first)):
            why = f"they are on the devices '{_device(first)}' and '{_device(op)}'"
        else:
            continue
        yield _clash(op, f"names '{name}', as another op does, but they are two variables: {why}")


def _device(op: Operation) -> str:
    """That of the op, or of the nearest launch or cluster around it."""
    holder: Operation | None = op
    while holder is not None and not attr_value(holder, "device"):
        holder = holder.parent_op()
    return "" if holder is None else str(attr_value(holder, "device"))


def _may_be_taken_as_one(first: str, second: str) -> bool:
    """What a name leaves out is the first choice of TensorFlow's placer, of any type."""
    if first == second:
        return True
    places, kinds = [], set()
    for device in (first, second):
        place = _HOST_FIELDS | {"index": "0"}
        for key, value in _DEVICE_FIELD.findall(device):
            if key not in _HOST_FIELDS:
                kinds.add(key.upper())
                key = "index"
            if value not in ("", "*"):
                place[key] = value
        places.append(place)
    return places[0] == places[1] and len(kinds) < 2
