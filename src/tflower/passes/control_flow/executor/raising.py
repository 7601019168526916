"""Writes the steps of a TF1 graph as ops that run in order, in conditionals and loops."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from tflower.analysis.dead_code import erase_dead
from tflower.dialect import ir
from tflower.dialect.executor import IslandOp, data_operands
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import TFOp, attr_value, make_op
from tflower.dialect.types import HANDLES, Spec, refine, spec_of
from tflower.flow.casts import cast_in
from tflower.flow.graphs import has_effect, running_nodes
from tflower.flow.inlining import replace_with_block
from tflower.passes.control_flow.executor.conditionals import (
    Conditional,
    Conditionals,
    make_constant,
)
from tflower.passes.control_flow.executor.deadness import Deadness, refusal
from tflower.passes.control_flow.executor.frames import steps_of
from tflower.passes.control_flow.executor.plain_frames import dissolve_plain_frames
from tflower.passes.control_flow.executor.schedule import ends_conditional, schedule
from tflower.passes.control_flow.executor.steps import (
    Choice,
    GraphStep,
    Join,
    Loop,
    PathCondition,
    Predicate,
)

_BOOL, _INDEX = Spec("i1"), Spec("i32")


def raise_graph(graph: Operation) -> None:
    """Replace a graph with what it does. Nodes that do not run go."""
    dissolve_plain_frames(graph)
    deadness = Deadness(running_nodes(graph))
    fetch = terminator_of(graph.regions[0].block)
    if deadness.straddlers:
        raise refusal(deadness.straddlers[0], "its inputs lie in different frames")
    fetched = data_operands(fetch)
    for index, value in enumerate(fetched):
        if deadness.frames.get(value, deadness.root) is not deadness.root:
            raise refusal(fetch, f"operand {index} lies inside a loop, with no Exit")
        if deadness.guard_of(value) != {}:
            raise refusal(fetch, f"operand {index} is dead on one side of a Switch, with no Merge")
    writer, block = _Writer(deadness), Block()
    writer.write(list(steps_of(deadness, deadness.root)), {}, block)
    results = [writer.value(value, block, fetch) for value in fetched]
    make_op("Yield", results, (), fetch.location, block=block)
    writer.conditionals.finish()
    erase_dead(block)  # the pivots, and the ops that were repeated where they are needed
    replace_with_block(graph, block)


class _Writer:
    def __init__(self, deadness: Deadness) -> None:
        self._resolve = deadness.resolve
        self._values: dict[SSAValue, SSAValue] = {}
        self.conditionals = Conditionals()

    def _find(self, old: SSAValue, block: Block) -> SSAValue:
        old = self._resolve(old)
        return self.conditionals.reach(self._values.get(old, old), block)

    def value(
        self, old: SSAValue, block: Block, user: Operation, like: SSAValue | None = None
    ) -> SSAValue:
        """What stands for a value of the graph, cast only if its type says less than `like`'s."""
        new, wanted = self._find(old, block), (like or old).type
        have, want = spec_of(new), spec_of(like or old)
        if have.ref == want.ref and (have.dtype in HANDLES or refine(have, want) == have):
            return new
        return cast_in(block, new, wanted, user.location)

    def write(self, steps: Sequence[GraphStep], known: PathCondition, block: Block) -> None:
        for predicate, batch in schedule(steps, known, self._resolve):
            step = batch[0]
            if predicate is not None:
                self._conditional(predicate, batch, known, block)
            elif isinstance(step, Loop):
                self._loop(step, known, block)
            elif isinstance(step, Join):
                self._bind(step.outputs, self._chosen(step, step.choice, block))
            elif isinstance(step.node, IslandOp):
                self._island(step, block)
            else:
                read = self.value(step.inputs[0], block, step.node, step.outputs[0])
                self._bind(step.outputs, [read])

    def _bind(self, olds: Sequence[SSAValue], news: Sequence[SSAValue]) -> None:
        self._values.update(zip(olds, news, strict=True))

    def _island(self, step: GraphStep, block: Block) -> None:
        island = step.node
        mapping = {old: self.value(old, block, island) for old in step.inputs}
        *ops, end = ir.children(island)
        # Only ops of TensorFlow take a more exact type than the one they were written with.
        for op in ir.walk(island)[:-1]:
            for old in ir.operands(op):
                if old in mapping and not isinstance(op, TFOp):
                    mapping[old] = cast_in(block, mapping[old], old.type, op.location)
        for op in ops:
            ir.clone(op, mapping, block)
        self._bind(step.outputs, [mapping[value] for value in ir.operands(end)])

    def _open(self, predicate: Predicate, block: Block, node: Operation) -> Conditional:
        ways = predicate.ways if predicate.is_index else None
        chooser = self._find(predicate.value, block)
        return self.conditionals.open(block, chooser, ways, node.location)

    def _conditional(
        self, predicate: Predicate, steps: list[GraphStep], known: PathCondition, block: Block
    ) -> None:
        joins: list[tuple[Join, Choice]] = []
        branches: list[list[GraphStep]] = [[] for _ in range(predicate.ways)]
        for step in steps:
            if ends_conditional(step, known):
                assert isinstance(step, Join) and isinstance(step.choice, Choice)
                joins.append((step, step.choice))
            else:
                branches[step.guard[predicate]].append(step)
        conditional = self._open(predicate, block, (joins[0][0] if joins else steps[0]).node)
        for way, branch in enumerate(conditional.blocks):
            self.write(branches[way], known | {predicate: way}, branch)
        for join, choice in joins:
            self._bind(join.outputs, self._merged(join, choice, conditional))
        self.conditionals.end(conditional)

    def _merged(self, join: Join, choice: Choice, conditional: Conditional) -> list[SSAValue]:
        pairs = zip(choice.ways, conditional.blocks, strict=True)
        rows = zip(*(self._chosen(join, way, block) for way, block in pairs), strict=True)
        return [
            conditional.add_result(output.type, row)
            for output, row in zip(join.outputs, rows, strict=True)
        ]

    def _chosen(self, join: Join, choice: Choice | int, block: Block) -> list[SSAValue]:
        """The outputs of a Merge, at a place where `choice` is all that is left to decide."""
        merge = join.node
        if isinstance(choice, Choice):
            conditional = self._open(choice.predicate, block, merge)
            merged = self._merged(join, choice, conditional)
            self.conditionals.end(conditional)
            return merged
        return [
            self.value(ir.operands(merge)[choice], block, merge, output)
            if output is merge.results[0]
            else make_constant(block, _INDEX, choice, merge.location)
            for output in join.outputs
        ]

    def _loop(self, loop: Loop, known: PathCondition, block: Block) -> None:
        """A WhileRegion's condition gives nothing but the predicate, and should do nothing else.

        Where the header does more, it runs before the loop and again at the end of the body,
        and the loop carries what it gives.
        """
        node, merged = loop.node, [variable.merge.results[0] for variable in loop.variables]
        given = self._given_by_header(loop)
        is_rotated = bool(given) or any(map(_acts, loop.header))
        carried = [*merged, *given]
        if is_rotated and (condition := self._resolve(loop.condition)) not in carried:
            carried.append(condition)

        def start_iteration(values: list[SSAValue], at: Block) -> list[SSAValue]:
            entering = [self.value(v, at, node, m) for v, m in zip(values, merged, strict=True)]
            if not is_rotated:
                return entering
            self._bind(merged, entering)
            self.write(loop.header, known, at)
            return [self.value(value, at, node) for value in carried]

        # The condition may be a value from outside, whose meaning must outlive this loop.
        outside = {value: self._values.get(value, value) for value in carried[len(merged) :]}
        initial = start_iteration([variable.initial for variable in loop.variables], block)
        types = [value.type for value in carried]
        test, body = Block(arg_types=types), Block(arg_types=types)
        self._bind(carried, test.args)
        if not is_rotated:
            self.write(loop.header, known, test)
        goes_on = cast_in(test, self._find(loop.condition, test), _BOOL.type, node.location)
        make_op("Yield", [goes_on], (), node.location, block=test)
        self._bind(carried, body.args)
        self.write(loop.body, known | {loop.predicate: 1}, body)
        following = start_iteration([variable.following for variable in loop.variables], body)
        make_op("Yield", following, (), node.location, block=body)

        parallel = attr_value(ir.defining_op(loop.inputs[0]), "parallel_iterations", 10)
        attrs = {"is_stateless": False, "parallel_iterations": parallel}
        # Without this, TensorFlow assumes that each value keeps the shape that it starts with.
        if any(spec_of(value).static_shape is None for value in carried):
            attrs["shape_invariant"] = UnitAttr()
        op = make_op("WhileRegion", initial, types, node.location, attrs, block)
        ir.add_regions(op, [test, body])
        self._bind(carried, op.results)
        pairs = zip(loop.exits, loop.outputs, strict=True)
        self._bind(loop.outputs, [self.value(old, block, node, like) for old, like in pairs])
        self._values.update(outside)

    def _given_by_header(self, loop: Loop) -> list[SSAValue]:
        """The values that the header computes for the body or an Exit."""
        makers = {output: step for step in loop.header for output in step.outputs}
        used = [value for step in loop.body for value in step.needs()]
        used += [*loop.exits, *(variable.following for variable in loop.variables)]
        given = [value for value in dict.fromkeys(map(self._resolve, used)) if value in makers]
        for value in given:
            if not makers[value].guard.keys() <= loop.guard.keys():
                cause = "it lies in a branch of a loop's condition, and the loop's body uses it"
                raise refusal(makers[value].node, cause)
        return given


def _acts(step: GraphStep) -> bool:
    if isinstance(step, Loop):
        return any(map(_acts, (*step.header, *step.body)))
    return has_effect(step.node)
