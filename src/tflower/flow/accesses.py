"""The reads and writes of variables in one block, and the forwarding of what is written."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.ops import find_ops, insert_op, replace_value, replace_with_scalar
from tflower.dialect.traits import ASSIGN, DESTROY, IS_SET, READ, is_handle
from tflower.dialect.types import refine, spec_of
from tflower.dialect.variables import HANDLE_OP, variable_name

LOCAL_MAKERS = ("tf.MlirLocalVarOp", HANDLE_OP)


def is_local(handle: SSAValue) -> bool:
    is_made = ir.producer_name(handle) in LOCAL_MAKERS
    return is_made and variable_name(ir.defining_op(handle)) is None


def insert_read(before: Operation, handle: SSAValue, type_: Attribute) -> SSAValue:
    return insert_op(before, "ReadVariableOp", [handle], [type_]).results[0]


def merge_named_handles(function: FuncOp, hoist_all: bool) -> None:
    """Leave one `VarHandleOp` for each variable, where all of its users can see it."""
    entry = function.regions[0].blocks[0]
    kept: dict[tuple[str, str], Operation] = {}
    for op in find_ops(function, [HANDLE_OP]):
        if (name := variable_name(op)) is None:
            continue
        first = kept.setdefault(name, op)
        if first.parent is not entry and (hoist_all or first is not op):
            ir.move(first, entry, entry.find_ancestor_op_in_block(first) or entry.first_op)
        if first is not op:
            ours, theirs = spec_of(first.results[0]), spec_of(op.results[0])
            if ours.subtypes[0].dtype != theirs.subtypes[0].dtype:
                raise op_error(
                    op, f"names the variable '{name[1]}', which elsewhere is {ours.subtypes[0]}"
                )
            ir.set_type(first.results[0], refine(ours, theirs).type)
            replace_value(op.results[0], first.results[0], op)
            ir.erase(op)


@dataclass
class Accesses:
    """What the ops of a block, not those nested in them, do with one handle."""

    ops: list[Operation] = field(default_factory=list)
    others: list[Operation] = field(default_factory=list)
    """Users, at any depth, that do something other than read or assign."""

    @property
    def writes(self) -> bool:
        return any(op.name == ASSIGN for op in self.ops)

    @property
    def asks_if_set(self) -> bool:
        return bool(self.ops) and self.ops[0].name == IS_SET

    @property
    def reads_first(self) -> bool:
        """Whether the value from before the block is read."""
        return next((op.name for op in self.ops if op.name in (READ, ASSIGN)), None) == READ

    @property
    def dtype(self) -> str | None:
        for op in self.ops:
            if op.name in (READ, ASSIGN):
                return spec_of(op.results[0] if op.name == READ else op.operands[1]).dtype
        return None

    def forward(self, initial: SSAValue | None, initialized: bool = True) -> SSAValue | None:
        """Replace each read by what was last assigned, erase the ops, and give the final value."""
        value = initial
        for op in self.ops:
            if op.name == ASSIGN:
                value = ir.operands(op)[1]
            elif op.name == DESTROY:
                value, initialized = None, False
            elif op.name == IS_SET:
                replace_with_scalar(op, "i1", initialized or value is not None)
                continue
            elif value is None:
                raise op_error(op, "reads a variable of its own before anything is assigned to it")
            else:
                replace_value(op.results[0], value, op)
            ir.erase(op)
        return value


def find_accesses(block: Block, handle_free: set[Operation]) -> dict[SSAValue, Accesses]:
    """By handle, in order of first use. Being yielded by the block does not count as a use.

    `handle_free` learns the ops whose regions use no handle, so that nests are searched once.
    """
    found: dict[SSAValue, Accesses] = {}
    for op in ir.ops_in(block)[:-1]:
        for user in (op, *_users_inside(op, handle_free)) if op.regions else (op,):
            for index, value in enumerate(ir.operands(user)):
                if is_handle(value):
                    accesses = found.get(value) or found.setdefault(value, Accesses())
                    plain = user.name in (READ, ASSIGN, IS_SET)
                    plain = plain or (user.name == DESTROY and is_local(value))
                    is_access = plain and user is op and index == 0
                    (accesses.ops if is_access else accesses.others).append(user)
    return found


def _users_inside(op: Operation, handle_free: set[Operation]) -> list[Operation]:
    users: list[Operation] = []
    if op.regions and op not in handle_free:
        for inner in ir.children(op):
            if any(map(is_handle, ir.operands(inner))):
                users.append(inner)
            users += _users_inside(inner, handle_free)
        if not users:
            handle_free.add(op)
    return users
