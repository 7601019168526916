"""How a lowering is declared, and what the lowerings have in common."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.ir import Operation

from tflower.dialect.dims import Dim
from tflower.dialect.types import Spec, spec_of, tensor_of
from tflower.rewrite import stablehlo
from tflower.rewrite.dialects import Dialect
from tflower.rewrite.emitter import current_emitter, to_dense
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widened
from tflower.rewrite.rules import Example, RuleSet, ops_named
from tflower.rewrite.tensors import UNKNOWN_RESULT_SHAPE, TfOp, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.catalog import add_rules
from tflower.rules.primitives.static import DTYPES, StaticRule

chlo = Dialect("chlo")


def _is_open_and_empty(spec: Spec) -> bool:
    return spec.size is None and 0 in (spec.sized_dims or ()) and spec.dtype in DTYPES


class Lowering(StaticRule):
    prefix = "stablehlo_"

    def emit(self, op: Operation, inputs: Sequence[Any], **offered: Any) -> Any:
        if op.name == "tf.BroadcastTo" and _is_open_and_empty(spec := spec_of(op.results[0])):
            # Any other op with such a result becomes this one.
            return current_emitter().filled(to_dense(0, spec.dtype), sized_shape(spec))
        returned = super().emit(op, inputs)
        require(
            all(spec_of(result).sized_dims is not None for result in op.results),
            UNKNOWN_RESULT_SHAPE,
        )
        return returned


def lowering(
    *ops: Callable[..., Any],
    exact: bool = False,
    tolerance: float | None = None,
    examples: Sequence[Example] = (),
) -> Callable[[Callable[..., Any]], RuleSet]:
    """Say how `--tf-lower-to-stablehlo` lowers each of `ops`, ahead of any built-in way.

    The function is as a `@decomposition`'s, and may emit ops of both `stablehlo` and `tf`. Each
    size is a number or open, as `Val.dims` shows. Where it declines, the built-in lowering is used.
    """

    def make(function: Callable[..., Any]) -> RuleSet:
        rules = Lowering.of(*ops, exact=exact, tolerance=tolerance, examples=examples)(function)
        add_rules(rules)
        return rules

    return make


def barrier(*values: Val) -> list[Val]:
    """The same values, of which a backend must not assume anything."""
    return stablehlo.optimization_barrier(values)


def full(number: float, like: Val) -> Val:
    """For after the rules have run, when nothing would lower a broadcast."""
    return current_emitter().filled(to_dense(number, like.dtype), sized_shape(like))


def compared(direction: str, x: Val, y: Val) -> Val:
    return stablehlo.compare(x, y, comparison_direction=direction)


def iota(shape: Sequence[Dim], axis: int = 0, dtype: str = "i32") -> Val:
    return stablehlo.iota(iota_dimension=axis, result_spec=tensor_of(dtype, shape))


def pad(x: Val, value: Val, pairs: Sequence[tuple[Dim, Dim]], steps: Sequence[Dim] = ()) -> Val:
    """`steps` spread the elements apart; a negative amount cuts."""
    gaps = [step - 1 for step in steps or [1] * len(pairs)]
    if all(amount == 0 for amounts in (*pairs, gaps) for amount in amounts):
        return x
    low, high = zip(*pairs, strict=True)
    return stablehlo.pad(
        x, value, edge_padding_low=low, edge_padding_high=high, interior_padding=gaps
    )


def reduce_window(
    x: Val,
    start: Val,
    combine: TfOp,
    window: Sequence[Dim],
    strides: Sequence[Dim],
    pairs: Sequence[tuple[Dim, Dim]],
) -> Val:
    return stablehlo.reduce_window(
        [x], [start], window_dimensions=window, window_strides=strides, padding=pairs, body=combine
    )[0]


def stretched(x: Val, result: Spec) -> Val:
    """Broadcast to the shape of a result."""
    own, shape = sized_shape(x), sized_shape(result)
    if own == shape:
        return x
    axes = range(len(shape) - len(own), len(shape))
    return stablehlo.broadcast_in_dim(
        x, broadcast_dimensions=axes, result_spec=x.spec.with_shape(shape)
    )


def on_each(op: TfOp, operands: list[Val], spec: Spec) -> Val:
    return op(*(stretched(x, spec) for x in operands))


def in_chlo(ops: Mapping[str, TfOp]) -> RuleSet:
    """Lowers each unary op to the op of CHLO that `ops` gives for it."""

    @widened
    def special(x: Val, /, op_name: str) -> Val:
        return ops[op_name](x)

    return lowering(*ops_named(ops))(special)
