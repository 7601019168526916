"""How a rule for static shapes is declared."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tflower.dialect.types import NUMBERS
from tflower.rewrite import tf
from tflower.rewrite.decompositions import Decomposition, bind_parameters
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.rules import RuleSet, definition_behind
from tflower.rewrite.tensors import UNKNOWN_RESULT_SHAPE

Dims = tuple[int, ...]
_Function = Callable[..., Any]

MAX_TABLE_ROWS = 1 << 20

DTYPES = NUMBERS | {"i1", "f8E4M3FN", "f8E5M2"}


def static_decomposition(
    prefix: str, ops: Sequence[_Function], static_results: bool
) -> Callable[[_Function], RuleSet]:
    """Like `decomposition`, but only for operands of static shape.

    Positional-only parameters take the operands in order, whatever each op calls them.
    """

    def make(function: _Function) -> RuleSet:
        name = prefix + function.__name__
        return RuleSet(
            _static_rule(name + f".{op.__name__}" * (len(ops) > 1), function, op, static_results)
            for op in ops
        )

    return make


def _static_rule(
    name: str, function: _Function, op: _Function, static_results: bool
) -> Decomposition:
    definition = definition_behind(op)
    operands = [arg.name for arg in definition.inputs]
    code = getattr(function, "__wrapped__", function).__code__
    leading = code.co_varnames[: code.co_posonlyargcount]
    named = [n for n in bind_parameters(function, definition, leading) if n not in leading]

    def body(**given: Any) -> Any:
        groups = [given[operand] for operand in operands]
        for value in (v for group in groups for v in _listed(group)):
            require(value.spec.static_shape is not None, "the shape of an operand is not static")
            require(value.dtype in DTYPES, f"StableHLO has no {value.dtype} tensors")
        results = _listed(given["result_spec"])
        require(all(spec.dtype in DTYPES for spec in results), "StableHLO cannot hold its result")
        if results and all(spec.size == 0 for spec in results):
            return [constant([], spec.dtype, spec.shape) for spec in results]
        returned = function(*groups[: len(leading)], **{n: given[n] for n in named})
        is_sized = all(spec.size is not None for spec in results)
        require(is_sized or not static_results, UNKNOWN_RESULT_SHAPE)
        return returned

    wanted = tuple(dict.fromkeys([*operands, *named, "result_spec"]))
    return Decomposition(name, function, False, definition, body, wanted)


def _listed(group: Any) -> list[Any]:
    return group if isinstance(group, list) else [group]


def in_primitives(*ops: _Function) -> Callable[[_Function], RuleSet]:
    """The function states each of `ops` in simpler ones. It may round differently."""
    return static_decomposition("primitive_", ops, static_results=False)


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
