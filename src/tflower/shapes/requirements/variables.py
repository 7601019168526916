"""Requirements of the ops that update variables. Their formulas would broadcast instead."""

from __future__ import annotations

from tflower.dialect.opdefs import op_names, opdef
from tflower.shapes.requirements import gathering
from tflower.shapes.requirements.table import (
    Given,
    require_min_rank,
    require_rank,
    require_same_shapes,
    require_scalars,
    require_shape,
    requirement,
)

_COMBINERS = ("Update", "Add", "Sub", "Min", "Max")
_OPTIMIZERS = ("Apply", "ResourceApply", "SparseApply", "ResourceSparseApply")


def _both_forms(stem: str, *names: str) -> list[str]:
    return [f"{form}{stem}{name}" for form in ("", "Resource") for name in names]


@requirement("AssignAdd", "AssignSub", "AssignAddVariableOp", "AssignSubVariableOp")
def assign_update(variable: Given, value: Given) -> None:
    require_same_shapes(variable, value)


@requirement(*_both_forms("Scatter", *_COMBINERS, "Mul", "Div"))
def scatter_rows(variable: Given, indices: Given, updates: Given) -> None:
    require_min_rank(variable, 1)
    if updates.rank:
        require_shape(updates, indices.shape + variable.shape[1:])


@requirement(*_both_forms("ScatterNd", *_COMBINERS))
def scatter_nd(variable: Given, indices: Given, updates: Given) -> None:
    rows = indices._replace(shape=(indices.size, 1)) if indices.rank == 1 else indices
    gathering.scatter(variable, rows, updates)


@requirement(*(name for name in op_names() if name.startswith(_OPTIMIZERS)))
def optimizer(*operands: Given, op_name: str) -> None:
    count = sum(arg.ref or arg.dtype == "resource" for arg in opdef(op_name).inputs)
    require_same_shapes(*operands[:count])
    variable, others = operands[0], {x.name: x for x in operands[count:]}
    gradient, shape = others.pop("grad" if "grad" in others else "delta"), variable.shape
    if (indices := others.pop("indices", None)) is not None:
        require_min_rank(variable, 1)
        require_rank(indices, 1)
        shape = (indices.size, *shape[1:])
    require_shape(gradient, shape)
    require_scalars(*others.values())
