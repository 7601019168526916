"""Proves that an optional was filled by a branch op with the same selector as its reader's.

The proof walks back from the two values in step, through loops and the lists and optionals in
which a gradient saves them. What it has met before it takes as proved, which is induction.
"""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import CONTROL_FLOW_REGIONS
from tflower.dialect.traits import source_of
from tflower.flow.view import region_flow

_ELEMENT = -1
_MAX_DEPTH = 32


class _Part(NamedTuple):
    """What lies inside a value: each step is an optional's component, or `_ELEMENT` of a list."""

    value: SSAValue
    path: tuple[int, ...] = ()

    @property
    def op_name(self) -> str:
        return ir.producer_name(self.value)

    @property
    def position(self) -> int:
        return ir.position(self.value)


_Pair = tuple[_Part, _Part]


def _unwrapped(part: _Part) -> _Part:
    value, path = source_of(part.value), part.path
    if (op := ir.producer(value)) is not None:
        if op.name == "tf.OptionalGetValue":
            return _unwrapped(_Part(op.operands[0], (ir.position(value), *path)))
        if op.name == "tf.OptionalFromValue" and path and 0 <= path[0] < len(op.operands):
            return _unwrapped(_Part(op.operands[path[0]], path[1:]))
    return _Part(value, path)


def _selector(branching: Operation) -> _Part:
    value = source_of(branching.operands[0])
    op = ir.producer(value)
    return _unwrapped(_Part(op.operands[0] if op and op.name == "tf.ToBool" else value))


def _flow_op(part: _Part) -> Operation | None:
    owner = part.value.owner
    op = owner.parent_op() if isinstance(owner, Block) else owner
    return op if op is not None and op.name in CONTROL_FLOW_REGIONS else None


def _sources(part: _Part) -> list[_Part] | None:
    """All that a part may have come from, one op earlier."""
    if (op := _flow_op(part)) is not None:
        flow = region_flow(op)
        if any(body.changes_carried_values for body in flow.bodies):
            return None
        return [_Part(value, part.path) for value in flow.sources(part.position)]
    if part.op_name == "tf.TensorListPopBack":
        path = (_ELEMENT, *part.path) if part.position else part.path
        return [_Part(ir.defining_op(part.value).operands[0], path)]
    if part.op_name == "tf.TensorListPushBack" and part.path[:1] == (_ELEMENT,):
        rest, pushed = ir.defining_op(part.value).operands
        return [_Part(rest, part.path), _Part(pushed, part.path[1:])]
    return None


def _move_together(selector: _Part, held: _Part) -> bool:
    if _flow_op(held) is not None:
        return selector.value.owner is held.value.owner
    if held.op_name == "tf.TensorListPopBack" and held.position:
        is_beside = ir.block_of(selector.value) is ir.block_of(held.value)
        return is_beside and (selector.op_name, selector.position) == (held.op_name, 1)
    is_list = selector.path[:1] == (_ELEMENT,)
    return is_list and (selector.op_name, selector.position) == (held.op_name, held.position)


def _earlier(selector: _Part, held: _Part) -> list[_Pair] | None:
    """The pairs from whose agreement that of this one follows."""
    if (sources := _sources(held)) is None:
        return None
    if _move_together(selector, held):
        own = _sources(selector)
        return None if own is None else list(zip(own, sources, strict=True))
    # Else one selector must serve for all that is held, so no loop may change it on the way.
    op, home = _flow_op(held), ir.block_of(selector.value)
    varies = op is not None and home is not None and op.is_ancestor(home)
    return None if varies or _ELEMENT in selector.path else [(selector, s) for s in sources]


def is_filled_in_step(optional: SSAValue, branching: Operation) -> bool:
    """Whether all that fills `optional` lies in a branch op that chose as `branching` does."""
    pending = [(_selector(branching), _Part(optional))]
    seen: set[_Pair] = set()
    while pending:
        selector, held = map(_unwrapped, pending.pop())
        if (selector, held) in seen or held.op_name in ("tf.OptionalNone", "tf.EmptyTensorList"):
            continue
        seen.add((selector, held))
        if held.op_name == "tf.OptionalFromValue" and not held.path:
            other = held.value.owner.parent_op()
            if other is None or other.name != branching.name:
                return False
            if len(other.regions) != len(branching.regions) or _selector(other) != selector:
                return False
        elif len(held.path) > _MAX_DEPTH or (pairs := _earlier(selector, held)) is None:
            return False
        else:
            pending += pairs
    return True
