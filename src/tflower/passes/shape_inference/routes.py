"""Where values go unchanged: into and out of calls, branches, loops, graphs and identities."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, Region, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.functions import symbol_name
from tflower.dialect.ops import attr_value
from tflower.dialect.symbols import Symbols, referenced_symbols
from tflower.dialect.traits import forwards
from tflower.dialect.types import Shape, Spec, join_shape, spec_of
from tflower.flow.view import Body, Flow, Kind, flow_of
from tflower.passes.shape_inference.callbacks import link_callbacks
from tflower.passes.shape_inference.solver import Solver, Transform
from tflower.shapes.operands import Fact

_ENTRY_MARKS = ("tf.entry_function", "tf_saved_model.exported_names")
# Calls that only this pass follows: the attribute, and how many last operands are not passed.
_DEVICE_CALLS = {
    "tf_device.cluster_func": ("func", 0),
    "tf_device.launch_func": ("func", 0),
    "tf.TPUPartitionedCall": ("f", 1),
}


def exits_of(region: Region) -> list[Operation]:
    """The terminators that leave a region."""
    ends = (block.last_op for block in ir.blocks_in(region))
    return [end for end in ends if end is not None and not ir.successors(end)]


def _states_shape(op: Operation) -> bool:
    return op.get_attr_or_prop("shape") is not None


def _no_finer_than(shape: Shape, fact: Fact) -> Fact:
    return Fact(fact.spec.with_shape(join_shape(fact.shape, shape)), fact.ints)


class Routes:
    """Links the values of one module in a solver, and lists the ops that are left."""

    def __init__(self, module: Operation, solver: Solver, thorough: bool) -> None:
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
            is_entry = name == "main" or any(mark in function.attributes for mark in _ENTRY_MARKS)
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

    def _link(self, source: SSAValue, target: SSAValue, transform: Transform | None = None) -> None:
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
        entries: list[Sequence[SSAValue]] = []
        for body in flow.bodies:
            if body.function is not None:
                self._unfollowed[symbol_name(body.function)] -= 1
                self.callers.setdefault(body.function, []).append(flow)
            if (entry := body.region.first_block) is None:
                self.unknown.update(inputs)
            else:
                entries.append(entry.args)
        if flow.kind is Kind.LOOP:
            self._link_loop(flow, [*entries, op.results])
            return
        for args in entries:
            self._link_each(inputs, args)
            if op.name == "func.call" and not self._thorough:
                self._leave(args)
        for body in flow.bodies:
            self._link_exits(body, op.results)

    def _link_loop(self, flow: Flow, carried: list[Sequence[SSAValue]]) -> None:
        condition, step = flow.bodies
        results = flow.op.results
        keeps_shapes = not self._thorough and attr_value(flow.op, "shape_invariant")
        for targets in carried:
            if keeps_shapes and len(flow.inputs) == len(targets) == len(results):
                for value, target, result in zip(flow.inputs, targets, results, strict=True):
                    self._link(value, target, partial(_no_finer_than, spec_of(result).shape))
            else:
                self._link_each(flow.inputs, targets)
            self._link_exits(step, targets)
        for end in exits_of(condition.region):
            self.routing.add(end)
            # A condition's region may pass on values of its own, after its verdict.
            if forwarded := ir.operands(end)[1:]:
                for targets in carried[1:]:
                    self._link_each(forwarded, targets)
