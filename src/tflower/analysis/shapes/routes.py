"""Where values go unchanged: into and out of calls, branches, loops, graphs and identities."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.analysis.shapes.callbacks import link_callback
from tflower.analysis.shapes.lattice import ShapeSolver
from tflower.analysis.solver import Transform
from tflower.dialect import executor, ir
from tflower.dialect.calls import Kind
from tflower.dialect.functions import symbol_name
from tflower.dialect.ops import attr_value
from tflower.dialect.symbols import Symbols, referenced_symbols
from tflower.dialect.traits import forwards
from tflower.dialect.types import Shape, Spec, join_shape, spec_of
from tflower.flow.entries import is_marked_as_entry, own_functions
from tflower.flow.view import Flow, exits_of, flow_of
from tflower.shapes.operands import Fact

# Calls that only this pass follows: the attribute, and how many last operands are not passed.
_DEVICE_CALLS = {
    "tf_device.cluster_func": ("func", 0),
    "tf_device.launch_func": ("func", 0),
    "tf.TPUPartitionedCall": ("f", 1),
}


def _no_finer_than(shape: Shape, fact: Fact) -> Fact:
    return Fact(fact.spec.with_shape(join_shape(fact.shape, shape)), fact.ints)


class Routes:
    """Links the values of one module in a solver, and lists the ops that are left."""

    def __init__(self, module: Operation, solver: ShapeSolver, thorough: bool) -> None:
        self.computing: list[Operation] = []
        """The ops that make new values, callees' ops at the place of their first call."""
        self.routing: set[Operation] = set()
        """The ops that only hand their operands on."""
        self.pairs: list[tuple[SSAValue, SSAValue]] = []
        """Each value with one that it becomes."""
        self.unknown: set[SSAValue] = set()
        """Values that may also come from somewhere else."""
        self.callers: dict[FuncOp, list[Flow]] = {}
        self._symbols = Symbols(module)
        self._solver = solver
        self._thorough = thorough
        self.bodies = {function: ir.walk(function) for function in own_functions(module)}
        self._reached: set[FuncOp] = set()
        self._link_all(ir.children(module))

    def entry_of(self, name: str) -> Block | None:
        """The first block of a function; None for a declaration, and for any other symbol."""
        callee = self._symbols.find(name)
        return None if callee is None else callee.regions[0].first_block

    def _link_all(self, top: list[Operation]) -> None:
        inner = [op for ops in self.bodies.values() for op in ops]
        self._mentions = {op: names for op in (*top, *inner) if (names := referenced_symbols(op))}
        self._unfollowed = Counter(name for names in self._mentions.values() for name in names)
        uncalled = [f for f in self.bodies if symbol_name(f) not in self._unfollowed]
        roots = set()
        for function in (*uncalled, *self.bodies):
            if function not in self._reached:
                roots.add(function)
                self._link_from(function)
        for function in self.bodies:
            entry, *others = ir.blocks_in(function.regions[0])
            is_unfollowed = self._unfollowed[symbol_name(function)]
            if function in roots or is_marked_as_entry(function) or is_unfollowed:
                self._leave(entry.args)
            self._leave(arg for block in others for arg in block.args)
            if len(ends := exits_of(function.regions[0])) > 1:
                self.routing.difference_update(ends)  # they must agree on their types

    def _link_from(self, root: FuncOp) -> None:
        self._reached.add(root)
        waiting = self.bodies[root][::-1]
        while waiting:
            op = waiting.pop()
            if not self._link_op(op):
                self.computing.append(op)
                self._leave(arg for block in ir.blocks_of(op) for arg in block.args)
            for name in reversed(self._mentions.get(op, ())):
                callee = self._symbols.find(name)
                if callee is not None and callee in self.bodies and callee not in self._reached:
                    self._reached.add(callee)
                    waiting += reversed(self.bodies[callee])

    def _leave(self, values: Iterable[SSAValue]) -> None:
        for value in values:
            self._solver.seed(value)
            self.unknown.add(value)

    def _link(
        self, source: SSAValue, target: SSAValue, transform: Transform[Fact] | None = None
    ) -> None:
        self._solver.link(source, target, transform)
        self.pairs.append((source, target))

    def _link_each(self, sources: Sequence[SSAValue], targets: Sequence[SSAValue]) -> None:
        if len(sources) != len(targets):
            self._leave(targets)
            self.unknown.update(sources)
            return
        for source, target in zip(sources, targets, strict=True):
            self._link(source, target)

    def _link_op(self, op: Operation) -> bool:
        """False for an op that does more than hand values on."""
        if forwards(op) and op.get_attr_or_prop("shape") is None:
            self._link_each(ir.operands(op)[: len(op.results)], op.results)
        elif isinstance(op, executor.NodeOp | executor.GraphOp):
            self._link_node(op)
        elif op.name == "tf_device.parallel_execute":
            ends = [end for region in op.regions for end in exits_of(region)]
            self._link_each([value for end in ends for value in ir.operands(end)], op.results)
            self.routing.update(ends)
        elif op.name in _DEVICE_CALLS:
            return self._link_device_call(op)
        elif (flow := flow_of(op, self._symbols)) is not None:
            self._link_flow(flow)
        elif not isinstance(op, ReturnOp):
            for name in self._mentions.get(op, ()):
                if (entry := self.entry_of(name)) is not None:
                    self.unknown.update(entry.args)
                    if link_callback(op, entry.args, self._solver):
                        self._unfollowed[name] -= 1
            return False
        self.routing.add(op)
        return True

    def _link_node(self, op: Operation) -> None:
        data = executor.data_operands(op)
        results = [result for result in op.results if not executor.is_control(result)]
        if op.regions:
            (end,) = exits_of(op.regions[0])
            self.routing.add(end)
            self._link_each(executor.data_operands(end), results)
        elif isinstance(op, executor.MergeOp):
            self._link_each(data, results[:1] * len(data))
            self._solver.seed(results[1], Fact(Spec("i32")))
        elif isinstance(op, executor.SinkOp):
            self._link(data[1], ir.defining_op(data[0]).results[0])
        elif data:
            self._link_each(data[:1] * len(results), results)

    def _link_device_call(self, op: Operation) -> bool:
        attr, extra = _DEVICE_CALLS[op.name]
        name = str(attr_value(op, attr))
        if (entry := self.entry_of(name)) is None:
            return False
        self._unfollowed[name] -= 1
        self._link_each(ir.operands(op)[: len(ir.operands(op)) - extra], entry.args)
        ends = exits_of(self._symbols[name].regions[0])
        if len(ends) != 1:
            self._leave(op.results)
        for end in ends:
            self.routing.add(end)
            self._link_each(ir.operands(end), op.results)
        return True

    def _link_flow(self, flow: Flow) -> None:
        op, inputs = flow.op, flow.inputs
        for body in flow.bodies:
            if body.function is not None:
                self._unfollowed[symbol_name(body.function)] -= 1
                self.callers.setdefault(body.function, []).append(flow)
            if (entry := body.region.first_block) is None:
                self.unknown.update(inputs)
            elif op.name == "func.call" and not self._thorough:
                self._leave(entry.args)
            self.routing.update(body.exits)
        if any(len(body.exits) != 1 for body in flow.producers):
            for result in op.results:
                self._leave(flow.receivers(result.index) if flow.kind is Kind.LOOP else [result])
        keeps_shapes = not self._thorough and attr_value(op, "shape_invariant")
        for source, target in flow.edges():
            index = ir.position(target)
            if keeps_shapes and source is inputs[index]:
                stated = spec_of(op.results[index]).shape
                self._link(source, target, partial(_no_finer_than, stated))
            else:
                self._link(source, target)
