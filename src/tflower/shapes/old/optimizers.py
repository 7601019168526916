"""Shapes of the optimizer ops that work on refs. Those on resources have no results."""

from __future__ import annotations

from tflower.dialect.opdefs import op_names
from tflower.dialect.types import Shape
from tflower.shapes.old.table import Operand, shape_rule


@shape_rule(*(name for name in op_names() if name.startswith(("Apply", "SparseApply"))))
def updated_variable(var: Operand, *_others: Operand) -> Shape:
    return var.shape
