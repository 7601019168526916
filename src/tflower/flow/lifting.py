"""Lifts variables out of control flow: reads go before an op, values through, assigns after."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, Kind
from tflower.dialect.errors import op_error
from tflower.dialect.functions import symbol_name
from tflower.dialect.ops import insert_op, make_op
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import READ, forwards_gradient, is_handle, is_identity
from tflower.dialect.types import refine, spec_of
from tflower.dialect.variables import check_variable_names, variable_name
from tflower.flow.accesses import Accesses, content_spec, is_local, merge_named_handles, scan
from tflower.flow.threading import (
    CopyingSpecializer,
    thread_args,
    thread_inputs,
    thread_results,
    thread_yields,
)
from tflower.flow.view import Body, Flow, flow_of

_INLINE_FIRST = "run -inline=all first"


class _Variable(NamedTuple):
    """`source` is the position of its handle among the op's inputs, or the handle itself."""

    source: int | SSAValue
    type: Attribute
    slot: int | None
    """Where its value goes in, unless the regions can simply see it."""
    out: int | None
    """Where its value comes out."""
    written: bool


class _Edit(NamedTuple):
    """How the bodies of an op were changed, and so how the op has to be."""

    variables: list[_Variable]
    handle_results: dict[int, int | SSAValue]
    result_types: dict[int, list[Attribute]]


class Lifter:
    def __init__(self, module: Operation) -> None:
        check_variable_names(module)
        self._symbols = Symbols(module)
        self._specializer = CopyingSpecializer(self._symbols, "_resource_lifted", module)
        self._edits: dict[int, _Edit] = {}
        self._seen: dict[int, FuncOp] = {}
        self._open: set[int] = set()
        self._handle_free: set[Operation] = set()
        self._namers: dict[tuple[str, str], FuncOp] = {}

    def start_function(self, function: FuncOp, hoist_handles: bool = False) -> None:
        """Call before anything in a function that is run from outside is lifted."""
        self._namers = {}
        self._enter_function(function, hoist_handles)

    def _enter_function(self, function: FuncOp, hoist_handles: bool) -> None:
        self._seen[id(function)] = function
        merge_named_handles(function, hoist_handles)
        for op in ir.walk(function):
            if (name := variable_name(op)) and (
                other := self._namers.setdefault(name, function)
            ) is not function:
                problem = f"names the variable '{name[1]}', and so does @{symbol_name(other)}"
                raise op_error(op, f"{problem}; {_INLINE_FIRST}")

    def lift_inside(self, block: Block) -> dict[SSAValue, Accesses]:
        """Free the control flow in a block of handles, remove its local variables, and scan it."""
        for op in ir.ops_in(block):
            if op.name in FORMS:
                self.lift(op)
            elif forwards_gradient(op):
                _bypass(op)
        found = scan(block, self._handle_free)
        yielded = set(ir.operands(block.last_op)) if block.last_op else set()
        for op in ir.ops_in(block):
            for handle in filter(is_local, op.results):
                accesses = found.get(handle, Accesses())
                if not accesses.others and handle not in yielded:
                    accesses.forward(None, initialized=False)
                    found.pop(handle, None)
                    ir.erase(op)
        return found

    def lift(self, op: Operation) -> None:
        flow = flow_of(op, self._symbols)
        assert flow is not None
        first: dict[SSAValue, int] = {}
        canonical = {i: first.setdefault(v, i) for i, v in enumerate(flow.inputs) if is_handle(v)}
        if not (flow.has_regions or canonical or any(map(is_handle, op.results))):
            for body in flow.bodies:
                if body.function and body.is_one_block and id(body.function) not in self._seen:
                    self._enter_function(body.function, hoist_handles=False)
                    self.lift_inside(body.block)
            return
        originals = {id(self._specializer.original(b.function)) for b in flow.bodies if b.function}
        if originals & self._open:
            raise op_error(op, "passes a variable to a recursive function; write it as a loop")
        way = tuple(canonical.items()) if flow.kind is Kind.CALL else op
        flow = self._specializer.specialize(flow, way, changes_signature=True)
        edit = None if flow.has_regions else self._edits.get(id(flow.bodies[-1].function))
        reads: dict[int | SSAValue, SSAValue] = {}
        if edit is None:
            self._open |= originals
            edit = self._edit_bodies(flow, canonical, reads)
            self._open -= originals
            if flow.kind is Kind.CALL and not flow.has_regions:
                self._edits[id(flow.bodies[0].function)] = edit
        _edit_op(flow, edit, reads)

    def _edit_bodies(
        self, flow: Flow, canonical: dict[int, int], reads: dict[int | SSAValue, SSAValue]
    ) -> _Edit:
        inputs = flow.inputs
        for body in flow.bodies:
            if body.function is not None:
                self._enter_function(body.function, hoist_handles=False)
            for index, first in canonical.items():
                ir.replace_uses(
                    body.args[index], inputs[index] if flow.has_regions else body.args[first]
                )
        scans = [self.lift_inside(body.block) for body in flow.bodies]
        if flow.has_regions and flow.kind is not Kind.CALL:
            for op in (op for body in flow.bodies for op in ir.ops_in(body.block)):
                if variable_name(op) and flow.op.parent:
                    ir.move(op, flow.op.parent, flow.op)
        handle_results = _handle_results(flow, canonical)
        sources: list[int | SSAValue] = list(dict.fromkeys(canonical.values()))
        if flow.has_regions:
            used = dict.fromkeys(handle for found in scans for handle in found)
            sources = [handle for handle in used if _is_outside(handle, flow.op)]
        planned = _plan(flow, sources, scans)
        result_types = _thread_values(flow, planned, [*canonical], [*handle_results], reads)
        return _Edit([variable for variable, _ in planned], handle_results, result_types)


def _bypass(op: Operation) -> None:
    """Handles go around a forwarding op, and so do other values if the op means nothing more."""
    bypassed = False
    for result, operand in zip(op.results, ir.operands(op), strict=True):
        is_same = result.type == operand.type and not spec_of(operand).ref
        if is_handle(result) or (is_same and is_identity(op)):
            ir.replace_uses(result, operand)
            bypassed = True
    if ir.is_unused(op) and (bypassed or is_identity(op)):
        ir.erase(op)


def _is_outside(handle: SSAValue, op: Operation) -> bool:
    return not op.is_ancestor(handle.owner)


def _inner(body: Body, source: int | SSAValue) -> SSAValue:
    return body.args[source] if isinstance(source, int) else source


def _handle_results(flow: Flow, canonical: dict[int, int]) -> dict[int, int | SSAValue]:
    """For each result that is a handle, the input position or outer value that it always is."""

    def source(body: Body, value: SSAValue) -> int | SSAValue | None:
        if flow.has_regions:
            return value if _is_outside(value, flow.op) else None
        return value.index if value.owner is body.block else None  # type: ignore[attr-defined]

    found = {}
    for index in (i for i, result in enumerate(flow.op.results) if is_handle(result)):
        sources = {source(body, body.yielded[index]) for body in flow.producers}
        if flow.kind is Kind.LOOP:
            sources.add(flow.inputs[index] if flow.has_regions else canonical[index])
        only = sources.pop()
        if only is not None and not sources:
            found[index] = only
        elif flow.kind is Kind.LOOP:
            problem = f"Result #{index} is not tied to arg #{index} of the body"
            raise op_error(flow.op, f"{problem}: a loop must carry the same variable in every step")
        elif flow.kind is Kind.BRANCH:
            problem = f"unsupported output: resource result #{index} does not alias a single input"
            raise op_error(flow.op, f"{problem}; read or assign the variable inside each branch")
        elif (callee := flow.bodies[0].function) is not None:
            problem = "unsupported function call: resource return value does not alias an input."
            raise op_error(callee, f"{problem} Make the variable in the caller, or {_INLINE_FIRST}")
    return found


def _plan(
    flow: Flow, sources: Sequence[int | SSAValue], scans: Sequence[dict[SSAValue, Accesses]]
) -> list[tuple[_Variable, list[Accesses]]]:
    planned = []
    next_slot, next_out = len(flow.inputs), len(flow.op.results)
    for source in sources:
        handles = [_inner(body, source) for body in flow.bodies]
        accesses = [found.get(h, Accesses()) for found, h in zip(scans, handles, strict=True)]
        if others := [user for a in accesses for user in a.others]:
            if flow.has_regions:
                continue
            raise op_error(
                others[0], "uses a variable, but is no read or assign; decompose it first"
            )
        outer = flow.inputs[source] if isinstance(source, int) else source
        content = content_spec([*handles, outer], accesses)
        if content and is_local(outer) and any(a.asks_if_set for a in accesses):
            # The answer will be yes, and this read is refused unless that is so.
            insert_op(flow.op, "ReadVariableOp", [outer], [content.type])
        if content is None or not any(a.dtype for a in accesses):
            for a in accesses:
                a.forward(None)
            continue
        if flow.kind is Kind.LOOP and accesses[0].writes:
            raise op_error(flow.op, "found resource write in loop condition. Move it into the body")
        if flow.kind is Kind.CALL and accesses[0].reads_first:  # what the read says is sure to hold
            first = next(op for op in accesses[0].ops if op.name == READ)
            content = refine(content, spec_of(first.results[0]))
        written = any(a.writes for a in accesses)
        slot = source if isinstance(source, int) else None
        if flow.kind is Kind.LOOP and slot is None and written:
            slot, next_slot = next_slot, next_slot + 1
        out = slot if flow.kind is Kind.LOOP else None
        if flow.kind is not Kind.LOOP and written:
            out, next_out = next_out, next_out + 1
        planned.append((_Variable(source, content.type, slot, out, written), accesses))
    return planned


def _read(flow: Flow, variable: _Variable, reads: dict[int | SSAValue, SSAValue]) -> SSAValue:
    source = variable.source
    if source not in reads:
        handle = flow.inputs[source] if isinstance(source, int) else source
        reads[source] = insert_op(flow.op, "ReadVariableOp", [handle], [variable.type]).results[0]
    return reads[source]


def _thread_values(
    flow: Flow,
    planned: Sequence[tuple[_Variable, list[Accesses]]],
    handle_inputs: Sequence[int],
    handle_results: Sequence[int],
    reads: dict[int | SSAValue, SSAValue],
) -> dict[int, list[Attribute]]:
    """Edit each body. Returns the plan for the op's results."""
    slots: dict[int, list[Attribute]] = {index: [] for index in handle_inputs}
    slots |= {v.slot: [v.type] for v, _ in planned if v.slot is not None}
    results: dict[int, list[Attribute]] = {index: [] for index in handle_results}
    for variable, accesses in planned:
        needed = any(a.reads_first or (variable.written and not a.writes) for a in accesses)
        if variable.slot is not None or needed:
            _read(flow, variable, reads)
    for position, body in enumerate(flow.bodies):
        produces = body in flow.producers
        args = thread_args(body, slots)
        yields: dict[int, list[SSAValue]] = {index: [] for index in handle_results}
        for variable, accesses in planned:
            initial = (
                reads.get(variable.source) if variable.slot is None else args[variable.slot][0]
            )
            final = accesses[position].forward(initial)
            if variable.out is not None and final is not None and produces:
                # A later forwarding may still replace `final`, so a user has to hold it meanwhile.
                yields[variable.out] = [
                    insert_op(body.terminator, "Identity", [final], [final.type]).results[0]
                ]
                results[variable.out] = [final.type if flow.kind is Kind.CALL else variable.type]
        if produces:
            thread_yields(body, yields)
            for (held,) in filter(None, yields.values()):
                ir.replace(held.owner, held.owner.operands)  # type: ignore[arg-type, union-attr]
            thread_yields(body, {})
    return results


def _edit_op(flow: Flow, edit: _Edit, reads: dict[int | SSAValue, SSAValue]) -> None:
    op, inputs = flow.op, flow.inputs

    def handle(source: int | SSAValue) -> SSAValue:
        return inputs[source] if isinstance(source, int) else source

    for index, source in edit.handle_results.items():
        ir.replace_uses(op.results[index], handle(source))
    plan: dict[int, list[SSAValue]] = {i: [] for i, value in enumerate(inputs) if is_handle(value)}
    plan |= {v.slot: [_read(flow, v, reads)] for v in edit.variables if v.slot is not None}
    thread_inputs(flow, plan)
    results, following = thread_results(flow, edit.result_types), op.next_op
    for variable in edit.variables:
        if variable.written and variable.out is not None:
            operands = [handle(variable.source), results[variable.out][0]]
            attrs = {"validate_shape": False}
            make_op("AssignVariableOp", operands, (), op.location, attrs, op.parent, following)
