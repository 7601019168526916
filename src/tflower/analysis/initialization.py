"""Finds the places at which a program asks about a named variable that may really be unset.

A pure function takes each variable's value as an argument, so it cannot be told that there is
none. The answer has to follow from the program: it is yes after a read or an assignment, and
before a read that is sure to run, since that would fail otherwise.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.dialect import ir
from tflower.dialect.calls import Kind
from tflower.dialect.errors import Diagnostic, diagnose
from tflower.dialect.ops import attr_value, find_ops
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import ASSIGN, IS_SET, READ
from tflower.dialect.variables import variable_name
from tflower.flow.view import Flow, flow_of

_Names = Mapping[SSAValue, Hashable]
"""The variable that each argument of a callee is."""


def unproven_queries(entry: FuncOp) -> list[Diagnostic]:
    module = entry.parent_op()
    assert module is not None
    if not find_ops(module, [IS_SET]):
        return []
    # As in tf-opt, a handle may say whether its variable is set.
    stated = {variable_name(op) for op in ir.walk(module) if attr_value(op, "_is_initialized")}
    walk = _Walk(module)
    walk.block(entry.regions[0].blocks[0], {}, set(stated), set())
    cause = (
        "asks whether a variable is set, which a pure function cannot be told, as it takes the "
        "variable's value; if every variable will be given one, run -tf-assume-variables-set first"
    )
    return [diagnose(op, cause) for op in dict.fromkeys([*walk.refuted, *walk.waiting])]


class _Walk:
    def __init__(self, module: Operation) -> None:
        self.waiting: dict[Operation, Hashable] = {}
        """The queries that a later read may still prove, each with its variable."""
        self.refuted: list[Operation] = []
        self._symbols, self._aliases = Symbols(module), Aliases(module)
        self._open: set[Block] = set()

    def _variable(self, handle: SSAValue, names: _Names) -> Hashable:
        origin = self._aliases.origin(handle)
        return names.get(origin, origin) if isinstance(origin, SSAValue) else origin

    def block(
        self, block: Block, names: _Names, is_set: set[Hashable], outer: set[Operation]
    ) -> None:
        """`is_set` learns what the block sets. It may not run although the `outer` queries did."""
        if block in self._open:
            return
        self._open.add(block)
        for op in ir.ops_in(block):
            if (flow := flow_of(op, self._symbols)) is not None:
                self._flow(flow, names, is_set, outer)
            elif op.name in (READ, ASSIGN, IS_SET):
                self._access(op, self._variable(ir.operands(op)[0], names), is_set, outer)
        self._open.discard(block)

    def _access(
        self, op: Operation, variable: Hashable, is_set: set[Hashable], outer: set[Operation]
    ) -> None:
        if op.name == IS_SET:
            if isinstance(variable, tuple) and variable not in is_set:
                self.waiting[op] = variable
            return
        is_set.add(variable)
        for query in [query for query, asked in self.waiting.items() if asked == variable]:
            if op.name == ASSIGN:
                self.refuted.append(query)
            if op.name == ASSIGN or query not in outer:
                del self.waiting[query]

    def _flow(
        self, flow: Flow, names: _Names, is_set: set[Hashable], outer: set[Operation]
    ) -> None:
        given = [self._variable(value, names) for value in flow.inputs]
        outcomes = []
        for body in (body for body in flow.bodies if body.is_one_block):
            passed: _Names = dict(zip(body.args, given, strict=False))
            inner = names if body.function is None else passed
            outcomes.append(set(is_set))
            before = outer if flow.kind is Kind.CALL else set(self.waiting)
            self.block(body.block, inner, outcomes[-1], before)
        if len(outcomes) == len(flow.bodies):
            is_set |= outcomes[0] if flow.kind is Kind.LOOP else set.intersection(*outcomes)
