"""Turns variables into a function's arguments and results."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, SSAValue

from tflower.analysis.initialization import unproven_queries
from tflower.dialect import ir
from tflower.dialect.attributes import from_python
from tflower.dialect.errors import Diagnostic, diagnose, op_error, raise_if_any
from tflower.dialect.functions import (
    arg_attrs,
    body_of,
    modules,
    result_attrs,
    set_arg_attrs,
    set_result_attrs,
    symbol_name,
)
from tflower.dialect.ops import attr_value, insert_op
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import IS_SET, is_handle
from tflower.dialect.types import spec_of
from tflower.dialect.variables import (
    ALIASING_OUTPUT,
    HANDLE_OP,
    RESOURCE_NAME,
    check_variable_names,
    outside_names,
)
from tflower.flow.accesses import Accesses, merge_named_handles
from tflower.flow.call_graph import named_by
from tflower.flow.entries import entry_functions, own_functions
from tflower.flow.lifting import Lifter
from tflower.flow.threading import thread_args, thread_yields
from tflower.flow.view import Body
from tflower.passes.infra.base import Pass

_ONLY_READ_AND_ASSIGN = "to be 'tf.ReadVariableOp' or 'tf.AssignVariableOp'"


def _promotable_handles(function: FuncOp) -> dict[SSAValue, StringAttr]:
    """Each named handle with its `tf.resource_name`."""
    handles = [op for op in ir.ops_in(body_of(function)) if op.name == HANDLE_OP]
    names = outside_names(op for op in handles if attr_value(op, "_is_initialized", True))
    return {op.results[0]: StringAttr(name) for op, name in names.items()}


class PromoteVarHandlesToArgs(Pass):
    """Turn each named variable into a resource argument with `tf.resource_name`."""

    name = "tf-promote-var-handles-to-args"

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            check_variable_names(scope)
            entries = entry_functions(scope)
            for function in own_functions(scope):
                body_of(function)
                merge_named_handles(function, hoist_all=True)
                names, is_entry = _promotable_handles(function), function in entries
                if names and not is_entry and symbol_name(function) in named_by(ir.walk(scope)):
                    problem = "names variables but has callers"
                    raise op_error(function, f"{problem}; run -inline=all first")
                _append_args(function, {handle: handle.type for handle in names}, names)
                for handle in names:
                    ir.erase(ir.defining_op(handle))


def _append_args(
    function: FuncOp, types: dict[SSAValue, Attribute], names: dict[SSAValue, StringAttr]
) -> None:
    """Put a new, named argument in place of each of some handles."""
    count = len(body_of(function).args)
    added = thread_args(Body.of(function), {i: [t] for i, t in enumerate(types.values(), count)})
    attrs = arg_attrs(function)
    for index, handle in enumerate(types, count):
        attrs[index][RESOURCE_NAME] = names[handle]
        ir.replace_uses(handle, added[index][0])
    set_arg_attrs(function, attrs)


@dataclass(frozen=True)
class PromoteResourcesToArgs(Pass):
    """Pass variables in as arguments and out as results, through all control flow.

    functions: those to do it for (default: main).
    """

    name = "tf-promote-resources-to-args"
    functions: tuple[str, ...] = ()

    def run(self, module: ModuleOp) -> None:
        symbols, lifter = Symbols(module), Lifter(module)
        # One list may serve several modules, but if none of it is here, it is misspelt.
        present = [name for name in self.functions or ["main"] if symbols.find(name)]
        for name in present or self.functions:
            _promote(symbols[name], lifter)


def _promote(function: FuncOp, lifter: Lifter) -> None:
    block = body_of(function)
    if not isinstance(block.last_op, ReturnOp):
        name = symbol_name(function)
        raise op_error(function, f"expects function '{name}' to have a MLIR ReturnOp")
    unproven = unproven_queries(function)
    lifter.start_function(function, hoist_handles=True)
    found = lifter.lift_inside(block)
    names = _promotable_handles(function)
    given = [arg for arg in block.args if is_handle(arg)]
    accesses = {handle: found.get(handle, Accesses()) for handle in (*given, *names)}
    raise_if_any(filter(None, (_why_not_promotable(function, *item) for item in accesses.items())))
    raise_if_any(unproven)

    body, count = Body.of(function), len(block.args)
    values = thread_args(body, {arg.index: [spec_of(arg).subtypes[0].type] for arg in given})
    read = [handle for handle in names if accesses[handle].reads_first]
    _append_args(function, {h: spec_of(h).subtypes[0].type for h in read}, names)
    initial: dict[SSAValue, SSAValue] = {arg: values[arg.index][0] for arg in given}
    initial |= zip(read, block.args[count:], strict=True)
    written = [handle for handle in accesses if accesses[handle].writes]
    # A later forwarding may still replace a final value, so an op holds each meanwhile.
    holders = []
    for handle, own in accesses.items():
        writes, final = own.writes, own.forward(initial.get(handle))
        if writes and final is not None:
            type_ = initial[handle].type if handle in initial else final.type
            holders.append(insert_op(body.terminator, "Cast", [final], [type_], Truncate=False))
    first = len(body.yielded)
    thread_yields(body, {first + i: holder.results for i, holder in enumerate(holders)})
    for holder in holders:
        if holder.results[0].type == holder.operands[0].type:
            ir.replace(holder, holder.operands)

    inputs, outputs = arg_attrs(function), result_attrs(function)
    for index, handle in enumerate(written, first):
        if handle in initial:
            inputs[ir.position(initial[handle])][ALIASING_OUTPUT] = from_python(index)
        else:
            outputs[index][RESOURCE_NAME] = names[handle]
    set_arg_attrs(function, inputs)
    set_result_attrs(function, outputs)
    for handle in names:
        ir.erase(ir.defining_op(handle))


def _why_not_promotable(
    function: FuncOp, handle: SSAValue, accesses: Accesses
) -> Diagnostic | None:
    maker, spec = ir.producer(handle), spec_of(handle)
    which = "" if maker else f" of resource argument {ir.position(handle)}"
    if len(spec.subtypes) != 1:
        element = handle.type.element_type  # type: ignore[attr-defined]
        where = which.replace("resource ", "")
        problem = f"expects resource type{where} to have one subtype, got '{element}'"
        return diagnose(function, f"{problem}; give the variables' types with --example-inputs")
    users = [*accesses.others, *(u for u in ir.users(handle) if isinstance(u, ReturnOp))]
    if not users:
        return None
    users += [op for op in accesses.ops if op.name == IS_SET]
    listed = ", ".join(sorted({user.name for user in users}))
    problem = f"expects users{which} {_ONLY_READ_AND_ASSIGN}, got [{listed}]"
    return diagnose(maker or function, f"{problem}; decompose or replace those ops first")
