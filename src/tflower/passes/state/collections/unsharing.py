"""Gives each list or optional that starts out empty an op of its own."""

from __future__ import annotations

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.collections import ROLES, Action, action_of
from tflower.dialect.functions import functions, ops_within

_STARTERS = (Action.PUSH, Action.WRITE, Action.SCATTER, Action.RESIZE, Action.UNWRAP)


def unshare_empty_collections(module: Operation) -> None:
    """One empty list often starts many, which need not have one shape or capacity."""
    for op in ops_within(functions(module)):
        role = ROLES.get(op.name)
        if role and role.action in (Action.EMPTY, Action.RESERVE) and not role.collection.is_handle:
            for user, index in ir.uses(op.results[0])[:-1]:
                passes_on = user.name in FORMS or user.next_op is None
                if passes_on or action_of(user) in _STARTERS:
                    ir.set_operand(user, index, ir.clone(op, {}, op.parent, op).results[0])
