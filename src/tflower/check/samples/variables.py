"""Samples of the ops on variables."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, alike_operands, samples
from tflower.check.samples.gathering import gather, gather_nd, index_shape, scatter_into
from tflower.check.samples.slicing import strided_update
from tflower.dialect.types import NUMBERS


@samples("Assign", "AssignVariableOp", "AssignAdd", "AssignAddVariableOp", "AssignSub")
@samples("AssignSubVariableOp")
def assignment(d: Draw) -> None:
    if "Add" in d.name or "Sub" in d.name:
        d.only(NUMBERS)
    alike_operands(d, broadcast=False)


@samples("ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterMin", "ScatterMax", "ScatterMul")
@samples("ScatterDiv", "ResourceScatterUpdate", "ResourceScatterAdd", "ResourceScatterSub")
@samples("ResourceScatterMin", "ResourceScatterMax", "ResourceScatterMul", "ResourceScatterDiv")
def scatter(d: Draw) -> None:
    shape = d.tensor(d.first, d.shape(1, 3)).shape
    indices = d.indices("indices", index_shape(d), shape[0])
    d.tensor("updates", () if d.chance(0.25) else (*indices.shape, *shape[1:]))


@samples("VarHandleOp", "VariableV2", "Variable")
def named_variable(d: Draw) -> None:
    d.named_variable()


@samples("CountUpTo", "ResourceCountUpTo")
def count_up_to(d: Draw) -> None:
    d.tensor(d.first, (), (0, 3))
    d.attr("limit", 4)


def _generator_state(d: Draw) -> None:
    d.holds("i64")
    counter = [d.pick(5, -1, -300, 2**63 - 1), d.pick(7, -1)]  # some carry into the second word
    d.put("resource", [*counter, *range(d.between(1, 2))])
    d.put(d.definition.inputs[1].name, 1)


@samples("RngReadAndSkip", "RngSkip")
def skip_random_numbers(d: Draw) -> None:
    _generator_state(d)
    d.put("delta", d.between(0, 9), constant=0.3)


@samples("StatefulUniform", "StatefulStandardNormalV2", "StatefulTruncatedNormal")
@samples("StatefulUniformInt", "StatefulUniformFullInt")
def draw_from_variable(d: Draw) -> None:
    _generator_state(d)
    d.attr("shape_dtype", d.pick("i32", "i64"))
    d.put("shape", d.shape(0, 3), constant=1)
    if d.name == "StatefulUniformInt":
        d.attr("dtype", d.pick("i32", "i64"))
        d.put("minval", d.between(0, 3))
        d.put("maxval", d.between(4, 100))
    elif d.name == "StatefulUniformFullInt":
        d.attr("dtype", d.pick("i32", "i64", "ui32", "ui64"))
    else:
        d.attr("dtype", d.pick("f32", "f64", "f16", "bf16"))


samples("StridedSliceAssign", "ResourceStridedSliceAssign")(strided_update)
samples("ResourceGather")(gather)
samples("ResourceGatherNd")(gather_nd)
samples("ScatterNdUpdate", "ScatterNdAdd", "ScatterNdSub", "ScatterNdMin")(scatter_into)
samples("ScatterNdMax", "ResourceScatterNdUpdate", "ResourceScatterNdAdd")(scatter_into)
samples("ResourceScatterNdSub", "ResourceScatterNdMin", "ResourceScatterNdMax")(scatter_into)
