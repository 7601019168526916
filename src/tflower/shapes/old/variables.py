"""Shapes of ops on resource and ref variables. A handle's subtype holds for its whole life."""

from __future__ import annotations

from tflower.dialect.types import Shape, Spec, resource_of
from tflower.shapes.old.dims import merge
from tflower.shapes.old.table import Operand, shape_rule


def content(handle: Operand) -> Spec:
    """What a handle holds. The dtype is not to be relied on."""
    subtypes = handle.spec.subtypes
    return subtypes[0] if len(subtypes) == 1 else Spec(handle.dtype, None)


@shape_rule("ReadVariableOp")
def read_variable(resource: Operand) -> Spec:
    return content(resource)


@shape_rule("VarHandleOp")
def var_handle(*, dtype: str | None, shape: Shape) -> Spec | Shape:
    return () if dtype is None else resource_of(Spec(dtype, shape))


@shape_rule("VariableShape")
def variable_shape(resource: Operand) -> Shape:
    return (content(resource).rank,)


@shape_rule("VariableV2", "TemporaryVariable")
def ref_variable(*, shape: Shape) -> Shape:
    return shape


@shape_rule("Variable")
def legacy_variable(*, shape: Shape) -> Shape:
    # This op writes an unknown shape in the same way as a scalar's.
    return shape or None


@shape_rule("VarIsInitializedOp", "IsVariableInitialized", "CountUpTo", "ResourceCountUpTo")
@shape_rule("MlirLocalVarOp", "HashTableV2", "LookupTableSize", "LookupTableSizeV2")
def scalar_result(*_operands: Operand) -> Shape:
    return ()


@shape_rule("RngReadAndSkip")
def rng_state(*_operands: Operand) -> Shape:
    return (3,)


@shape_rule("Assign")
def assign(_ref: Operand, value: Operand) -> Shape:
    return value.shape


@shape_rule("AssignAdd", "AssignSub")
def assign_update(ref: Operand, value: Operand) -> Shape:
    return merge(ref.shape, value.shape)


@shape_rule("ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterMul", "ScatterDiv")
@shape_rule("ScatterMin", "ScatterMax", "ScatterNdUpdate", "ScatterNdAdd", "ScatterNdSub")
@shape_rule("ScatterNdMin", "ScatterNdMax", "StridedSliceAssign", "DestroyTemporaryVariable")
def updated_ref(ref: Operand, *_others: Operand) -> Shape:
    return ref.shape
