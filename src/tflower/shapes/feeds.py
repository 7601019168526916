"""Shapes of the values that are fed to a graph."""

from __future__ import annotations

from tflower.dialect.types import Shape
from tflower.shapes.operands import as_dims
from tflower.shapes.table import Result, shape_rule


@shape_rule("Placeholder", "PlaceholderV2")
def placeholder(*, shape: Shape) -> Result:
    return as_dims(shape)
