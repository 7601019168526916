"""Keeps one op for each constant of a function, at its entry, in `tf-opt`'s order."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.dense import DenseAttr, as_dense
from tflower.dialect.ops import CONSTANT_OPS, op_class


class ConstantPool:
    def __init__(self) -> None:
        self.values: dict[SSAValue, DenseAttr] = {}
        self.outside: set[Operation] = set()
        """Ops that may be looked at, but neither rewritten nor deleted."""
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
            op = self._ops[key] = self._create(value, type_, attrs, user, home, home.first_op)
        (result,) = op.results
        return result

    def _create(
        self,
        value: DenseAttr,
        type_: Attribute,
        attrs: dict[str, Attribute],
        user: Operation,
        block: Block | None,
        before: Operation | None,
    ) -> Operation:
        cls, location = op_class("Const"), user.location
        op = ir.create(cls, (), [type_], {"value": value}, dict(attrs), location, block, before)
        self.values[op.results[0]] = value
        return op

    def erase_unused(self) -> None:
        for op in self._ops.values():
            if op.parent is not None and op.results[0].first_use is None:
                ir.erase(op)


class LocalConstants(ConstantPool):
    """Leaves each constant where it is, and makes a new one just in front of its user."""

    def __init__(self, ops: Sequence[Operation]) -> None:
        """`ops` are those to be rewritten. They may use values from outside, as a cluster's do."""
        super().__init__()
        producers = {ir.producer(value) for op in ops for value in ir.operands(op)}
        self.outside = {op for op in producers.difference(ops) if op is not None}
        for op in self.outside:
            if op.name in CONSTANT_OPS:
                self._note(op)

    def _note(self, op: Operation) -> None:
        if (value := as_dense(op.properties.get("value"))) is not None:
            self.values[op.results[0]] = value

    def adopt(self, op: Operation) -> list[Operation]:
        self._note(op)
        self._ops[op] = op
        return []

    def get(
        self, value: DenseAttr, type_: Attribute, attrs: dict[str, Attribute], user: Operation
    ) -> SSAValue:
        op = self._create(value, type_, attrs, user, user.parent, user)
        self._ops[op] = op
        return op.results[0]


def hoist_constants(functions: Iterable[Operation]) -> None:
    for function in functions:
        pool = ConstantPool()
        for op in ir.walk(function):
            if op.name in CONSTANT_OPS:
                pool.adopt(op)
