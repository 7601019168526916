"""Puts the steps of each frame in the order in which they run, with each inner frame as a loop."""

from __future__ import annotations

from xdsl.ir import Operation

from tflower.dialect import executor, ir
from tflower.dialect.errors import op_error
from tflower.dialect.executor import data_operands
from tflower.dialect.traits import is_identity, is_variable
from tflower.dialect.traversal import topological_order
from tflower.dialect.types import spec_of
from tflower.flow.graphs import has_effect, is_back_edge
from tflower.passes.control_flow.executor.deadness import Deadness, Frame, refusal
from tflower.passes.control_flow.executor.steps import (
    GraphStep,
    Loop,
    LoopVariable,
    PathCondition,
    choosers,
)

_Unit = Operation | Frame


def steps_of(deadness: Deadness, frame: Frame) -> dict[GraphStep, bool]:
    """Each step, and whether an edge makes it wait for the body of this frame's loop.

    As in the interpreter, the first ready node in the text runs first, and a frame runs as soon
    as all of its Enters have.
    """
    waits: dict[_Unit, list[_Unit]] = {child: [*child.enters] for child in frame.children.values()}
    for node in frame.nodes:
        waits[node] = [p for p in map(ir.producer, deadness.inputs[node]) if p in deadness.inputs]
    waits |= {node: [child] for child in frame.children.values() for node in child.exits}
    steps, late, predicate = {}, set[_Unit](), frame.predicate
    for unit in (order := topological_order(waits)):
        step = _loop(deadness, unit) if isinstance(unit, Frame) else deadness.steps.get(unit)
        guard = None if isinstance(unit, Frame) else deadness.guards[unit]
        if predicate in (guard or {}) or not late.isdisjoint(waits[unit]):
            late.add(unit)
        if step is not None:
            steps[step] = unit in late
    stuck = waits.keys() - order
    for child in frame.children.values():
        if child in stuck:
            raise op_error(
                child.enters[-1],
                "is part of a loop that waits for one of its own results; if that is because its "
                "gradient was built under a control dependency on the loop, build it outside",
            )
    return steps


def _holds(guard: PathCondition | None, known: PathCondition) -> bool:
    return guard is not None and guard.items() <= known.items()


def _loop(deadness: Deadness, frame: Frame) -> Loop | None:
    """None for a loop that never runs."""
    condition, predicate = frame.condition, frame.predicate
    if condition is None or predicate is None:
        raise refusal(frame.enters[0], "its frame has no LoopCond")
    if (guard := deadness.guards[condition]) is None:
        return None
    outer = {p: way for enter in frame.enters for p, way in (deadness.guards[enter] or {}).items()}
    if not _holds(guard, outer):
        raise refusal(condition, "it is dead on one side of a Switch inside its loop")
    exits = [node for node in frame.exits if deadness.guards[node] is not None]
    for node in exits:
        if not _holds(deadness.guards[node], guard):
            raise refusal(node, "it may be dead although its loop runs")
    variables = [_carried(deadness, frame, merge, guard) for merge in frame.merges]
    loop = Loop(
        node=condition,
        guard=guard,
        inputs=[*(enter.results[0] for enter in frame.enters), *choosers(outer)],
        outputs=[node.results[0] for node in exits],
        is_ordered=False,
        predicate=predicate,
        condition=condition.results[0],
        variables=[variable for variable in variables if variable is not None],
        exits=[ir.operands(node)[0] for node in exits],
    )
    for step, is_late in steps_of(deadness, frame).items():
        way = step.guard.get(predicate)
        if way == 0:
            if not _only_forwards(step):
                raise refusal(step.node, "it lies between a loop's Switch and its Exit")
            deadness.aliases.update(dict.fromkeys(step.outputs, *step.inputs))
            continue
        if way is None and is_late and step.is_ordered:
            raise refusal(step.node, "it waits for a loop's body, yet runs when that does not")
        if not _holds(guard, step.guard) and has_effect(step.node):
            raise refusal(step.node, "it has an effect even when the loop around it is dead")
        (loop.header if way is None else loop.body).append(step)
        loop.is_ordered |= step.is_ordered
    carried = (value for variable in loop.variables for value in variable[1:])
    loop.is_ordered |= any(spec_of(value).ref for value in (*carried, *loop.exits))
    return loop


def _only_forwards(step: GraphStep) -> bool:
    """TF1 gates the gradient of an inner loop with an Identity on each side of its Switch."""
    if type(step.node) is not executor.IslandOp or len(step.inputs) > 1 or step.is_ordered:
        return False
    return all(map(is_identity, ir.children(step.node)[:-1]))


def _carried(
    deadness: Deadness, frame: Frame, merge: Operation, guard: PathCondition
) -> LoopVariable | None:
    """None for a handle that goes round unchanged, which the loop can capture."""
    data, output = data_operands(merge), merge.results[0]
    initial = [value for value in data if type(ir.producer(value)) is executor.EnterOp]
    if len(data) != 2 or len(initial) != 1:
        raise refusal(merge, "it does not merge one Enter with one NextIteration")
    if merge.results[1].first_use is not None:
        raise refusal(merge, "the value_index of a loop's Merge is used")
    sink = deadness.sinks[ir.producer(next(filter(is_back_edge, data)))]
    following = ir.operands(sink)[1]
    assert frame.predicate is not None
    if deadness.frames.get(following, frame) is not frame:
        raise refusal(sink, "it lies in another frame than its Merge")
    if not _holds(deadness.guards[merge], guard):
        raise refusal(merge, "it may be dead although its loop runs")
    if not _holds(deadness.guards[sink], guard | {frame.predicate: 1}):
        raise refusal(sink, "it may be dead although its loop goes on")
    if is_variable(output) and deadness.origin(following) is output:
        deadness.aliases[output] = initial[0]
        return None
    return LoopVariable(merge, initial[0], following)
