"""The simplifications of control flow that a rule cannot say, as they change regions."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.dialect.ops import insert_op, replace_value
from tflower.dialect.traits import is_identity, source_of
from tflower.dialect.types import HANDLES, refine, spec_of
from tflower.flow.inlining import replace_with_block, splice
from tflower.flow.view import Body, Flow, region_flow
from tflower.rewrite.driver import Edit
from tflower.rules.canonical.control_flow import chosen_case, known_selector


def inline_known_branch(op: Operation) -> bool:
    flow = region_flow(op)
    selector = known_selector(flow.selector)
    if selector is None:
        return False
    index = chosen_case(selector, len(flow.bodies)) if flow.is_case else int(not selector)
    for result, value in zip(op.results, splice(flow.bodies[index].block, op), strict=True):
        replace_value(result, value, op)
    ir.erase(op)
    return True


def drop_branch_results(op: Operation) -> bool:
    """Drop each result that nothing uses, or for which every branch gives one outer value."""
    bodies = region_flow(op).bodies
    for result, *yielded in zip(op.results, *(body.yielded for body in bodies), strict=True):
        first, *others = (source_of(value, is_identity) for value in yielded)
        if others and all(other is first for other in others) and not spec_of(first).ref:
            replace_value(result, first, op)
    kept = [result.index for result in op.results if result.first_use is not None]
    if len(kept) == len(op.results):
        return False
    for body in bodies:
        _keep_operands(body.terminator, kept)
    ir.set_results(op, [op.results[index] for index in kept])
    return True


def cast_loop_inputs(op: Operation) -> bool:
    """Where the body knows more of a shape than the initial value's type, say so with a cast."""
    flow, changed = region_flow(op), False
    if flow.bodies[0].changes_carried_values:
        return False
    for index, (initial, arg) in enumerate(zip(flow.inputs, flow.bodies[1].args, strict=True)):
        given = spec_of(initial)
        plain = not given.ref and given.dtype not in HANDLES
        if plain and refine(given, spec_of(arg)).shape != given.shape:
            cast = insert_op(op, "Cast", [initial], [arg.type], Truncate=False)
            ir.set_operand(op, index, cast.results[0])
            changed = True
    return changed


def drop_carried_values(op: Operation) -> bool:
    """Stop carrying each value that the loop never changes, or on which nothing depends."""
    flow = region_flow(op)
    if flow.bodies[0].changes_carried_values:
        return False
    condition, step = flow.bodies
    carried = zip(flow.inputs, step.yielded, condition.args, step.args, op.results, strict=True)
    for initial, following, *stand_ins in list(carried):
        sources = (stand_ins[1], source_of(initial, is_identity))
        unchanged = source_of(following, is_identity) in sources
        if unchanged and not any(spec_of(value).ref for value in (initial, *stand_ins)):
            for value in stand_ins:
                replace_value(value, initial, op)
    kept, live_ops = _liveness(flow)
    if len(kept) == len(op.results):
        return False
    forwards = len(condition.yielded) > 1
    _keep_operands(condition.terminator, [0, *(index + 1 for index in kept if forwards)])
    _keep_operands(step.terminator, kept)
    for body in flow.bodies:
        for inner in reversed(ir.ops_in(body.block)[:-1]):
            if inner not in live_ops:
                ir.erase(inner)
        ir.set_args(body.block, [body.args[index] for index in kept])
    _keep_operands(op, kept)
    ir.set_results(op, [op.results[index] for index in kept])
    return True


def _liveness(loop: Flow) -> tuple[list[int], set[Operation]]:
    """The carried values, and the ops of both bodies, that have a bearing on anything."""
    condition, step = loop.bodies
    blocks = (condition.block, step.block)
    pending: list[SSAValue] = [condition.yielded[0]]
    pending += [step.args[r.index] for r in loop.op.results if r.first_use is not None]
    live_ops = {op for body in loop.bodies for op in _effects_of(body)}
    pending += [value for op in live_ops for value in _values_used_by(op)]
    kept: set[int] = set()
    while pending:
        value = pending.pop()
        owner = value.owner
        if isinstance(owner, Block):
            index: int = value.index  # type: ignore[attr-defined]
            if owner in blocks and index not in kept:
                kept.add(index)
                pending.append(step.yielded[index])
        elif owner.parent in blocks and owner not in live_ops:
            live_ops.add(owner)
            pending += _values_used_by(owner)
    return sorted(kept), live_ops


def _effects_of(body: Body) -> list[Operation]:
    return [op for op in ir.ops_in(body.block)[:-1] if not is_removable(op)]


def _values_used_by(op: Operation) -> list[SSAValue]:
    return [value for user in (op, *ir.walk(op)) for value in ir.operands(user)]


def _keep_operands(op: Operation, indices: Sequence[int]) -> None:
    operands = ir.operands(op)
    op.operands = [operands[index] for index in indices]
    # These describe operands or results by position.
    for name in ("T", "Tout", "output_shapes", "_output_shapes", "_read_only_resource_inputs"):
        op.attributes.pop(name, None)


def drop_cluster_results(op: Operation) -> bool:
    """Drop each result of a cluster that is a value from outside it."""
    (body,) = region_flow(op).bodies
    kept = []
    for result, value in zip(op.results, body.yielded, strict=True):
        if ir.block_of(value) is body.block or spec_of(value).ref:
            kept.append(result.index)
        else:
            replace_value(result, value, op)
    if len(kept) == len(op.results):
        return False
    _keep_operands(body.terminator, kept)
    ir.set_results(op, [op.results[index] for index in kept])
    return True


def drop_empty_launch(op: Operation) -> bool:
    (body,) = region_flow(op).bodies
    if body.terminator.prev_op is not None:
        return False
    replace_with_block(op, body.block)
    return True


def drop_trivial_graph(op: Operation) -> bool:
    """A graph of no node, or of one island that it fetches, runs in order like any other code."""
    block = op.regions[0].block
    *nodes, _ = ir.ops_in(block)
    fetched = not any(map(ir.is_unused, nodes))
    if [node.name for node in nodes] not in ([], ["tf_executor.island"]) or not fetched:
        return False
    for island in nodes:
        replace_with_block(island, island.regions[0].block)
    replace_with_block(op, block)
    return True


def drop_output_shapes(op: Operation) -> bool:
    """The result types say the same, and are kept up to date."""
    return op.attributes.pop("output_shapes", None) is not None


EDITS: dict[str, list[Edit]] = {
    "tf.IfRegion": [inline_known_branch, drop_branch_results],
    "tf.CaseRegion": [inline_known_branch, drop_branch_results],
    "tf.WhileRegion": [cast_loop_inputs, drop_carried_values],
    "tf_device.cluster": [drop_cluster_results],
    "tf_device.launch": [drop_empty_launch],
    "tf_executor.graph": [drop_trivial_graph],
    "tf.If": [drop_output_shapes],
    "tf.Case": [drop_output_shapes],
    "tf.While": [drop_output_shapes],
}
