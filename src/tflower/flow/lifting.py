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
from tflower.dialect.ops import find_ops, insert_op, make_op
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import READ, forwards_gradient, is_handle, is_identity
from tflower.dialect.types import Spec, refine, spec_of
from tflower.dialect.variables import VARIABLE_OPS, check_variable_names, variable_name
from tflower.flow.accesses import (
    LOCAL_MAKERS,
    Accesses,
    find_accesses,
    insert_read,
    is_local,
    merge_named_handles,
)
from tflower.flow.threading import (
    CopyingSpecializer,
    thread_args,
    thread_inputs,
    thread_results,
    thread_yields,
)
from tflower.flow.view import Body, Flow, flow_of

_INLINE_FIRST = "run -inline=all first"


_Source = int | SSAValue
"""The position of a handle among an op's inputs, or the handle itself if regions can see it."""


def _handle(source: _Source, inputs: Sequence[SSAValue]) -> SSAValue:
    return inputs[source] if isinstance(source, int) else source


class _Lifted(NamedTuple):
    source: _Source
    type: Attribute
    slot: int | None
    """Where its value goes in, unless the regions can simply see it."""
    out: int | None
    """Where its value comes out."""
    written: bool


class _Edit(NamedTuple):
    """How the bodies of an op were changed, and so how the op has to be."""

    variables: list[_Lifted]
    handle_results: dict[int, _Source]
    result_types: dict[int, list[Attribute]]


class Lifter:
    def __init__(self, module: Operation) -> None:
        check_variable_names(module)
        self._symbols = Symbols(module)
        self._specializer = CopyingSpecializer(self._symbols, "_resource_lifted", module)
        self._edits: dict[FuncOp | None, _Edit] = {}
        self._seen: set[FuncOp] = set()
        self._open: set[FuncOp] = set()
        self._handle_free: set[Operation] = set()
        self._namers: dict[tuple[str, str], FuncOp] = {}

    def start_function(self, function: FuncOp, hoist_handles: bool = False) -> None:
        """Call before anything in a function that is run from outside is lifted."""
        self._namers = {}
        self._enter_function(function, hoist_handles)

    def _enter_function(self, function: FuncOp, hoist_handles: bool) -> None:
        self._seen.add(function)
        merge_named_handles(function, hoist_handles)
        for op in find_ops(function, VARIABLE_OPS):
            name = variable_name(op)
            if name and (other := self._namers.setdefault(name, function)) is not function:
                problem = f"names the variable '{name[1]}', and so does @{symbol_name(other)}"
                raise op_error(op, f"{problem}; {_INLINE_FIRST}")

    def lift_inside(self, block: Block) -> dict[SSAValue, Accesses]:
        """Free the control flow in a block of handles, remove its local variables, and scan it."""
        for op in ir.ops_in(block):
            if op.name in FORMS:
                self.lift(op)
            elif forwards_gradient(op):
                _bypass(op)
        found = find_accesses(block, self._handle_free)
        yielded = set(ir.operands(block.last_op)) if block.last_op else set()
        for op in [op for op in ir.ops_in(block) if op.name in LOCAL_MAKERS]:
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
                if body.function and body.is_one_block and body.function not in self._seen:
                    self._enter_function(body.function, hoist_handles=False)
                    self.lift_inside(body.block)
            return
        originals = set(map(self._specializer.original, flow.callees))
        if originals & self._open:
            raise op_error(op, "passes a variable to a recursive function; write it as a loop")
        way = tuple(canonical.items()) if flow.kind is Kind.CALL else op
        flow = self._specializer.specialize(flow, way, changes_signature=True)
        edit = self._edits.get(flow.bodies[-1].function)
        reads: dict[_Source, SSAValue] = {}
        if edit is None:
            self._open |= originals
            edit = self._edit_bodies(flow, canonical, reads)
            self._open -= originals
            if flow.kind is Kind.CALL and not flow.has_regions:
                self._edits[flow.callees[0]] = edit
        _edit_op(flow, edit, reads)

    def _edit_bodies(
        self, flow: Flow, canonical: dict[int, int], reads: dict[_Source, SSAValue]
    ) -> _Edit:
        for body in flow.bodies:
            if body.function is not None:
                self._enter_function(body.function, hoist_handles=False)
            handles = flow.inputs if flow.has_regions else body.args
            for index, first in canonical.items():
                ir.replace_uses(body.args[index], handles[first])
        scans = [self.lift_inside(body.block) for body in flow.bodies]
        if flow.has_regions and flow.kind is not Kind.CALL:
            for op in (op for body in flow.bodies for op in ir.ops_in(body.block)):
                if variable_name(op) and flow.op.parent:
                    ir.move(op, flow.op.parent, flow.op)
        handle_results = _handle_results(flow, canonical)
        sources: list[_Source] = list(dict.fromkeys(canonical.values()))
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


def _handle_results(flow: Flow, canonical: dict[int, int]) -> dict[int, _Source]:
    """For each result that is a handle, the input position or outer value that it always is."""

    def source(body: Body, value: SSAValue) -> _Source | None:
        if flow.has_regions:
            return value if _is_outside(value, flow.op) else None
        return ir.position(value) if value.owner is body.block else None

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
    flow: Flow, sources: Sequence[_Source], scans: Sequence[dict[SSAValue, Accesses]]
) -> list[tuple[_Lifted, list[Accesses]]]:
    planned = []
    next_slot, next_out = len(flow.inputs), len(flow.op.results)
    for source in sources:
        handles = [_handle(source, body.args) for body in flow.bodies]
        accesses = [found.get(h, Accesses()) for found, h in zip(scans, handles, strict=True)]
        if others := [user for a in accesses for user in a.others]:
            if flow.has_regions:
                continue
            problem = "uses a variable, but is no read or assign"
            raise op_error(others[0], f"{problem}; decompose it first")
        outer = _handle(source, flow.inputs)
        dtype = next(filter(None, (a.dtype for a in accesses)), None)
        content = next(filter(None, (spec_of(h).content for h in (*handles, outer))), None)
        if content is None and dtype is not None:
            content = Spec(dtype, None)
        if content and is_local(outer) and any(a.asks_if_set for a in accesses):
            # The answer will be yes, and this read is refused unless that is so.
            insert_read(flow.op, outer, content.type)
        if content is None or dtype is None:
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
        planned.append((_Lifted(source, content.type, slot, out, written), accesses))
    return planned


def _read(flow: Flow, variable: _Lifted, reads: dict[_Source, SSAValue]) -> SSAValue:
    source = variable.source
    if source not in reads:
        reads[source] = insert_read(flow.op, _handle(source, flow.inputs), variable.type)
    return reads[source]


def _thread_values(
    flow: Flow,
    planned: Sequence[tuple[_Lifted, list[Accesses]]],
    handle_inputs: Sequence[int],
    handle_results: Sequence[int],
    reads: dict[_Source, SSAValue],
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
        holders: dict[int, Operation] = {}
        for variable, accesses in planned:
            slot, out = variable.slot, variable.out
            initial = reads.get(variable.source) if slot is None else args[slot][0]
            final = accesses[position].forward(initial)
            if out is not None and final is not None and produces:
                # A later forwarding may still replace `final`, so a user has to hold it meanwhile.
                holders[out] = insert_op(body.terminator, "Identity", [final])
                results[out] = [final.type if flow.kind is Kind.CALL else variable.type]
        if produces:
            yields = {out: ir.operands(holder) for out, holder in holders.items()}
            for holder in holders.values():
                ir.erase(holder)
            thread_yields(body, dict.fromkeys(handle_results, ()) | yields)
    return results


def _edit_op(flow: Flow, edit: _Edit, reads: dict[_Source, SSAValue]) -> None:
    op, inputs = flow.op, flow.inputs
    for index, source in edit.handle_results.items():
        ir.replace_uses(op.results[index], _handle(source, inputs))
    plan: dict[int, list[SSAValue]] = {i: [] for i, value in enumerate(inputs) if is_handle(value)}
    plan |= {v.slot: [_read(flow, v, reads)] for v in edit.variables if v.slot is not None}
    thread_inputs(flow, plan)
    results, following = thread_results(flow, edit.result_types), op.next_op
    for variable in edit.variables:
        if variable.written and variable.out is not None:
            operands = [_handle(variable.source, inputs), results[variable.out][0]]
            attrs = {"validate_shape": False}
            make_op("AssignVariableOp", operands, (), op.location, attrs, op.parent, following)
