"""Shapes of the optimizer ops, which do not broadcast. Those on resources have no results."""

from __future__ import annotations

from tflower.dialect.families import ops_of
from tflower.dialect.opdefs import opdef
from tflower.shapes.axes import chain, part
from tflower.shapes.checks import (
    expect_min_rank,
    expect_rank,
    expect_same_shapes,
    expect_scalar,
    expect_shape,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule
from tflower.shapes.variables import value_of


@shape_rule(*ops_of("optimizers"))
def optimizer(*operands: Operand, op_name: str) -> Result:
    count = sum(arg.ref or arg.dtype == "resource" for arg in opdef(op_name).inputs)
    variable, *slots = map(value_of, operands[:count])
    shape = updated = expect_same_shapes(variable, *slots)
    others = {x.name: x for x in operands[count:]}
    if (indices := others.pop("indices", None)) is not None:
        expect_min_rank(variable, 1)
        updated = chain(expect_rank(indices, 1), part(shape, 1))
    expect_shape(others.pop("grad" if "grad" in others else "delta"), updated)
    expect_scalar(*others.values())
    return shape
