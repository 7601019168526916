"""Which nodes of a TF1 graph update which ref variables, and which nodes run after them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from operator import or_

from xdsl.ir import Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.effects import is_removable
from tflower.dialect.ops import attr_value, operand_defs
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import forwards
from tflower.dialect.types import spec_of
from tflower.dialect.variables import variable_name
from tflower.flow.graphs import is_back_edge, used_values
from tflower.flow.ref_views import inner_value
from tflower.flow.view import flow_of


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def awaited_nodes(node: Operation) -> list[Operation]:
    """The nodes that have run, in the same iteration of a loop, when a node starts."""
    producers = dict.fromkeys(ir.producer(v) for v in used_values(node) if not is_back_edge(v))
    return [other for other in producers if other is not None and other.parent is node.parent]


class Updates:
    """The updates of ref variables. A set of them is an integer, so that a union is cheap.

    A loop that updates a variable counts as one more update of it, done on entering the loop.
    """

    def __init__(self, nodes: Sequence[Operation], symbols: Symbols) -> None:
        self._symbols = symbols
        self.ops: list[Operation] = []
        """For each bit, the op that makes the update."""
        self.resizing = 0
        """Those that may give their variable other memory."""
        self.repeated = 0
        """Those in a loop."""
        self._loops: dict[str, int] = {}
        self._of_variable: dict[Hashable, int] = defaultdict(int)
        self._variables: dict[SSAValue, set[Hashable]] = {}
        self._entered: dict[SSAValue, set[str]] = {}
        own = {node: union(map(self._visit, ir.walk(node) or [node])) for node in nodes}
        self._done: dict[Operation, int] = {}
        if not self.ops:
            return
        for node in nodes:
            entering = self._loops.get(_frame_entered(node), 0)
            self._done[node] = entering | own[node] | self.after(awaited_nodes(node))

    def after(self, nodes: Iterable[Operation]) -> int:
        """The updates that have run once some nodes have."""
        return union(self._done.get(node, 0) for node in nodes)

    def of(self, ref: SSAValue) -> int:
        return union(self._of_variable[variable] for variable in self._variables_of(ref))

    def _variables_of(self, ref: SSAValue) -> set[Hashable]:
        ref = inner_value(ref)
        return self._variables.get(ref, {ref})

    def _visit(self, op: Operation) -> int:
        """Follows refs through an op or a routing node. Returns the updates that it makes."""
        refs = [value for value in ir.operands(op) if spec_of(value).ref]
        updated = _updated_refs(op, self._symbols) if refs else []
        loops = {loop for ref in refs for loop in self._entered.get(inner_value(ref), ())}
        for result in (result for result in op.results if spec_of(result).ref):
            if (name := variable_name(op)) is not None:
                self._variables[result] = {name}
            elif refs:
                passed = [ir.operands(op)[result.index]] if forwards(op) else updated[:1] or refs
                self._variables[result] = {v for ref in passed for v in self._variables_of(ref)}
                self._entered[result] = loops | ({_frame_entered(op)} - {""})
        if not updated:
            return 0
        own = bits = self._new_bit(op)
        for loop in sorted(loops):
            if loop not in self._loops:
                self._loops[loop] = self._new_bit(op)
            bits |= self._loops[loop]
        for variable in {v for ref in updated for v in self._variables_of(ref)}:
            self._of_variable[variable] |= bits
        if loops:
            self.repeated |= bits
        if not attr_value(op, "validate_shape", True):
            self.resizing |= bits
        return own

    def _new_bit(self, op: Operation) -> int:
        self.ops.append(op)
        return 1 << (len(self.ops) - 1)


def _updated_refs(op: Operation, symbols: Symbols) -> list[SSAValue]:
    if (flow := flow_of(op, symbols)) is not None:  # a callee may update what it takes as a ref
        return [
            value
            for index, value in enumerate(flow.inputs)
            if spec_of(value).ref and any(spec_of(to).ref for to in flow.receivers(index))
        ]
    if forwards(op) or is_removable(op) or op.name == "tf.RefSelect":
        return []
    pairs = zip(operand_defs(op), ir.operands(op), strict=False)
    return [value for arg, value in pairs if arg.ref and spec_of(value).ref]


def _frame_entered(node: Operation) -> str:
    return str(attr_value(node, "frame_name")) if isinstance(node, executor.EnterOp) else ""
