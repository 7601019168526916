"""Shapes of the ops on lookup tables."""

from __future__ import annotations

from tflower.dialect.traits import TABLES, tf_names
from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule

shape_rule("LookupTableSize", "LookupTableSizeV2")(scalar_result)


@shape_rule(*tf_names(TABLES))
def table(*_reserved_keys: Operand, op_name: str) -> Result:
    """The handle of TF1 is two strings."""
    return (2,) if op_name == "HashTable" else ()


@shape_rule("LookupTableFind", "LookupTableFindV2")
def find(_table: Operand, keys: Operand, default_value: Operand, *, declared: Result) -> Result:
    """Any other default may be one value of the table, or one for each key."""
    return keys.shape if default_value.rank == 0 else declared
