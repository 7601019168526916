"""Keeps one op for each constant of a function, at its entry, in `tf-opt`'s order."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.dense import DenseAttr, as_dense
from tflower.dialect.ops import op_class


class ConstantPool:
    def __init__(self) -> None:
        self.values: dict[SSAValue, DenseAttr] = {}
        self._ops: dict[Hashable, Operation] = {}
        self._homes: dict[int, tuple[Block, Block]] = {}

    def _home(self, op: Operation) -> Block:
        """Constants move out of control flow and clusters, but not out of an island."""
        block = op.parent
        assert block is not None
        known = self._homes.get(id(block))
        holder = known[1].parent_op() if known else None
        if holder is None or holder.parent is None:  # an island may have been dissolved since
            region, owner = block.parent, block.parent_op()
            assert region is not None and owner is not None
            home = self._home(owner) if owner.name in FORMS else region.blocks[0]
            self._homes[id(block)] = block, home
        return self._homes[id(block)][1]

    def _key(
        self,
        home: Block,
        name: str,
        value: DenseAttr,
        type_: Attribute,
        attrs: dict[str, Attribute],
    ) -> Hashable:
        device = getattr(attrs.get("device"), "data", "") if attrs else ""
        return id(home), name, value.data, id(type_), device

    def adopt(self, op: Operation) -> list[Operation]:
        """Hoist a constant op, or merge it with an equal one. Returns the users that changed."""
        value, (result,) = as_dense(op.properties.get("value")), op.results
        if value is None or result in self.values:
            return []
        home = self._home(op)
        key = self._key(home, op.name, value, result.type, op.attributes)
        kept = self._ops.setdefault(key, op)
        if kept is not op:
            users = ir.users(result)
            ir.replace(op, kept.results)
            return users
        previous = op.prev_op
        leading = previous is None or any(r in self.values for r in previous.results)
        if op.parent is not home or not leading:
            ir.move(op, home, home.first_op)
        self.values[result] = value
        return []

    def get(
        self, value: DenseAttr, type_: Attribute, attrs: dict[str, Attribute], user: Operation
    ) -> SSAValue:
        """A `tf.Const` that `user` can see."""
        home = self._home(user)
        key = self._key(home, "tf.Const", value, type_, attrs)
        op = self._ops.get(key)
        if op is None:
            cls, first = op_class("Const"), home.first_op
            op = ir.create(
                cls, (), [type_], {"value": value}, dict(attrs), user.location, home, first
            )
            self._ops[key] = op
            self.values[op.results[0]] = value
        (result,) = op.results
        return result

    def erase_unused(self) -> None:
        for op in self._ops.values():
            if op.parent is not None and op.results[0].first_use is None:
                ir.erase(op)
