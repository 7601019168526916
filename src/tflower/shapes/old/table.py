"""The tables of the shape rules that are not yet written over `Dim`."""

from __future__ import annotations

from typing import Any, TypeAlias

from tflower.dialect.families import Entry, OpTable, load_families
from tflower.shapes.operands import MAX_KNOWN_INTS as MOST_KNOWN_INTS
from tflower.shapes.operands import Ints, ShapeError

__all__ = ["MOST_KNOWN_INTS", "Ints", "Operand", "ShapeError"]
Operand: TypeAlias = Any


class OldTable(OpTable):
    is_loaded = False

    def find(self, op_name: str) -> Entry | None:
        if not self.is_loaded:
            load_families(self.package)
            self.is_loaded = True
        return self._entries.get(op_name)


OLD_SHAPES = OldTable("shape rule", "tflower.shapes.old")
shape_rule = OLD_SHAPES.register
VALUES = OldTable("value rule", "tflower.shapes.old")
value_rule = VALUES.register


def wrapped(value: int, dtype: str) -> int:
    """An integer as a dtype holds it."""
    if dtype == "i1":
        return int(bool(value))
    span = 1 << int(dtype.lstrip("ui"))
    lowest = 0 if dtype.startswith("u") else -span // 2
    return (value - lowest) % span + lowest


def infer_ints(definition: Any, inputs: Any, attrs: Any) -> list[Any]:
    from tflower.shapes.operands import holds_ints
    from tflower.shapes.table import apply_rule, unranked_results

    specs = unranked_results(definition, attrs)
    rule = VALUES.find(definition.name) if any(holds_ints(s.dtype) for s in specs) else None
    if rule is None:
        return [None] * len(specs)
    found = apply_rule(rule, definition, inputs, attrs, len(specs))
    return [
        tuple(value and wrapped(value, spec.dtype) for value in ints)
        if ints is not None and holds_ints(spec.dtype) and len(ints) <= MOST_KNOWN_INTS
        else None
        for spec, ints in zip(specs, found, strict=True)
    ]
