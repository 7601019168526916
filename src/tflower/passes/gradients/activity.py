"""Finds what needs a gradient: all that depends on an input and that an output depends on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.ir import Block, Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.dialect.errors import op_error
from tflower.dialect.ops import attr_value, definition_of
from tflower.dialect.symbols import referenced_symbols
from tflower.dialect.traits import READ, forwards, forwards_gradient, is_variable
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import Spec, spec_of
from tflower.dialect.variables import ANONYMOUS, VARIABLE_OPS
from tflower.flow.view import region_flow
from tflower.passes.gradients.flattening import Flattener, has_plain_regions
from tflower.rewrite.gradients import DIFFERENTIABLE, GradientRule, find_gradient


@dataclass(eq=False)
class TrackedVariable:
    """All the handles of one variable. Its gradient is that of the value it holds just then."""

    handle: SSAValue
    outlives_block: bool
    content: Spec | None = None
    written: bool = False
    confused_by: Operation | None = None
    """An op after which a handle may be of this variable or of another."""
    marked_by: Operation | None = None
    """An op that changes gradients, and takes a handle of this variable."""


Key: TypeAlias = SSAValue | TrackedVariable
"""What has a gradient."""
_Node: TypeAlias = Key | Operation


def rule_for(op: Operation) -> GradientRule | None:
    definition = definition_of(op)
    return find_gradient(definition.name) if definition else None


def _lets_through(node: _Node) -> bool:
    rule = rule_for(node) if isinstance(node, Operation) else None
    return rule is None or rule.function is not None


class Activity:
    """Of flattened code. `names` has the shared name of each argument that is a named variable.

    `custom_operands` has those of an op to which its gradient function gives a gradient.
    The order of reads and writes is left out, so a variable may be active needlessly.
    """

    def __init__(
        self,
        ops: Sequence[Operation],
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        aliases: Aliases,
        names: Mapping[SSAValue, str],
        flattener: Flattener,
        custom_operands: Callable[[Operation], Sequence[SSAValue] | None],
    ) -> None:
        self._flattener, self._custom_operands = flattener, custom_operands
        self._onward: dict[_Node, list[_Node]] = defaultdict(list)
        self._back: dict[_Node, list[_Node]] = defaultdict(list)
        self._aliases, self._names = aliases, names
        self._variables: dict[Hashable, TrackedVariable] = {}
        """By their origin, which is a tuple for a name."""
        self._opaque: list[Operation] = []
        self.changed: dict[Operation, list[TrackedVariable]] = defaultdict(list)
        """The variables that an op without regions may write."""
        self.outer: dict[Operation, list[Key]] = {}
        """What the regions of a loop or a branch use from outside."""
        for arg in names:
            self.variable_of(arg)
        self._visit(ops)
        for op in self._opaque:
            for variable in self._named():
                self._writes(op, variable)
        keys: list[_Node] = list(filter(None, map(self.key_of, inputs)))
        varied = set(breadth_first(keys, lambda node: filter(_lets_through, self._onward[node])))
        ends: list[_Node] = [value for value in outputs if value in varied]
        self._active = set(breadth_first(ends, lambda node: varied.intersection(self._back[node])))
        for variable in self._variables.values():
            if variable.confused_by is not None and variable in self._active:
                raise op_error(
                    variable.confused_by,
                    "cannot be differentiated: which variable one of its handles stands for is "
                    "known only at run time; pass the variables' values instead",
                )
            if variable.marked_by is not None and variable in self._active:
                raise op_error(
                    variable.marked_by,
                    "cannot change the gradient of a variable's handle; "
                    "apply it to the value that is read from the variable",
                )

    def __contains__(self, node: _Node | None) -> bool:
        return node in self._active

    def key_of(self, value: SSAValue) -> Key | None:
        """None for a value that cannot have a gradient."""
        if is_variable(value):
            return self.variable_of(value)
        return value if spec_of(value).dtype in DIFFERENTIABLE else None

    def variable_of(self, handle: SSAValue) -> TrackedVariable:
        origin = self._aliases.origin(handle)
        if isinstance(origin, SSAValue) and origin in self._names:
            origin = ("", self._names[origin])
        if origin not in self._variables:
            self._variables[origin] = _new_variable(handle)
        return self._variables[origin]

    def _named(self) -> list[TrackedVariable]:
        return [found for origin, found in self._variables.items() if isinstance(origin, tuple)]

    def _link(self, source: _Node | None, target: _Node | None) -> None:
        if source is not None and target is not None:
            self._onward[source].append(target)
            self._back[target].append(source)

    def _writes(self, op: Operation, variable: TrackedVariable) -> None:
        self._link(variable, op)
        self._link(op, variable)
        variable.written = True
        self.changed[op].append(variable)

    def _forward(self, source: SSAValue, target: SSAValue, op: Operation) -> None:
        """`target` may be the very value that `source` is."""
        if not is_variable(source) or not is_variable(target):
            return self._link(self.key_of(source), self.key_of(target))
        one, other = self.variable_of(source), self.variable_of(target)
        if one is not other:
            one.confused_by = other.confused_by = op
            one.written = other.written = True
            self._link(one, other)
            self._link(other, one)

    def _visit(self, ops: Sequence[Operation]) -> dict[Key, None]:
        """Returns all that the ops use, in order."""
        used: dict[Key, None] = {}
        for op in ops:
            keys = [key for key in map(self.key_of, ir.operands(op)) if key is not None]
            if has_plain_regions(op):
                keys += self._visit_flow(op)
            elif op.name != "tf.Yield":
                keys += self._visit_op(op, keys)
            used.update(dict.fromkeys(keys))
        return used

    def _visit_op(self, op: Operation, keys: list[Key]) -> list[Key]:
        if op.attributes and (operands := self._custom_operands(op)) is not None:
            keys = [key for key in map(self.key_of, operands) if key is not None]
        inner = ir.walk(op)
        captured = [key for o in inner for key in map(self.key_of, ir.operands(o)) if key]
        if forwards(op) and not forwards_gradient(op):
            for handle in filter(is_variable, op.results):
                self.variable_of(handle).marked_by = op
        reads_only = forwards(op) or op.name in VARIABLE_OPS or is_removable(op)
        for key in (*keys, *captured):
            if isinstance(key, TrackedVariable) and not reads_only:
                self._writes(op, key)
            else:
                self._link(key, op)
        for result in op.results:
            if not is_variable(result):
                self._link(op, self.key_of(result))
            elif self._aliases.origin(result) is result and ir.operands(op):
                self._writes(op, self.variable_of(result))
        if op.name == READ:
            variable = self.variable_of(ir.operands(op)[0])
            variable.content = variable.content or spec_of(op.results[0]).with_shape(None)
        calls = (op.properties or op.attributes) and referenced_symbols(op)
        if (calls or inner) and not forwards(op) and self._flattener.shared_callee(op) is None:
            self._opaque.append(op)
            return [*captured, *self._named()]
        return captured

    def _visit_flow(self, op: Operation) -> list[Key]:
        used: dict[Key, None] = {}
        for block in ir.blocks_of(op):
            used |= {key: None for key in self._visit(ir.ops_in(block)) if _is_outside(key, block)}
        for source, target in region_flow(op).edges():
            self._forward(source, target, op)
        self.outer[op] = list(used)
        return self.outer[op]


def _new_variable(handle: SSAValue) -> TrackedVariable:
    spec, op = spec_of(handle), ir.producer(handle)
    content = spec._replace(ref=False) if spec.ref else next(iter(spec.subtypes), None)
    if op is None or op.name not in VARIABLE_OPS:
        return TrackedVariable(handle, False, content)
    return TrackedVariable(handle, attr_value(op, "shared_name") != ANONYMOUS, content)


def _is_outside(key: Key, block: Block) -> bool:
    if isinstance(key, TrackedVariable):
        return key.outlives_block or ir.block_of(key.handle) is not block
    return ir.block_of(key) is not block
