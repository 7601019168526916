"""Counts the elements of collections while a program runs on its integers alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.analysis.collections.aliases import CollectionAliases
from tflower.analysis.collections.lengths import Lengths
from tflower.analysis.counting.interpreter import Heap, Interpreter
from tflower.dialect import ir
from tflower.dialect.collections import ROLES
from tflower.flow.call_graph import reachable
from tflower.flow.view import Body


class CapacityAnalysis(Interpreter):
    """`lengths` has what was seen."""

    def __init__(
        self, aliases: CollectionAliases, entries: Sequence[FuncOp], lengths: Lengths
    ) -> None:
        super().__init__(aliases.symbols)
        self.lengths = lengths
        self._aliases = aliases
        self._given_up: set[Operation] = set()
        for function in entries:
            self.run_body(Body.of(function), None, {})

    def has_state(self, op: Operation) -> bool:
        return any(map(self._aliases.of, (*ir.operands(op), *op.results)))

    def step(self, op: Operation, operands: list[Any], heap: Heap) -> Sequence[Any] | None:
        if op.name in ROLES or any(map(self._aliases.of, op.results)):
            return self.lengths.step(op, operands, heap)
        return super().step(op, operands, heap)

    def give_up(self, owner: Operation) -> None:
        """Code that cannot be followed may do anything to the collections in it."""
        for holder in reachable([owner], self._aliases.symbols, self._given_up):
            for op in ir.walk(holder):
                for group in filter(None, map(self._aliases.of, (*ir.operands(op), *op.results))):
                    self.lengths.uncounted.add(group.forward or group)

    def mark(self) -> Callable[[], None]:
        return self.lengths.mark()
