"""Emits backward ops from templates, and keeps the running sum of each gradient."""

from __future__ import annotations

from collections.abc import Container, Hashable, Sequence

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.errors import op_error
from tflower.dialect.ops import make_op, op_class
from tflower.dialect.types import Spec, refine, spec_of
from tflower.dialect.variables import VARIABLE_OPS
from tflower.flow.accesses import insert_read
from tflower.flow.casts import read_ref
from tflower.passes.gradients.activity import Key, TrackedVariable
from tflower.rewrite.emitter import constant, inherited_attrs, to_dense
from tflower.rewrite.guards import Declined
from tflower.rewrite.templates import Build, Expander, Instruction, Template
from tflower.rewrite.tensors import zeros_like


class Constants:
    """One op for each value, at the start of a block."""

    def __init__(self, home: Block) -> None:
        self._home = home
        self._made: dict[DenseAttr, SSAValue] = {}

    def get(self, value: DenseAttr, user: Operation) -> SSAValue:
        if value not in self._made:
            cls, types, home = op_class("Const"), [value.spec.type], self._home
            op = ir.create(cls, (), types, {"value": value}, {}, user.location, home, home.first_op)
            self._made[value] = op.results[0]
        return self._made[value]

    def integers(self, value: int | Sequence[int], user: Operation) -> SSAValue:
        return self.get(to_dense(value, "i32"), user)

    def for_step(self, step: Instruction, _attrs: object, root: Operation) -> SSAValue:
        value = step.properties["value"]
        assert isinstance(value, DenseAttr)
        return self.get(value, root)

    def erase_unused(self, kept: Container[SSAValue]) -> None:
        for value in self._made.values():
            if value.first_use is None and value not in kept:
                ir.erase(ir.defining_op(value))


def spec_of_key(key: Key, op: Operation) -> Spec:
    spec = key.content if isinstance(key, TrackedVariable) else spec_of(key)
    if spec is None:
        raise op_error(
            op,
            "needs the gradient of a resource whose type does not say what it holds; "
            "if that is a stack or a TensorArray, run --tf-decompose first",
        )
    return spec


class Backward:
    """The backward code of one block, and the gradients found so far.

    Each method takes the forward op on whose behalf it emits, for its location and device.
    """

    def __init__(self, block: Block, expander: Expander, constants: Constants) -> None:
        self.block, self.expander, self.constants = block, expander, constants
        self._parts: dict[Key, list[SSAValue]] = {}

    def nested(self, specs: Sequence[Spec] = ()) -> Backward:
        block = Block(arg_types=[spec.type for spec in specs])
        return Backward(block, self.expander, self.constants)

    def __contains__(self, key: Key | None) -> bool:
        return key in self._parts

    def add(self, key: Key, part: SSAValue) -> None:
        self._parts.setdefault(key, []).append(part)

    def total(self, key: Key, op: Operation) -> SSAValue | None:
        """None for zero. Its type says at least as much as that of `key`."""
        parts = self._parts.get(key)
        if parts is None:
            return None
        spec, total = spec_of_key(key, op), parts[0]
        for part in parts:
            spec = refine(spec, spec_of(part))
        if len(parts) > 1:
            name = "AddV2" if len(parts) == 2 and spec.dtype != "variant" else "AddN"
            (total,) = self.op(op, name, parts, [spec]).results
        elif spec != spec_of(total) and spec.dtype != "variant":
            (total,) = self.op(op, "Cast", parts, [spec], Truncate=False).results
        self._parts[key] = [total]
        return total

    def take(self, key: Key, op: Operation) -> SSAValue | None:
        total = self.total(key, op)
        self._parts.pop(key, None)
        return total

    def take_or_zeros(self, key: Key, op: Operation, moment: Operation) -> SSAValue:
        return self.take(key, op) or self.zeros(key, op, moment)

    def zeros(self, key: Key, op: Operation, moment: Operation) -> SSAValue:
        """A variable's zeros have the shape that it has just before `moment` runs."""
        spec = spec_of_key(key, op)
        if spec.dtype != "variant" and (shape := spec.static_shape) is not None:
            return self.emit(op, ("zeros", spec), lambda _: constant(0, spec.dtype, shape), ())
        value = _current_value(key, spec, moment) if isinstance(key, TrackedVariable) else key
        return self.emit(op, "zeros", lambda vals: zeros_like(vals[0]), [value])

    def op(
        self,
        op: Operation,
        name: str,
        operands: Sequence[SSAValue],
        specs: Sequence[Spec],
        **attrs: object,
    ) -> Operation:
        placed = {**inherited_attrs(op), **attrs}
        return make_op(name, operands, [s.type for s in specs], op.location, placed, self.block)

    def end(self, op: Operation, yielded: Sequence[SSAValue]) -> Block:
        make_op("Yield", yielded, (), op.location, block=self.block)
        return self.block

    def emit(
        self, op: Operation, identity: Hashable, build: Build, inputs: Sequence[SSAValue]
    ) -> SSAValue:
        template = self.expander.template(identity, build, inputs)
        if isinstance(template, Declined):
            raise op_error(op, f"cannot be differentiated: {template}")
        return self.instantiate(op, template, inputs)[0]

    def instantiate(
        self, op: Operation, template: Template, inputs: Sequence[SSAValue]
    ) -> Sequence[SSAValue]:
        values, made = template.instantiate(inputs, op, self.constants.for_step)
        for new in made:
            if new.parent is op.parent:
                ir.move(new, self.block)
        return values


def _current_value(variable: TrackedVariable, spec: Spec, before: Operation) -> SSAValue:
    handle, maker = variable.handle, ir.producer(variable.handle)
    if maker is not None and maker.name in VARIABLE_OPS and variable.outlives_block:
        (handle,) = ir.clone(maker, {}, before.parent, before).results
    if spec_of(handle).ref:
        return read_ref(handle, before)
    return insert_read(before, handle, spec.type)
