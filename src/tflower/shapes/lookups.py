"""Shapes of the ops on lookup tables."""

from __future__ import annotations

from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule

shape_rule("HashTableV2", "LookupTableSize", "LookupTableSizeV2")(scalar_result)


@shape_rule("LookupTableFind", "LookupTableFindV2")
def find(_table: Operand, keys: Operand, default_value: Operand, *, declared: Result) -> Result:
    """Any other default may be one value of the table, or one for each key."""
    return keys.shape if default_value.rank == 0 else declared
