"""How a rule is declared that needs each size to be a number or an open size."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from xdsl.ir import Operation

from tflower.dialect.dims import Dim, Expr, OpenSize, UndecidedError, origins
from tflower.dialect.types import NUMBERS, Spec, spec_of
from tflower.rewrite import tf
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.tensors import sized_shape, static
from tflower.rewrite.values import Val

_Function = Callable[..., Any]

MAX_TABLE_ROWS = 1 << 20

DTYPES = NUMBERS | {"i1", "f8E4M3FN", "f8E5M2"}


class StaticRule(Decomposition):
    """States an op in simpler ones, for operands of known sizes. It may round differently.

    Sizes are numbers or open: `sized_shape(x)` gives them, and `static(size)` asks for a number.
    A value that reaches a floor or a comparison must be computed in the kernel's order.
    """

    prefix = "primitive_"

    def emit(self, op: Operation, inputs: Sequence[Any], **offered: Any) -> Any:
        for value in inputs:
            require(value.spec.sized_dims is not None, "the shape of an operand is not static")
            require(value.dtype in DTYPES, f"StableHLO has no {value.dtype} tensors")
        results = list(map(spec_of, op.results))
        require(all(spec.dtype in DTYPES for spec in results), "StableHLO cannot hold its result")
        if results and all(0 in (spec.sized_dims or ()) for spec in results):
            return [empty_tensor(spec) for spec in results]
        try:
            return super().emit(op, inputs)
        except UndecidedError as error:
            seen = [dim for x in inputs for dim in (*sized_shape(x), *(x.elements or ()))]
            raise Declined(needs_numbers(error.args or seen)) from None


def empty_tensor(spec: Spec) -> Val:
    return constant([] if spec.size == 0 else 0, spec.dtype, sized_shape(spec))


def needs_numbers(dims: Iterable[Dim | None]) -> str:
    sizes = dict.fromkeys(size for dim in dims if isinstance(dim, Expr) for size in origins(dim))
    listed = [size for size in sizes if isinstance(size, OpenSize)]
    axes = " or ".join(f"axis {size.axis} of '{size.name}'" for size in listed)
    flags = " or ".join(size.remedy() for size in listed)
    return f"it needs a number for a size that comes from {axes}; give it with {flags}"


in_primitives = StaticRule.of


def tabulated(size: Dim) -> int:
    """The length of an axis for each place of which a rule makes a number or an op."""
    (length,) = static(size)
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
