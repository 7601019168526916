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
