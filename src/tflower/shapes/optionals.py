"""Shapes of ops on optionals, which have one subtype for each component."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand
from tflower.shapes.table import shape_rule


@shape_rule("OptionalFromValue")
def from_value(components: list[Operand]) -> Spec:
    return Spec("variant", (), tuple(c.spec._replace(ref=False) for c in components))


shape_rule("OptionalNone", "OptionalHasValue")(scalar_result)


@shape_rule("OptionalGetValue")
def get_value(optional: Operand, *, output_types: tuple[str, ...]) -> list[Spec]:
    held = optional.spec.subtypes
    if [spec.dtype for spec in held] == list(output_types):
        return list(held)
    return [Spec(dtype, None) for dtype in output_types]
