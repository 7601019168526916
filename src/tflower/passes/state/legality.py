"""Finds all that still keeps a module from being decomposed or pure, with a remedy for each."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.dialect import ir
from tflower.dialect.calls import FORMS, RETURNS
from tflower.dialect.collections import ROLES
from tflower.dialect.errors import Diagnostic, diagnose
from tflower.dialect.functions import functions, ops_within, symbol_name
from tflower.dialect.ops import definition_of, find_ops, operand_defs
from tflower.dialect.traits import (
    ASSIGN,
    DESTROY,
    IS_SET,
    READ,
    forwards_gradient,
    is_handle,
    is_state,
    is_variable,
    optimizer_ops,
)
from tflower.dialect.types import HANDLES, shapes_compatible, spec_of, spec_of_type
from tflower.dialect.variables import is_table_of_integers
from tflower.flow.entries import own_functions

_PLAIN = frozenset({READ, ASSIGN, "tf.VarHandleOp", "tf.MlirLocalVarOp", *FORMS, *RETURNS, *ROLES})
LIFTED_AWAY = frozenset({IS_SET, DESTROY})


def _state_of(op: Operation, dtypes: frozenset[str]) -> SSAValue | None:
    for value in (*ir.operands(op), *op.results):
        spec = spec_of(value)
        if spec.ref or spec.dtype in dtypes:
            return value
    return None


def _has_state(function: FuncOp, ops: list[Operation]) -> bool:
    """A glance at the types, which spares most functions a look at each op."""
    types = (*ir.types(function.args), *ir.result_types(ops))
    return any(spec.ref or spec.dtype in HANDLES for spec in map(spec_of_type, types))


def stateful_ops(
    module: Operation, dtypes: frozenset[str], allowed: frozenset[str] = frozenset()
) -> Iterator[Diagnostic]:
    """Ops that touch a ref, or a handle of one of `dtypes`, but do not read, assign or pass it."""
    for op in ops_within(functions(module)):
        if op.name in _PLAIN or op.name in allowed:
            continue
        if (value := _state_of(op, dtypes)) is not None and not forwards_gradient(op):
            cause = "has no decomposition" if definition_of(op) else "is unknown"
            remedy = "take it out of the program, or give it a rule with @decomposition"
            if is_table_of_integers(op):
                remedy = "--tf-lower-to-pure turns a table that never changes into constants"
            yield diagnose(op, f"works on state ({value.type}) and {cause}; {remedy}")


def shared_slots(module: Operation) -> Iterator[Diagnostic]:
    """An optimizer's kernel updates in place, in an order that its formula does not state."""
    aliases = Aliases(module)
    for function in own_functions(module):
        for op in find_ops(function, optimizer_ops()):
            slots = list(filter(is_variable, ir.operands(op)))
            # Operands after the slots may be refs too, but are only read.
            count = sum(arg.is_variable for arg in operand_defs(op))
            if len(slots) > 1 and aliases.has_repeat(slots[:count]):
                yield diagnose(op, "has one variable in two of its slots; give each slot its own")


def untyped_variables(entry: FuncOp) -> Iterator[Diagnostic]:
    args = entry.args
    untyped = [f"%arg{arg.index}" for arg in args if is_handle(arg) and not spec_of(arg).subtypes]
    if untyped:
        yield diagnose(
            entry,
            f"@{symbol_name(entry)} does not say the shape or dtype of the variables "
            f"{', '.join(untyped)}; give their values with --example-inputs=FILE.npz",
        )


def reshaped_variables(entry: FuncOp) -> Iterator[Diagnostic]:
    """Reads are taken to have the shape that the handle states, as after --example-inputs."""
    for op in find_ops(entry, [ASSIGN]):
        handle, value = map(spec_of, ir.operands(op))
        if handle.subtypes and not shapes_compatible(handle.subtypes[0].shape, value.shape):
            remedy = "write ? in the handle's type for each dimension that changes"
            yield diagnose(op, f"assigns {value} to a variable of {handle.subtypes[0]}; {remedy}")


def impure_values(module: Operation) -> Iterator[Diagnostic]:
    """The origin of each resource, variant or ref that is left."""
    for function in functions(module):
        for arg in function.args:
            if is_state(arg):
                problem = f"takes {arg.type} as argument {arg.index} of @{symbol_name(function)}"
                yield diagnose(function, f"{problem}; pass the tensors that it holds instead")
        ops = ir.walk(function)
        if not _has_state(function, ops):
            continue
        for op in ops:
            value = _state_of(op, HANDLES)
            if value is not None and not any(operand is value for operand in ir.operands(op)):
                remedy = "a variable needs a shared_name, or an assignment before its first read"
                problem = f"makes state ({value.type}) that cannot become a tensor"
                yield diagnose(op, f"{problem}; {remedy}")
