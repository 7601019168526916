"""Shapes of ops on resource and ref variables. A handle's subtype holds for its whole life."""

from __future__ import annotations

from tflower.dialect.types import Shape, Spec, resource_of
from tflower.shapes.axes import chain, part
from tflower.shapes.checks import expect_min_rank, expect_same_shapes, expect_shape
from tflower.shapes.elementwise import like_first
from tflower.shapes.forwarding import scalar_result, stated_by_attribute
from tflower.shapes.gathering import gather, gather_nd, tensor_scatter
from tflower.shapes.operands import Operand
from tflower.shapes.sampling import drawn
from tflower.shapes.slicing import strided_slice_update
from tflower.shapes.table import Attrs, Result, shape_rule


def value_of(variable: Operand) -> Operand:
    """A ref has the type of its value."""
    return variable.content if variable.dtype == "resource" else variable


@shape_rule("VarHandleOp")
def var_handle(*, dtype: str | None, shape: Shape) -> Spec | Shape:
    return () if dtype is None else resource_of(Spec(dtype, shape))


shape_rule("VariableV2", "TemporaryVariable")(stated_by_attribute)


@shape_rule("Variable")
def legacy_variable(*, shape: Shape) -> Shape:
    # This op writes an unknown shape in the same way as a scalar's.
    return shape or None


@shape_rule("ReadVariableOp")
def content_of(handle: Operand, *_others: Operand) -> Spec:
    return handle.content.spec


shape_rule("DestroyTemporaryVariable")(like_first)


@shape_rule("VariableShape")
def variable_shape(resource: Operand) -> Shape:
    return (resource.content.rank,)


shape_rule("VarIsInitializedOp", "IsVariableInitialized", "CountUpTo", "ResourceCountUpTo")(
    scalar_result
)
shape_rule("MlirLocalVarOp")(scalar_result)


@shape_rule("RngReadAndSkip")
def rng_state(*_operands: Operand) -> Result:
    return (3,)


@shape_rule("StatefulUniform", "StatefulUniformInt", "StatefulUniformFullInt")
@shape_rule("StatefulStandardNormalV2", "StatefulTruncatedNormal")
def drawn_from_variable(
    _resource: Operand, _algorithm: Operand, shape: Operand, *ends: Operand, declared: Result
) -> Result:
    return drawn(shape, *ends, declared=declared)


@shape_rule("Assign")
def assign(_ref: Operand, value: Operand) -> Result:
    return value.shape


@shape_rule("AssignAdd", "AssignSub", "AssignAddVariableOp", "AssignSubVariableOp")
def assign_update(variable: Operand, value: Operand) -> Result:
    return expect_same_shapes(value_of(variable), value)


@shape_rule("ResourceGather")
def resource_gather(resource: Operand, indices: Operand, *, batch_dims: int) -> Result:
    axis = batch_dims + (indices.rank or 0) if batch_dims < 0 else batch_dims
    return gather(resource.content, indices, axis, batch_dims)


@shape_rule("ResourceGatherNd")
def resource_gather_nd(resource: Operand, indices: Operand) -> Result:
    return gather_nd(resource.content, indices)


@shape_rule("ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterMul", "ScatterDiv")
@shape_rule("ScatterMin", "ScatterMax", "ResourceScatterMin", "ResourceScatterMax")
@shape_rule("ResourceScatterUpdate", "ResourceScatterAdd", "ResourceScatterSub")
@shape_rule("ResourceScatterMul", "ResourceScatterDiv")
def scatter_rows(variable: Operand, indices: Operand, updates: Operand) -> Result:
    target = value_of(variable)
    expect_min_rank(target, 1)
    if updates.rank:
        expect_shape(updates, chain(indices.shape, part(target.shape, 1)))
    return target.shape


@shape_rule("ScatterNdUpdate", "ScatterNdAdd", "ScatterNdSub", "ScatterNdMin", "ScatterNdMax")
@shape_rule("ResourceScatterNdUpdate", "ResourceScatterNdAdd", "ResourceScatterNdSub")
@shape_rule("ResourceScatterNdMin", "ResourceScatterNdMax")
def scatter_nd(variable: Operand, indices: Operand, updates: Operand) -> Result:
    if indices.rank != 1:
        return tensor_scatter(value_of(variable), indices, updates)
    expect_min_rank(updates, 1)
    return scatter_rows(variable, indices, updates)


@shape_rule("StridedSliceAssign", "ResourceStridedSliceAssign")
def strided_slice_assign(variable: Operand, *operands: Operand, attrs: Attrs) -> Result:
    return strided_slice_update(value_of(variable), *operands, attrs=attrs)
