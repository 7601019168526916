"""Brings code into the few forms that the backward sweep knows.

Afterwards loops and branches have regions, a loop carries only what changes, a ref is read by
an `Identity` alone, and the calls that remain are of pure functions that several places share.
Every value of the code lives on, so a caller may keep hold of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import BRANCH_REGIONS, CALLS, FORMS, Kind, callee_names, is_stateless
from tflower.dialect.effects import is_deterministic
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import insert_op, make_op, operand_defs
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import is_identity, is_state, source_of
from tflower.dialect.types import Spec, refine, spec_of
from tflower.flow.casts import as_bool, insert_cast, read_ref
from tflower.flow.inlining import hand_down_device
from tflower.flow.threading import keep_results
from tflower.flow.view import Body, Flow, flow_of, region_flow
from tflower.rewrite.emitter import inherited_attrs


def stand_in(op: Operation, values: Sequence[SSAValue]) -> None:
    """Erase an op, and make each of its results an `Identity` of one of `values`."""
    for result, value in zip(op.results, values, strict=True):
        ir.set_results(insert_op(op, "Identity", [value]), [result])
    ir.erase(op)


def _passed_as(value: SSAValue, wanted: Spec, before: Operation) -> SSAValue:
    if not wanted.ref:
        value = read_ref(value, before)
    better = refine(spec_of(value), wanted)
    return value if better == spec_of(value) else insert_cast(before, value, better.type)


def _read_refs(op: Operation) -> None:
    """A backward op that used the ref itself would see later writes."""
    operands = ir.operands(op)
    if op.name not in ("tf.Identity", "tf.Yield") and any(spec_of(value).ref for value in operands):
        for index, arg in enumerate(operand_defs(op)):
            if not arg.ref:
                ir.set_operand(op, index, read_ref(operands[index], op))


class Flattener:
    def __init__(self, module: Operation, symbols: Symbols) -> None:
        self._symbols = symbols
        calls = (op for op in ir.walk(module) if op.name in FORMS)
        self._mentions = Counter(name for op in calls for name in callee_names(op))
        self._purity: dict[Region, bool] = {}
        self._open: set[Region] = set()

    def flatten(self, ops: Sequence[Operation]) -> None:
        for op in ops:
            flow = flow_of(op, self._symbols)
            if flow is None:
                _read_refs(op)
            elif all(body.is_one_block and body.region not in self._open for body in flow.bodies):
                if flow.kind is Kind.LOOP:
                    self._loop(flow)
                elif flow.kind is Kind.BRANCH:
                    self._branch(flow)
                elif self.shared_callee(op) is None:
                    self._inline(flow)

    def shared_callee(self, op: Operation) -> FuncOp | None:
        """Such a callee gets one gradient function, as copies could multiply without bound."""
        if op.name not in CALLS or any(map(is_state, (*op.operands, *op.results))):
            return None
        (name,) = callee_names(op)
        callee = self._symbols[name]
        return callee if self._mentions[name] > 1 and self._is_pure(Body.of(callee)) else None

    def _is_pure(self, body: Body) -> bool:
        if body.region not in self._purity:
            self._purity[body.region] = False  # the answer for a function that calls itself
            self._purity[body.region] = body.is_one_block and all(
                is_deterministic(op)
                if (flow := flow_of(op, self._symbols)) is None
                else all(map(self._is_pure, flow.bodies))
                for op in ir.ops_in(body.block)[:-1]
            )
        return self._purity[body.region]

    def _copy(self, body: Body, arguments: Sequence[SSAValue], before: Operation) -> list[SSAValue]:
        """Put a function's flattened code in front of an op. Returns what it yields."""
        mapping: dict[SSAValue, SSAValue] = {
            arg: _passed_as(value, spec_of(arg), before)
            for arg, value in zip(body.args, arguments, strict=True)
        }
        ops = [ir.clone(op, mapping, before.parent, before) for op in ir.ops_in(body.block)[:-1]]
        self._open.add(body.region)
        self.flatten(ops)
        self._open.discard(body.region)
        return [mapping.get(value, value) for value in body.yielded]

    def _inline(self, flow: Flow) -> None:
        op, (body,) = flow.op, flow.bodies
        if body.function is not None:
            return stand_in(op, self._copy(body, flow.inputs, op))
        assert op.parent is not None
        ops = ir.ops_in(body.block)[:-1]
        hand_down_device(op, ops)
        for inner in ops:
            ir.move(inner, op.parent, op)
        self.flatten(ops)
        stand_in(op, list(body.yielded))

    def _block_of(self, flow: Flow, body: Body) -> Block:
        """A flattened block for a body, in no region yet."""
        if body.function is None:
            self.flatten(ir.ops_in(body.block))
            return body.region.detach_block(body.block)
        block = Block(arg_types=body.block.arg_types if flow.kind is Kind.LOOP else ())
        end = make_op("Yield", (), (), flow.op.location, None, block)
        end.operands = self._copy(body, block.args or flow.inputs, end)
        return block

    def _branch(self, flow: Flow) -> None:
        op = flow.op
        selector = flow.selector if flow.is_case else as_bool(flow.selector, op)
        blocks = [self._block_of(flow, body) for body in flow.bodies]
        _replace_with_regions(op, [selector], blocks)

    def _loop(self, flow: Flow) -> None:
        if flow.bodies[0].changes_carried_values:
            return
        condition, step = blocks = [self._block_of(flow, body) for body in flow.bodies]
        test, inputs = terminator_of(condition), flow.inputs
        test.operands = [as_bool(ir.operands(test)[0], test)]
        op, yielded = _replace_with_regions(flow.op, inputs, blocks), terminator_of(step).operands
        fixed = [i for i, v in enumerate(yielded) if source_of(v, is_identity) is step.args[i]]
        for index in fixed:
            value = _passed_as(inputs[index], spec_of(step.args[index]), op)
            for block in blocks:
                ir.replace_uses(block.args[index], value)
        for index in fixed:
            ir.set_results(insert_op(op, "Identity", [inputs[index]]), [op.results[index]])
        keep_results(region_flow(op), set(range(len(inputs))).difference(fixed))


def _replace_with_regions(
    op: Operation, operands: Sequence[SSAValue], blocks: Sequence[Block]
) -> Operation:
    """The new op takes over the results."""
    attrs: dict[str, Attribute | bool] = {**inherited_attrs(op)}
    attrs["is_stateless"] = is_stateless(op)
    for key in ("shape_invariant", "parallel_iterations"):
        if (attr := op.get_attr_or_prop(key)) is not None:
            attrs[key] = attr
    made = insert_op(op, f"{FORMS[op.name].stem}Region", operands, (), **attrs)
    ir.set_results(made, op.results)
    ir.add_regions(made, blocks)
    ir.erase(op)
    return made


def has_plain_regions(op: Operation) -> bool:
    """Whether it is a loop or a branch in the form that flattening gives."""
    if op.name == "tf.WhileRegion":
        return len(ir.operands(terminator_of(op.regions[0].block))) == 1
    return op.name in BRANCH_REGIONS
