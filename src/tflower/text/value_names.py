"""Names SSA values as `tf-opt` does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.opdefs import group
from tflower.dialect.ops import CONSTANT_OPS, definition_of, op_class
from tflower.dialect.signatures import written_sizes
from tflower.text.attribute_printer import AttributeTexts

_Groups = list[tuple[str, Sequence[SSAValue]]]


class _Names(dict[SSAValue, str]):
    def __missing__(self, value: SSAValue) -> str:
        """A pass that fails may leave a use of a value that is gone. MLIR prints it so too."""
        return "<<UNKNOWN SSA VALUE>>"


class ValueNames:
    """A region is numbered as a whole before those nested in it, and siblings reuse names."""

    def __init__(self, texts: AttributeTexts, numbers_only: bool) -> None:
        self.of: dict[SSAValue, str] = _Names()
        self._texts = texts
        self._numbers_only = numbers_only
        self._constant_class = None if numbers_only else op_class("Const")
        self._taken: dict[str, None] = {}
        self._numbered_classes: set[type[Operation]] = set()
        self._next_number = self._next_argument = self._next_suffix = 0

    @contextmanager
    def region(self, blocks: Sequence[Block]) -> Iterator[list[list[Operation]]]:
        """Gives the ops of each block."""
        contents = [ir.ops_in(block) for block in blocks]
        counters = self._next_number, self._next_argument, self._next_suffix
        taken, named = len(self._taken), len(self.of)
        for block, ops in zip(blocks, contents, strict=True):
            for arg in block.args:
                if block is blocks[0]:
                    self._name_group(f"arg{self._next_argument}", [arg])
                    self._next_argument += 1
                else:
                    self._name_group("", [arg])
            self.name_results(ops)
        yield contents
        self._next_number, self._next_argument, self._next_suffix = counters
        _truncate(self._taken, taken)
        _truncate(self.of, named)

    def name_results(self, ops: Sequence[Operation]) -> None:
        names, numbered, type_texts = self.of, self._numbered_classes, self._texts.by_id
        constant = self._constant_class
        for op in ops:
            results, cls = op.results, type(op)
            if len(results) == 1 and (cls is constant or cls in numbered):
                (result,) = results
                if cls is not constant:
                    names[result] = f"%{self._next_number}"
                    self._next_number += 1
                elif "cst" in self._taken:  # no other stem can give a name like `cst_0`
                    names[result] = f"%cst_{self._next_suffix}"
                    self._next_suffix += 1
                else:
                    names[result] = f"%{self._fresh('cst')}"
                if id(result.type) not in type_texts:
                    self._texts.of(result.type)
            elif results:
                groups = [] if self._numbers_only else _named_groups(op)
                if not groups:
                    numbered.add(cls)
                for stem, values in groups or [("", results)]:
                    self._name_group(stem, values)

    def _fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            name = f"{stem}_{self._next_suffix}"
            self._next_suffix += 1
        self._taken[name] = None
        return name

    def _name_group(self, stem: str, values: Sequence[SSAValue]) -> None:
        name = self._fresh(stem) if stem else str(self._next_number)
        self._next_number += not stem
        for index, value in enumerate(values):
            self.of[value] = f"%{name}#{index}" if len(values) > 1 else f"%{name}"
            self._texts.of(value.type)

    def bindings(self, op: Operation) -> str:
        """What stands before an op's `=`."""
        sizes: dict[str, int] = {}
        for result in op.results:
            name = self.of[result].partition("#")[0]
            sizes[name] = sizes.get(name, 0) + 1
        return ", ".join(name if size == 1 else f"{name}:{size}" for name, size in sizes.items())


def _truncate(table: dict[Any, Any], size: int) -> None:
    if not size:
        table.clear()
    while len(table) > size:
        table.popitem()


def _named_groups(op: Operation) -> _Groups:
    results = tuple(op.results)
    if op.name in CONSTANT_OPS and op.name != "stablehlo.constant":
        value = op.properties.get("value")
        if not isinstance(value, IntegerAttr):
            return [("cst", results)]
        dtype, number = str(value.type), value.value.data
        if dtype == "i1":
            return [(str(bool(number)).lower(), results)]
        return [(f"c{number}" + f"_{dtype}" * (dtype != "index"), results)]
    if op.name == "tensor.cast":
        return [("cast", results)]
    names: tuple[str, ...] = getattr(op, "result_names", ())
    if names[:1] == ("outputs",):
        groups: _Groups = [("outputs", results[:-1]), ("control", results[-1:])]
        return [(stem, values) for stem, values in groups if values]
    if len(names) > 1:
        return [(name, [result]) for name, result in zip(names, results, strict=False)]
    definition = definition_of(op)
    if definition is None or not definition.native or len(definition.outputs) < 2:
        return []
    grouped = group(definition.outputs, results, written_sizes(op, definition)) or []
    return [
        (arg.name, values if isinstance(values, list) else [values])
        for arg, values in zip(definition.outputs, grouped, strict=False)
        if values != []
    ]
