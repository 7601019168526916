"""Finds the frame of each node of a graph, when it is live, and what its routing passes on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, OpResult, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.effects import is_deterministic
from tflower.dialect.errors import TflowerError, op_error
from tflower.dialect.executor import data_operands
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import attr_value, constant_of
from tflower.dialect.traits import is_variable, source_of
from tflower.dialect.types import spec_of
from tflower.flow.graphs import is_back_edge, is_switch, used_values
from tflower.passes.control_flow.executor.steps import (
    Choice,
    GraphStep,
    Join,
    PathCondition,
    Predicate,
    conjunction,
)


def refusal(node: Operation, cause: str) -> TflowerError:
    remedy = "build this control flow with tf.cond or tf.while_loop, or export it from tf.function"
    return op_error(node, f"cannot be raised to structured control flow: {cause}; {remedy}")


@dataclass(eq=False)
class Frame:
    """Its Enters and Exits are among the nodes of its parent."""

    parent: Frame | None
    nodes: list[Operation] = field(default_factory=list)
    enters: list[Operation] = field(default_factory=list)
    exits: list[Operation] = field(default_factory=list)
    merges: list[Operation] = field(default_factory=list)
    condition: Operation | None = None
    children: dict[str, Frame] = field(default_factory=dict)

    @property
    def predicate(self) -> Predicate | None:
        return None if self.condition is None else Predicate(self.condition.results[0], 2, False)


def _is_first_only(value: SSAValue) -> bool:
    node = ir.producer(value)
    return type(node) is executor.EnterOp and not attr_value(node, "is_constant")


def _inside(value: SSAValue) -> SSAValue:
    """What an island yields as this value."""
    if isinstance(value, OpResult) and isinstance(value.op, executor.IslandOp):
        return source_of(ir.operands(terminator_of(value.op.regions[0].block))[value.index])
    return value


def _is_read(given: SSAValue, made: SSAValue) -> bool:
    return spec_of(given).ref and not spec_of(made).ref


class Deadness:
    """One sweep in text order, in which every edge but a loop's back edge points forward."""

    def __init__(self, nodes: Sequence[Operation]) -> None:
        self.root = Frame(None)
        self.inputs: dict[Operation, list[SSAValue]] = {}
        self.guards: dict[Operation, PathCondition | None] = {}
        self.steps: dict[Operation, GraphStep] = {}
        self.sinks: dict[Operation | None, Operation] = {}
        self.frames: dict[SSAValue, Frame] = {}
        self.aliases: dict[SSAValue, SSAValue] = {}
        self.straddlers: list[Operation] = []
        """Nodes whose inputs lie in different frames, and which so never run."""
        self._value_guards: dict[SSAValue, PathCondition | None] = {}
        self._copies: dict[SSAValue, SSAValue] = {}
        for node in nodes:
            if type(node) is not executor.SourceOp:
                self.visit(node)

    def guard_of(self, value: SSAValue) -> PathCondition | None:
        return self._value_guards.get(value, {})

    def resolve(self, value: SSAValue) -> SSAValue:
        """The value that routing nodes pass on as this one."""
        while value in self.aliases:
            value = self.aliases[value]
        return value

    def origin(self, value: SSAValue) -> SSAValue:
        """The same, through Identity ops too."""
        value = self.resolve(value)
        return self._copies.get(value, value)

    def visit(self, node: Operation) -> None:
        inputs = used_values(node)
        is_merge = type(node) is executor.MergeOp
        is_loop_merge = is_merge and any(map(is_back_edge, data_operands(node)))
        if type(node) is executor.SinkOp:
            self.sinks[ir.producer(inputs.pop(0))] = node
        if is_loop_merge:
            inputs = [value for value in inputs if not is_back_edge(value)]
        elif any(map(is_back_edge, inputs)):
            raise refusal(node, "it takes a NextIteration, which only a loop's Merge may")
        elif any(map(_is_first_only, inputs)):
            raise refusal(node, "it takes an Enter that is not constant, as only a Merge may")
        self.inputs[node] = inputs
        frame = self._place(node, inputs)
        guard = conjunction(map(self.guard_of, inputs))
        if is_loop_merge:
            frame.merges.append(node)
        elif is_merge:
            guard = self._merge(node)
        elif type(node) is executor.ControlTriggerOp:
            guard = {}
        elif type(node) is executor.IslandOp:
            self._island(node, guard)
        elif type(node) is executor.ExitOp:
            guard = self._exit(node, frame, guard)
        elif type(node) is not executor.SinkOp:
            self._pass_on(node, guard)
        self.guards[node] = guard
        self._value_guards.update(dict.fromkeys(node.results, guard))
        if is_switch(node):
            self._switch(node, frame, guard)

    def _place(self, node: Operation, inputs: list[SSAValue]) -> Frame:
        """Returns the frame of the node's inputs."""
        frames = [self.frames[value] for value in inputs if value in self.frames] or [self.root]
        if len(set(frames)) > 1:
            self.straddlers.append(node)
        frame = home = target = frames[0]
        if type(node) is executor.EnterOp:
            target = frame.children.setdefault(attr_value(node, "frame_name"), Frame(frame))
            target.enters.append(node)
        elif type(node) is executor.ExitOp:
            if frame.parent is None:
                raise refusal(node, "it is in no frame")
            frame.exits.append(node)
            home = target = frame.parent
        elif type(node) is executor.LoopCondOp:
            if frame.parent is None or frame.condition is not None:
                raise refusal(node, "it is not the one LoopCond of a frame")
            frame.condition = node
        elif type(node) is executor.SinkOp and frame.parent is None:
            raise refusal(node, "it is in no frame")
        home.nodes.append(node)
        self.frames.update(dict.fromkeys(node.results, target))
        return frame

    def _island(self, node: executor.IslandOp, guard: PathCondition | None) -> None:
        if guard is None:
            return
        data = [value for value in self.inputs[node] if not executor.is_control(value)]
        *ops, end = ir.children(node)
        is_ordered = not all(map(is_deterministic, ops))
        self.steps[node] = GraphStep(node, guard, data, list(node.results[:-1]), is_ordered)
        firsts = {source_of(value): self.origin(value) for value in data}
        for result, value in zip(node.results, ir.operands(end), strict=False):
            if spec_of(result).ref == spec_of(value).ref:
                self._copies[result] = firsts.setdefault(source_of(value), result)

    def _pass_on(self, node: Operation, guard: PathCondition | None) -> None:
        """Enter, LoopCond and the switches give their first operand."""
        given, first = ir.operands(node)[0], node.results[0]
        if guard is not None and _is_read(given, first):
            self.steps[node] = GraphStep(node, guard, [given], [first], True)
            self.aliases.update(dict.fromkeys(node.results[1:-1], first))
        else:
            self.aliases.update(dict.fromkeys(node.results[:-1], given))

    def _switch(self, node: Operation, frame: Frame, guard: PathCondition | None) -> None:
        chooser, outputs = ir.operands(node)[1], node.results[:-1]
        if spec_of(chooser).ref:
            raise refusal(node, "its predicate is a ref, not a value that was read from one")
        predicate = Predicate(self.origin(chooser), len(outputs), type(node) is executor.SwitchNOp)
        if frame.condition is not None and chooser is frame.condition.results[0]:
            predicate = Predicate(chooser, 2, False)
        sides: list[PathCondition | None] = [{predicate: way} for way in range(len(outputs))]
        if (asked := self._asks_merge(predicate.value)) is not None:
            choice, position = asked
            if isinstance(choice, int):
                sides = [None, {}] if choice == position else [{}, None]
            elif position in choice.ways:
                way = choice.ways.index(position)
                if len(choice.ways) == 2:
                    sides = [{choice.predicate: 1 - way}, {choice.predicate: way}]
                elif outputs[0].first_use is None:
                    sides[1] = {choice.predicate: way}
        for output, side in zip(outputs, sides, strict=True):
            self._value_guards[output] = conjunction([guard, side])

    def _asks_merge(self, predicate: SSAValue) -> tuple[Choice | int, int] | None:
        """The choice of a Merge and a position, if a predicate is `value_index == position`.

        The gradient of a conditional's gradient tells in this way which branch was taken.
        """
        test = ir.producer(_inside(predicate))
        if test is None or test.name != "tf.Equal":
            return None
        index, wanted = map(self.origin, ir.operands(test))
        merge, position = ir.producer(index), constant_of(_inside(wanted))
        join = self.steps.get(merge) if merge else None
        if not isinstance(join, Join) or index is not join.node.results[1]:
            return None
        if position is None or position.spec.shape != ():
            return None
        return join.choice, position.elements()[0]

    def _exit(
        self, node: Operation, frame: Frame, guard: PathCondition | None
    ) -> PathCondition | None:
        if guard is None:
            return None
        if frame.predicate is None or guard.get(frame.predicate) != 0:
            raise refusal(node, "it does not follow the false side of a Switch on a LoopCond")
        return {predicate: way for predicate, way in guard.items() if predicate != frame.predicate}

    def _merge(self, node: Operation) -> PathCondition | None:
        """Dead control inputs do not make a Merge dead."""
        data = data_operands(node)
        live: dict[int, PathCondition] = {}
        for value, position in {v: i for i, v in reversed(list(enumerate(data)))}.items():
            if (guard := self.guard_of(value)) is not None:
                live[position] = guard
        if not live:
            return None
        first = live[min(live)]
        shared = {p: way for p, way in first.items() if all(g.get(p) == way for g in live.values())}
        if _merges_dense_shapes(node):
            always = [position for position, guard in live.items() if guard == shared]
            live = {always[0]: shared} if always else live
        is_ordered = any(_is_read(value, node.results[0]) for value in data)
        choice = _choice(node, live, shared)
        inputs = [data[position] for position in sorted(live)]
        outputs: list[SSAValue] = [node.results[0]]
        if node.results[1].first_use is not None:
            outputs.append(node.results[1])
        origins = {self.origin(value) for value in inputs}
        # A handle that every branch passes on is best not made a result of the conditional.
        if len(origins) == 1 and is_variable(outputs[0]):
            self.aliases[outputs.pop(0)] = origins.pop()
        self.steps[node] = Join(node, shared, inputs, outputs, is_ordered, choice)
        return shared


def _merges_dense_shapes(merge: Operation) -> bool:
    """Whether it may be the Merge of the two equal shapes in a conditional's sparse gradient.

    One of those can be a constant from outside the conditional, which TensorFlow then takes.
    """
    spec = spec_of(merge.results[0])
    is_shape = spec.dtype in ("i32", "i64") and spec.rank == 1 and not spec.ref
    return is_shape and merge.results[1].first_use is None


def _choice(merge: Operation, live: dict[int, PathCondition], known: PathCondition) -> Choice | int:
    position, guard = min(live.items(), key=lambda item: item[0])
    open_ = [p for p in guard if p not in known and all(p in other for other in live.values())]
    if not open_:
        if len(live) > 1:
            raise refusal(merge, "its inputs do not come from different sides of one Switch")
        return position
    predicate = open_[0]
    sides: list[dict[int, PathCondition]] = [{} for _ in range(predicate.ways)]
    for position, guard in live.items():
        sides[guard[predicate]][position] = guard
    if not all(sides):
        raise refusal(merge, "one side of a Switch that leads to it gives it no input")
    ways = [_choice(merge, side, known | {predicate: way}) for way, side in enumerate(sides)]
    return Choice(predicate, ways)
