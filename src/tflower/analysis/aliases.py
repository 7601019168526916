"""Finds handles that are sure to be one variable, and those that are sure not to be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import Kind
from tflower.dialect.executor import MergeOp
from tflower.dialect.functions import ops_within
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import source_of
from tflower.dialect.types import spec_of
from tflower.dialect.variables import VARIABLE_OPS, variable_name
from tflower.flow.entries import own_functions
from tflower.flow.view import Body, Flow, flow_of


class Aliases:
    """Answers questions about the handles of one module. Make another after changing its calls."""

    def __init__(self, module: Operation, symbols: Symbols | None = None) -> None:
        self._module, self._symbols = module, symbols or Symbols(module)
        self._origins: dict[SSAValue, Hashable] = {}
        self._distinct: set[tuple[Hashable, ...]] = set()

    @cached_property
    def _callers(self) -> dict[Block, list[Flow]]:
        found: dict[Block, list[Flow]] = defaultdict(list)
        for op in ops_within(own_functions(self._module)):
            if flow := flow_of(op, self._symbols):
                for body in flow.bodies:
                    if body.function and body.is_one_block:
                        found[body.block].append(flow)
        return found

    def has_repeat(self, handles: Sequence[SSAValue]) -> bool:
        """Whether two of some handles, all of one function, are one variable for some caller."""
        pending = [tuple(map(self.origin, handles))]
        seen = set(pending)
        for origins in pending:  # grows as callers are found
            if len(set(origins)) < len(origins):
                return True
            arg = next((o for o in origins if isinstance(o, BlockArgument)), None)
            for caller in self._callers.get(arg.block, ()) if arg else ():
                outer = tuple(
                    self.origin(caller.inputs[o.index]) if isinstance(o, BlockArgument) else o
                    for o in origins
                    if not isinstance(o, SSAValue) or o.owner is arg.block  # type: ignore[union-attr]
                )
                if outer not in seen and outer not in self._distinct:
                    seen.add(outer)
                    pending.append(outer)
        self._distinct |= seen  # or each function of a deep chain would climb all of it
        return False

    def may_alias(self, first: SSAValue, second: SSAValue) -> bool:
        """Whether two handles or refs of one function may be one variable.

        The arguments of a function that nothing in the module calls are different variables.
        """
        pending = [(self._exact.origin(first), self._exact.origin(second))]
        seen = set(pending)
        for pair in pending:  # grows as callers are found
            if pair[0] == pair[1] or not all(map(_is_one_variable, pair)):
                return True
            arg = next((origin for origin in pair if isinstance(origin, BlockArgument)), None)
            for caller in self._callers.get(arg.block, ()) if arg else ():
                a, b = (self._exact.in_caller(origin, caller) for origin in pair)
                if (a, b) not in seen:
                    seen.add((a, b))
                    pending.append((a, b))
        return False

    @cached_property
    def _exact(self) -> _ExactAliases:
        return _ExactAliases(self._module, self._symbols)

    def origin(self, handle: SSAValue) -> Hashable:
        """A variable's name, or the first value in the function that is sure to be this handle."""
        if handle not in self._origins:
            self._origins[handle] = handle  # what a recursive call sees
            self._origins[handle] = self._trace(source_of(handle))
        return self._origins[handle]

    def _trace(self, handle: SSAValue) -> Hashable:
        if isinstance(handle, BlockArgument):
            owner = handle.block.parent_op()
            flow = None if owner is None else self._flow(owner)
            return handle if flow is None else self._carried(flow, handle.index, handle)
        op, index = ir.defining_op(handle), ir.position(handle)
        if (name := variable_name(op)) is not None:
            return name
        if (flow := self._flow(op)) is not None:
            if flow.kind is Kind.LOOP:
                return self._carried(flow, index, handle)
            given = {self._returned(flow, body, index) for body in flow.producers}
            return (given.pop() if len(given) == 1 else None) or handle
        # An update gives back the ref that it took.
        passes_ref = spec_of(handle).ref and op.operands and spec_of(op.operands[0]).ref
        is_choice = isinstance(op, MergeOp) or op.name in ("tf.RefMerge", "tf.RefSelect")
        return self.origin(op.operands[0]) if passes_ref and not is_choice else handle

    def _flow(self, op: Operation) -> Flow | None:
        flow = flow_of(op, self._symbols)
        return flow if flow and all(body.is_one_block for body in flow.bodies) else None

    def _carried(self, flow: Flow, index: int, otherwise: SSAValue) -> Hashable:
        """A loop must carry the same variable in every step, or it is not lifted."""
        return self.origin(flow.inputs[index]) if index < len(flow.inputs) else otherwise

    def _returned(self, flow: Flow, body: Body, index: int) -> Hashable:
        inner = self.origin(body.yielded[index])
        if body.function is None or not isinstance(inner, SSAValue):
            return inner
        return self.origin(flow.inputs[ir.position(inner)]) if inner.owner is body.block else None


class _ExactAliases(Aliases):
    """Takes nothing for granted about a loop, which may carry another variable in each step."""

    def in_caller(self, origin: Hashable, caller: Flow) -> Hashable:
        if not isinstance(origin, BlockArgument):
            return origin
        if caller.kind is Kind.LOOP and not _passes_on(caller, origin.index):
            return None
        return self.origin(caller.inputs[origin.index])

    def _carried(self, flow: Flow, index: int, otherwise: SSAValue) -> Hashable:
        is_known = flow.kind is not Kind.LOOP or _passes_on(flow, index)
        return super()._carried(flow, index, otherwise) if is_known else otherwise


def _passes_on(loop: Flow, index: int) -> bool:
    """Whether each body that yields the values of a loop gives one back as it came."""
    condition, step = loop.bodies
    yields = [(step, step.yielded), (condition, condition.yielded[1:])]
    return all(source_of(given[index]) is body.args[index] for body, given in yields if given)


def _is_one_variable(origin: Hashable) -> bool:
    """Whether an origin is known to differ from all others, unless a caller passes one twice."""
    if isinstance(origin, BlockArgument):
        function = origin.block.parent_op()
        return isinstance(function, FuncOp) and origin.block is function.body.first_block
    if isinstance(origin, SSAValue):
        op = ir.producer(origin)
        return op is not None and (op.name in VARIABLE_OPS or op.name == "tf.MlirLocalVarOp")
    return origin is not None
