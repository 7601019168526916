"""Shapes of ops on stacks, whose handles have an element as their subtype."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.shapes.arrays import HANDLE_SHAPE
from tflower.shapes.forwarding import identity
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule
from tflower.shapes.variables import content_of


@shape_rule("StackV2")
def new_stack(_max_size: Operand) -> Result:
    return HANDLE_SHAPE


@shape_rule("StackPushV2")
def push(_handle: Operand, element: Operand) -> Spec:
    return identity(element)


shape_rule("StackPopV2")(content_of)
