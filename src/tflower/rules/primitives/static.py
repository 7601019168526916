"""How a rule for static shapes is declared."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Operation

from tflower.dialect.types import NUMBERS, spec_of
from tflower.rewrite import tf
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.tensors import static_shape

Dims = tuple[int, ...]
_Function = Callable[..., Any]

MAX_TABLE_ROWS = 1 << 20

DTYPES = NUMBERS | {"i1", "f8E4M3FN", "f8E5M2"}


class StaticRule(Decomposition):
    """States an op in simpler ones, for operands of static shape. It may round differently."""

    prefix = "primitive_"

    def emit(self, op: Operation, inputs: Sequence[Any], **offered: Any) -> Any:
        for value in inputs:
            require(value.spec.static_shape is not None, "the shape of an operand is not static")
            require(value.dtype in DTYPES, f"StableHLO has no {value.dtype} tensors")
        results = list(map(spec_of, op.results))
        require(all(spec.dtype in DTYPES for spec in results), "StableHLO cannot hold its result")
        if results and all(spec.size == 0 for spec in results):
            return [constant([], spec.dtype, static_shape(spec)) for spec in results]
        return super().emit(op, inputs)


in_primitives = StaticRule.of


def tabulated(length: int) -> int:
    """The length of an axis for each place of which a rule makes a number or an op."""
    require(
        length <= MAX_TABLE_ROWS,
        f"it needs a table of {length} rows, and the limit is {MAX_TABLE_ROWS}; work in pieces",
    )
    return length


def reusing(*tables: RuleSet, change: Callable[[_Function], _Function] = lambda f: f) -> RuleSet:
    """The formulas of other decompositions, as rules that lead to the primitives."""
    return RuleSet(
        in_primitives(*(getattr(tf, rule.root.name) for rule in table))(
            change(next(iter(table)).function)
        )
        for table in tables
    )
