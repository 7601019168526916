"""Loops and branches in a rule. They become `tf.WhileRegion` and `tf.IfRegion`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Block

from tflower.dialect import ir
from tflower.dialect.functions import terminator_of
from tflower.dialect.types import Spec, join, spec_of
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.values import Operand, Val

_Results = Sequence[Operand] | Val | None


def _region(body: Callable[..., _Results], specs: Sequence[Spec]) -> tuple[Block, list[Spec]]:
    block = current_emitter().region(body, specs, "tf.Yield")
    return block, [spec_of(value) for value in ir.operands(terminator_of(block))]


def while_loop(
    condition: Callable[..., Val], step: Callable[..., _Results], initial: Sequence[Operand]
) -> list[Val]:
    """Carry values through `step` while `condition` holds. They must keep their shapes."""
    emitter = current_emitter()
    values = [emitter.as_val(value) for value in initial]
    specs = [value.spec for value in values]
    blocks = [_region(condition, specs)[0], _region(step, specs)[0]]
    return emitter.add("tf.WhileRegion", values, specs, {"is_stateless": False}, blocks)


def for_loop(
    count: Operand, step: Callable[..., _Results], initial: Sequence[Operand] = ()
) -> list[Val]:
    """Call `step(i, *carried)` for each i32 `i` from 0 below `count`."""

    def counted_step(index: Val, *carried: Val) -> _Results:
        returned = step(index, *carried)
        return [index + 1, *([returned] if isinstance(returned, Val) else returned or ())]

    return while_loop(lambda index, *_: index < count, counted_step, [0, *initial])[1:]


def if_else(
    condition: Val, then: Callable[[], _Results], otherwise: Callable[[], _Results]
) -> list[Val]:
    (first, first_specs), (second, second_specs) = _region(then, ()), _region(otherwise, ())
    specs = [join(a, b) for a, b in zip(first_specs, second_specs, strict=True)]
    attrs = {"is_stateless": False}
    return current_emitter().add("tf.IfRegion", [condition], specs, attrs, [first, second])
