"""The simplifications of control flow that a rule cannot say, as they change regions."""

from __future__ import annotations

from xdsl.ir import Operation

from tflower.analysis.dead_code import erase_dead, live_in_loop
from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.dialect.ops import replace_value
from tflower.dialect.traits import is_identity, source_of
from tflower.dialect.types import HANDLES, refine, spec_of
from tflower.flow.casts import insert_cast
from tflower.flow.inlining import inline_graph, replace_with_block, splice
from tflower.flow.threading import keep_results, pass_on_arguments
from tflower.flow.view import Flow, region_flow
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
    flow = region_flow(op)
    for result in op.results:
        first, *others = (source_of(value, is_identity) for value in flow.sources(result.index))
        if others and all(other is first for other in others) and not spec_of(first).ref:
            replace_value(result, first, op)
    return _keep(flow, {result.index for result in op.results if result.first_use is not None})


def _keep(flow: Flow, kept: set[int]) -> bool:
    changed = len(kept) < len(flow.op.results)
    if changed:
        keep_results(flow, kept)
    return changed


def cast_loop_inputs(op: Operation) -> bool:
    """Where the body knows more of a shape than the initial value's type, say so with a cast."""
    flow, changed = region_flow(op), False
    if flow.bodies[0].changes_carried_values:
        return False
    for index, (initial, arg) in enumerate(zip(flow.inputs, flow.bodies[1].args, strict=True)):
        given = spec_of(initial)
        plain = not given.ref and given.dtype not in HANDLES
        if plain and refine(given, spec_of(arg)).shape != given.shape:
            ir.set_operand(op, index, insert_cast(op, initial, arg.type))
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
    if len(condition.yielded) > 1:
        pass_on_arguments(condition)
    if not _keep(flow, live_in_loop(flow)):
        return False
    # Deeper ops are left to the driver, which keeps a table of the constants among them.
    erase_dead(op, may_go=lambda inner: inner.parent_op() is op and is_removable(inner))
    return True


def drop_cluster_results(op: Operation) -> bool:
    """Drop each result of a cluster that is a value from outside it."""
    flow, kept = region_flow(op), set()
    (body,) = flow.bodies
    for result, value in zip(op.results, body.yielded, strict=True):
        if ir.block_of(value) is body.block or spec_of(value).ref:
            kept.add(result.index)
        else:
            replace_value(result, value, op)
    return _keep(flow, kept)


def drop_empty_launch(op: Operation) -> bool:
    (body,) = region_flow(op).bodies
    if body.terminator.prev_op is not None:
        return False
    replace_with_block(op, body.block)
    return True


def drop_trivial_graph(op: Operation) -> bool:
    """A graph of no node, or of one island that it fetches, runs in order like any other code."""
    *nodes, _ = ir.children(op)
    fetched = not any(map(ir.is_unused, nodes))
    if [node.name for node in nodes] not in ([], ["tf_executor.island"]) or not fetched:
        return False
    inline_graph(op)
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
