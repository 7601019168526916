"""The results of a `tf.XlaCallModule`, whose module may work out its shapes from its arguments'."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import callee_names
from tflower.dialect.dense import as_dense
from tflower.dialect.dims import Dim, UndecidedError, maximum, minimum
from tflower.dialect.errors import ShapeError, TflowerError
from tflower.dialect.functions import body_of
from tflower.dialect.ops import attr_values, definition_of, group_operands
from tflower.dialect.stablehlo.inference import infer
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import Spec, join, refine, sized, spec_of
from tflower.flow.xla_modules import held_module
from tflower.shapes.operands import Elements, Fact

_ARITHMETIC: dict[str, Callable[[Dim, Dim], Dim]] = {
    "stablehlo.add": operator.add,
    "stablehlo.subtract": operator.sub,
    "stablehlo.multiply": operator.mul,
    "stablehlo.maximum": maximum,
    "stablehlo.minimum": minimum,
}
_KEEP_ELEMENTS = ("stablehlo.convert", "stablehlo.reshape", "stablehlo.concatenate")
_SIZE_DTYPES = ("i32", "i64")
_TOLD_THEIR_SHAPE = (
    "stablehlo.dynamic_reshape",
    "stablehlo.dynamic_broadcast_in_dim",
    "stablehlo.dynamic_iota",
)
_STATIC_FORMS = {
    "stablehlo.real_dynamic_slice": ("slice", "start_indices", "limit_indices", "strides"),
    "stablehlo.dynamic_pad": ("pad", "edge_padding_low", "edge_padding_high", "interior_padding"),
    "stablehlo.dynamic_gather": ("gather", "slice_sizes"),
}
"""The static op, and those of its attributes that are the last operands of the dynamic one."""


def module_results(op: Operation, operands: Sequence[Fact]) -> list[Fact]:
    try:
        symbols = Symbols(held_module(op, [fact.spec.closed for fact in operands]))
    except TflowerError:  # it is reported where the op is run or lowered
        return [Fact(spec_of(result)) for result in op.results]
    found = _Follower(symbols).results(body_of(symbols["main"]), [Fact(x.spec) for x in operands])
    return [Fact(fact.spec) for fact in found]


class _Follower:
    """Follows sizes through StableHLO, where a loop keeps its shapes, in one sweep."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._facts: dict[SSAValue, Fact] = {}

    def results(self, block: Block, arguments: Sequence[Fact]) -> list[Fact]:
        self._record(block.args, arguments)
        *ops, last = ir.ops_in(block)
        for op in ops:
            operands = [self._facts[value] for value in ir.operands(op)]
            self._record(op.results, self._step(op, operands))
        return [self._facts[value] for value in ir.operands(last)]

    def _record(self, values: Sequence[SSAValue], facts: Sequence[Fact]) -> None:
        for value, fact in zip(values, facts, strict=True):
            self._facts[value] = Fact(refine(spec_of(value), fact.spec), fact.ints)

    def _step(self, op: Operation, operands: list[Fact]) -> list[Fact]:
        if op.name == "func.call":
            return self.results(body_of(self._symbols[callee_names(op)[0]]), operands)
        if op.name in ("stablehlo.case", "stablehlo.if"):
            branches = [self.results(block, ()) for block in ir.blocks_of(op)]
            columns = zip(*branches, strict=True)
            return [Fact(reduce(join, (fact.spec for fact in column))) for column in columns]
        specs = [spec_of(result) for result in op.results]
        if len(specs) == 1 and specs[0].size is not None:
            return [Fact(specs[0], _elements(op, operands))]
        with suppress(ShapeError, UndecidedError):
            specs = _specs(op, operands, specs)
        return list(map(Fact, specs))


def _specs(op: Operation, operands: list[Fact], declared: list[Spec]) -> list[Spec]:
    if op.name in _TOLD_THEIR_SHAPE:
        return [declared[0].with_shape(operands[-1].ints)]
    if definition_of(op) is None:
        return declared
    name, inputs, attrs = op.name, group_operands(op, operands), attr_values(op)
    if name in _STATIC_FORMS:
        stem, *names = _STATIC_FORMS[name]
        given = [sized(fact.ints) for fact in operands[-len(names) :]]
        if None in given:
            return declared
        name, inputs = f"stablehlo.{stem}", inputs[: -len(names)]
        attrs |= dict(zip(names, given, strict=True))
    return infer(name, inputs, attrs, declared)


def _elements(op: Operation, operands: list[Fact]) -> Elements | None:
    """Those of a scalar or a vector of sizes."""
    spec = spec_of(op.results[0])
    if spec.dtype not in _SIZE_DTYPES or spec.rank not in (0, 1):
        return None
    if op.name == "stablehlo.constant":
        dense = as_dense(op.properties["value"])
        return None if dense is None else Fact.of(dense).ints
    if op.name == "stablehlo.get_dimension_size":
        dims = operands[0].spec.dims
        return None if dims is None else (dims[attr_values(op)["dimension"]],)
    lists = [elements for fact in operands if (elements := sized(fact.ints)) is not None]
    if len(lists) < len(operands):
        return None
    if op.name in _KEEP_ELEMENTS:
        return tuple(element for elements in lists for element in elements)
    if op.name in _ARITHMETIC:
        return tuple(map(_ARITHMETIC[op.name], *lists))
    return None
