"""Turns TF1 ref variables into resource variables."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.calls import FORMS
from tflower.dialect.errors import Diagnostic, diagnose, raise_if_any
from tflower.dialect.functions import modules, ops_within, symbol_name, sync_signature
from tflower.dialect.locations import node_name
from tflower.dialect.ops import (
    attr_value,
    definition_of,
    group_operands,
    insert_op,
    operand_defs,
    replace_value,
)
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import forwards, is_handle, is_identity
from tflower.dialect.types import Spec, resource_of, shapes_compatible, spec_of, spec_of_type
from tflower.dialect.variables import REF_VARIABLE_OPS, is_nameless, outside_names
from tflower.flow.call_graph import named_by
from tflower.flow.entries import own_functions
from tflower.flow.graphs import insert_island
from tflower.flow.view import flow_of
from tflower.passes.infra.base import Pass
from tflower.passes.state.variable_names import name_variables
from tflower.rewrite.emitter import inherited_attrs

_TWINS = {"tf.Assign": "AssignVariableOp", "tf.IsVariableInitialized": "VarIsInitializedOp"}


class RefsToResources(Pass):
    """Turn VariableV2, Assign and ref arguments into handles, assigns and reads."""

    name = "tf-refs-to-resources"

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            _Converter(scope).run()


def _is_ref(value: SSAValue) -> bool:
    return spec_of(value).ref


def _content(ref: SSAValue) -> Spec:
    return spec_of(ref)._replace(ref=False)


class _Converter:
    def __init__(self, module: Operation) -> None:
        self._symbols = Symbols(module)
        self._functions = own_functions(module)
        self._ops = ops_within(self._functions)
        self._called = set(named_by(self._ops))

    def run(self) -> None:
        refs = list(filter(_is_ref, ir.defined_by([*self._functions, *self._ops])))
        if not refs:
            return
        outside_names(self._ops)  # a ref must not become the resource of the same name
        plain_uses = [use for ref in refs for use in ir.uses(ref) if not self._takes_ref(*use)]
        problem = "makes or updates a ref variable, and has no form for resource variables"
        faults = [diagnose(op, problem) for op in self._ops if not _is_convertible(op)]
        raise_if_any([*faults, *_resizing_assigns(self._ops)])
        # Handles without a name would all be one variable.
        unnamed = [op for op in self._ops if is_nameless(op)]
        if len(unnamed) > 1:
            name_variables(self._ops, [op for op in unnamed if op.name in REF_VARIABLE_OPS])
        for user, index in plain_uses:
            _read_before(user, index)
        for ref in refs:
            ir.set_type(ref, resource_of(_content(ref)).type)
        for op in self._ops:
            _convert(op)
        for function in self._functions:
            sync_signature(function)

    def _takes_ref(self, user: Operation, index: int) -> bool:
        """Whether a use passes on or updates the variable, rather than reading its value."""
        parent = user.parent_op()
        if forwards(user):
            return index < len(user.results) and _is_ref(user.results[index])
        if isinstance(user, executor.SinkOp):
            return _is_ref(ir.defining_op(user.operands[0]).results[0])
        if isinstance(user, executor.NodeOp):
            return (index == 0 or isinstance(user, executor.MergeOp)) and _is_ref(user.results[0])
        if isinstance(user, ReturnOp):
            assert isinstance(parent, FuncOp)
            returns_ref = spec_of_type(parent.function_type.outputs.data[index]).ref
            return returns_ref and symbol_name(parent) in self._called
        if user.next_op is None and parent is not None:
            return index < len(parent.results) and _is_ref(parent.results[index])
        if (flow := flow_of(user, self._symbols)) is not None:
            position = index - flow.first_input
            return position >= 0 and any(_is_ref(body.args[position]) for body in flow.bodies)
        return user.name in _TWINS and index == 0


def _is_convertible(op: Operation) -> bool:
    definition = definition_of(op)
    if op.name in (*_TWINS, *REF_VARIABLE_OPS) or forwards(op):
        return True
    if definition is None:
        return not (op.name.startswith("tf.") and any(map(_is_ref, op.results)))
    operands = group_operands(op, ir.operands(op))
    pairs = zip(definition.inputs, operands, strict=True)
    takes = any(arg.ref and (arg.variadic or _is_ref(value)) for arg, value in pairs)
    gives = op.name not in FORMS and any(map(_is_ref, op.results))
    return not (takes or gives or any(arg.ref for arg in definition.outputs))


def _resizing_assigns(ops: list[Operation]) -> Iterator[Diagnostic]:
    """A read of a resource has the shape that its type states."""
    for op in (op for op in ops if op.name == "tf.Assign"):
        ref, value = map(spec_of, ir.operands(op))
        if not attr_value(op, "validate_shape") and not shapes_compatible(ref.shape, value.shape):
            remedy = "write ? in the variable's type for each dimension that changes"
            held = ref._replace(ref=False)
            yield diagnose(op, f"assigns {value} to a variable of {held}; {remedy}")


def _read_before(user: Operation, index: int) -> None:
    """A ref is read when its user runs."""
    ref = ir.operands(user)[index]
    placed: Operation
    read = placed = insert_op(user, "ReadVariableOp", [ref], [_content(ref).type])
    read.attributes |= inherited_attrs(user)
    if isinstance(user.parent_op(), executor.GraphOp):
        placed = insert_island(user, read, executor.control_operands(user))
    if is_identity(user) and user.result_types == read.result_types:
        ir.replace(user, read.results)
    else:
        ir.set_operand(user, index, placed.results[0])


def _convert(op: Operation) -> None:
    operands = list(ir.operands(op))
    if op.parent is None:
        return
    if op.name in REF_VARIABLE_OPS:
        name = attr_value(op, "shared_name") or node_name(op.location) or ""
        attrs = {"container": attr_value(op, "container"), "shared_name": name}
        new = insert_op(op, "VarHandleOp", (), op.result_types, **attrs)
    elif op.name == "tf.Assign":
        new = insert_op(op, _TWINS[op.name], operands, validate_shape=False)
    elif op.name in _TWINS or (forwards(op) and any(arg.ref for arg in operand_defs(op))):
        new = insert_op(op, _TWINS.get(op.name, "Identity"), operands, op.result_types)
    else:
        if "T" in op.attributes and any(map(is_handle, op.results)):
            del op.attributes["T"]
        return
    new.attributes |= inherited_attrs(op)
    # An `Assign` gives back its variable.
    for old, result in zip(op.results, new.results or operands[:1], strict=True):
        replace_value(old, result, op)
    ir.erase(op)
