"""Shrinks a failing program by delta debugging: keep each cut after which it fails as before."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from tflower.check.numerics.comparing import Values
from tflower.check.numerics.snapshots import entry_names
from tflower.check.numerics.versions import Version
from tflower.check.reduce.steps import Cutter, inner_ops
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import functions
from tflower.dialect.symbols import referenced_symbols
from tflower.dialect.verifier import verify
from tflower.engines.random_inputs import random_inputs
from tflower.kernels.tensors import Array
from tflower.text.parser import parse
from tflower.text.printer import to_text

_T = TypeVar("_T")
_GRAPH = "tf_executor.graph"
_MIN_STEP_LIMIT = 3000


class _RunsTooLong(Exception):
    """A cut has probably left a loop without an end, which would make each later attempt slow."""


class Reducer:
    """`fails` is given the text of a valid module. `inputs` are those that it runs it on."""

    def __init__(
        self,
        module: ModuleOp,
        fails: Callable[[str], bool],
        inputs: Values | None = None,
        progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._fails, self._inputs, self._progress = fails, inputs, progress
        self._keeps_arguments = inputs is not None
        self._tried: set[str] = set()
        seen, steps = self._run(module, math.inf)
        self._max_steps = max(10 * steps, _MIN_STEP_LIMIT)
        self._adopt(module, seen)

    def reduce(self) -> ModuleOp:
        """Cut until no one cut is left that keeps the failure."""
        self._each(lambda: [op for op in self._holders() if op.name == _GRAPH], Cutter.unwrap)
        self._cut_repeatedly()
        if not self._keeps_arguments:
            # A random input depends on its position, so dropping one may have hidden the failure.
            self._keeps_arguments = True
            self._cut_repeatedly()
        return self.module

    def _cut_repeatedly(self) -> None:
        size = None
        while size != self._size:
            size = self._size
            if self._inputs is None and len(functions(self.module)) > 1:
                self._each(lambda: functions(self.module), Cutter.keep_only)
            self._in_chunks(lambda: inner_ops(self.module), Cutter.remove)
            self._each(self._holders, Cutter.unwrap)
            self._each(lambda: inner_ops(self.module), Cutter.bypass)
            self._each(self._graphs_and_islands, Cutter.drop_unused_results)
            self._drop_results()

    def _holders(self) -> list[Operation]:
        ops = [op for op in inner_ops(self.module) if op.name != "tf_executor.island"]
        return [op for op in ops if op.regions or referenced_symbols(op)]

    def _graphs_and_islands(self) -> list[Operation]:
        return [op for op in inner_ops(self.module) if op.name in (_GRAPH, "tf_executor.island")]

    def _drop_results(self) -> None:
        for index in range(len(functions(self.module))):
            self._in_chunks(
                lambda i=index: [
                    position
                    for function in functions(self.module)[i : i + 1]
                    for position in range(len(function.function_type.outputs))
                ],
                lambda cutter, chunk, i=index: cutter.drop_results(
                    functions(self.module)[i], chunk
                ),
            )

    def _in_chunks(
        self, list_items: Callable[..., Sequence[_T]], cut: Callable[..., None], length: int = 0
    ) -> None:
        """From the back, as cutting a user leaves less to replace than cutting what it uses."""
        length = length or (len(list_items()) + 1) // 2
        while length:
            end = len(list_items())
            while end > 0:
                chunk = list_items()[max(end - length, 0) : end]
                if chunk:
                    self._attempt(lambda cutter, chunk=chunk: cut(cutter, chunk))
                end -= length
            length //= 2

    def _each(
        self, list_items: Callable[[], Sequence[_T]], cut: Callable[[Cutter, _T], None]
    ) -> None:
        self._in_chunks(list_items, lambda cutter, chunk: cut(cutter, chunk[0]), length=1)

    def _attempt(self, cut: Callable[..., None]) -> None:
        cutter = Cutter(self.module, self._seen, fixed_inputs=self._keeps_arguments)
        cut(cutter)
        smaller = cutter.tidy()
        if _size_of(smaller) >= self._size:
            return
        try:
            verify(smaller)  # only a valid module can be printed
            if (text := to_text(smaller)) in self._tried:
                return
            self._tried.add(text)
            smaller = parse(text)
        except TflowerError:
            return
        try:
            seen, _ = self._run(smaller, self._max_steps)
        except _RunsTooLong:
            return
        if self._fails(text):
            self._adopt(smaller, seen)

    def _adopt(self, module: ModuleOp, seen: dict[SSAValue, Array]) -> None:
        self.module, self._size, self._seen = module, _size_of(module), seen
        self._progress(len(inner_ops(module)))

    def _run(self, module: ModuleOp, max_steps: float) -> tuple[dict[SSAValue, Array], int]:
        """The first value of each result, as far as the module runs, and how many ops ran."""
        seen: dict[SSAValue, Array] = {}
        steps = 0

        def observe(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
            nonlocal steps
            steps += 1
            if steps > max_steps:
                raise _RunsTooLong
            for value, array in zip(op.results, results, strict=True):
                if isinstance(array, np.ndarray):
                    seen.setdefault(value, array)

        for entry in entry_names(module):
            with suppress(TflowerError):
                inputs = random_inputs(module, entry) if self._inputs is None else self._inputs
                Version(module, inputs, entry).run(observe)
        return seen, steps


def _size_of(module: ModuleOp) -> tuple[int, ...]:
    """What every kept cut makes smaller, so that the search ends."""
    ops = ir.walk(module)
    nesting = sum(bool(op.regions) + len(referenced_symbols(op)) for op in ops)
    work = sum(bool(ir.operands(op)) for op in inner_ops(module))
    return nesting, work, len(ops), sum(len(ir.operands(op)) for op in ops)
