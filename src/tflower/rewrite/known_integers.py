"""Follows partly known integer tensors, such as shapes, to the ops whose results they settle."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.effects import is_pure
from tflower.dialect.ops import attr_values, constant_of, definition_of, group_operands
from tflower.dialect.types import NUMBERS, compatible, refine, spec_of, static
from tflower.rewrite.folding import is_never_folded
from tflower.shapes.operands import Fact, Ints, ShapeError, as_shape, holds_ints
from tflower.shapes.table import infer_results
from tflower.shapes.values import infer_ints

# These would no longer fail on shapes that do not fit.
_CHECK_SHAPES = frozenset({"tf.ConcatOffset", "tf.EnsureShape"})


class KnownIntegers:
    """Give it the ops in order, and each costs one look at its own operands."""

    def __init__(self) -> None:
        self._ints: dict[SSAValue, Ints] = {}

    def _operand(self, value: SSAValue) -> Fact:
        constant = constant_of(value)
        return (
            Fact(spec_of(value), self._ints.get(value)) if constant is None else Fact.of(constant)
        )

    def settled_results(self, op: Operation) -> list[tuple[SSAValue, DenseAttr]]:
        """The results in use whose every element is known, each with its value."""
        definition = definition_of(op)
        if definition is None or op.regions or not op.results or not ir.operands(op):
            return []
        foldable = op.name not in _CHECK_SHAPES and not is_never_folded(op)
        first = spec_of(op.results[0])
        if first.shape and first.size == 0 and len(op.results) == 1 and foldable and is_pure(op):
            return [(op.results[0], DenseAttr.of(first, []))] if first.dtype in NUMBERS else []
        if not holds_ints(first.dtype):
            return []
        inputs = group_operands(op, list(map(self._operand, ir.operands(op))))
        attrs = attr_values(op)
        try:
            each = map(as_shape, infer_ints(definition, inputs, attrs))
            found = zip(op.results, each, strict=False)
            known = {result: ints for result, ints in found if ints is not None}
            inferred = infer_results(definition, inputs, attrs) if known else []
        except ShapeError:
            return []
        settled: list[tuple[SSAValue, DenseAttr]] = []
        for result, ints in known.items():
            given, declared = inferred[result.index], spec_of(result)
            spec, elements = refine(declared, given), static(ints)
            if not compatible(given, declared) or spec.ref:
                continue
            self._ints[result] = ints
            if foldable and result.first_use and elements is not None and spec.size == len(ints):
                settled.append((result, DenseAttr.of(spec, elements)))
        return settled
