"""Where values go unchanged: into and out of calls, branches, loops, graphs and identities."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue

from tflower.analysis.shapes.callbacks import link_callbacks
from tflower.analysis.shapes.lattice import ShapeSolver
from tflower.analysis.solver import Transform
from tflower.dialect import executor, ir
from tflower.dialect.calls import Kind
from tflower.dialect.functions import symbol_name
from tflower.dialect.ops import attr_value
from tflower.dialect.symbols import Symbols, referenced_symbols
from tflower.dialect.traits import forwards
from tflower.dialect.types import Shape, Spec, join_shape, spec_of
from tflower.flow.entries import ENTRY_MARKS
from tflower.flow.view import Body, Flow, exits_of, flow_of
from tflower.shapes.operands import Fact

# Calls that only this pass follows: the attribute, and how many last operands are not passed.
_DEVICE_CALLS = {
    "tf_device.cluster_func": ("func", 0),
    "tf_device.launch_func": ("func", 0),
    "tf.TPUPartitionedCall": ("f", 1),
}


def _states_shape(op: Operation) -> bool:
    return op.get_attr_or_prop("shape") is not None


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
        self.symbols = Symbols(module)
        self._solver = solver
        self._thorough = thorough
        top = ir.ops_in(module.regions[0].block)
        self.bodies = {
            op: ir.walk(op) for op in top if isinstance(op, FuncOp) and op.regions[0].first_block
        }
        self._reached: set[FuncOp] = set()
        self._link_all(top)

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
            name = symbol_name(function)
            is_entry = name == "main" or any(mark in function.attributes for mark in ENTRY_MARKS)
            entry, *others = ir.blocks_in(function.regions[0])
            if function in roots or is_entry or self._unfollowed[name]:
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
                blocks = (block for region in op.regions for block in region.blocks)
                self._leave(arg for block in blocks for arg in block.args)
            for name in reversed(self._mentions.get(op, ())):
                callee = self.symbols.find(name)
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
        if forwards(op) and not _states_shape(op):
            self._link_each(ir.operands(op)[: len(op.results)], op.results)
        elif isinstance(op, executor.NodeOp | executor.GraphOp):
            self._link_node(op)
        elif op.name == "tf_device.parallel_execute":
            ends = [end for region in op.regions for end in exits_of(region)]
            self._link_each([value for end in ends for value in ir.operands(end)], op.results)
            self.routing.update(ends)
        elif op.name in _DEVICE_CALLS:
            return self._link_device_call(op)
        elif (flow := flow_of(op, self.symbols)) is not None:
            self._link_flow(flow)
        elif not isinstance(op, ReturnOp):
            if op in self._mentions:
                self._unfollowed.subtract(link_callbacks(op, self.symbols, self._solver))
                self._mark_callback_args(op)
            return False
        self.routing.add(op)
        return True

    def _mark_callback_args(self, op: Operation) -> None:
        for name in self._mentions[op]:
            callee = self.symbols.find(name)
            if callee is not None and (entry := callee.regions[0].first_block) is not None:
                self.unknown.update(entry.args)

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
            source = ir.producer(data[0])
            assert source is not None
            self._link(data[1], source.results[0])
        elif data:
            self._link_each(data[:1] * len(results), results)

    def _link_device_call(self, op: Operation) -> bool:
        attr, extra = _DEVICE_CALLS[op.name]
        callee = self.symbols.find(str(attr_value(op, attr)))
        if callee is None or (entry := callee.regions[0].first_block) is None:
            return False
        self._unfollowed[symbol_name(callee)] -= 1
        self._link_each(ir.operands(op)[: len(ir.operands(op)) - extra], entry.args)
        self._link_exits(Body(callee.regions[0], callee), op.results)
        return True

    def _link_exits(self, body: Body, targets: Sequence[SSAValue]) -> None:
        ends = exits_of(body.region)
        if len(ends) != 1:
            self._leave(targets)
        for end in ends:
            self.routing.add(end)
            self._link_each(ir.operands(end), targets)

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
            index: int = target.index  # type: ignore[attr-defined]
            if keeps_shapes and source is inputs[index]:
                stated = spec_of(op.results[index]).shape
                self._link(source, target, partial(_no_finer_than, stated))
            else:
                self._link(source, target)
