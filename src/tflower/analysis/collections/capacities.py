"""Counts the elements of collections while a program runs on its integers alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Operation

from tflower.analysis.collections.aliases import AliasGroup, CollectionAliases
from tflower.analysis.collections.lengths import Lengths
from tflower.analysis.counting.interpreter import Heap, Interpreter
from tflower.dialect import ir
from tflower.dialect.collections import ROLES
from tflower.flow.call_graph import reachable
from tflower.flow.view import Body


def count_elements(aliases: CollectionAliases, ragged: set[AliasGroup], has_bound: bool) -> Lengths:
    """The shape of each element is followed only for the `ragged` collections."""
    lengths = Lengths(aliases, ragged, has_bound)
    analysis = _CapacityAnalysis(aliases, lengths)
    for function in aliases.entries:
        analysis.run_body(Body.of(function), None, {})
    return lengths


class _CapacityAnalysis(Interpreter):
    def __init__(self, aliases: CollectionAliases, lengths: Lengths) -> None:
        super().__init__(aliases.symbols)
        self._aliases, self._lengths = aliases, lengths
        self._given_up: set[Operation] = set()

    def has_state(self, op: Operation) -> bool:
        return any(map(self._aliases.of, (*ir.operands(op), *op.results)))

    def step(self, op: Operation, operands: list[Any], heap: Heap) -> Sequence[Any] | None:
        if op.name in ROLES or any(map(self._aliases.of, op.results)):
            return self._lengths.step(op, operands, heap)
        return super().step(op, operands, heap)

    def give_up(self, owner: Operation) -> None:
        """Code that cannot be followed may do anything to the collections in it."""
        for holder in reachable([owner], self._aliases.symbols, self._given_up):
            for op in ir.walk(holder):
                for group in filter(None, map(self._aliases.of, (*ir.operands(op), *op.results))):
                    self._lengths.uncounted.add(group.forward or group)

    def mark(self) -> Callable[[], None]:
        return self._lengths.mark()
