"""`add_gradients`: the gradient of some values of a block by others, emitted in that block."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import enclosing_function
from tflower.dialect.ops import make_op
from tflower.dialect.types import INEXACT, compatible, spec_of
from tflower.flow.gradient_marks import unify_gradient_marks
from tflower.passes.gradients.custom import refuse_lost_marks
from tflower.passes.gradients.differentiator import Differentiator, preceding
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.values import TRACER, Val

_Value = Val | SSAValue


def add_gradients(
    outputs: _Value | Sequence[_Value],
    inputs: Sequence[_Value],
    seeds: Sequence[_Value | None] | None = None,
    *,
    before: Operation | None = None,
    ignore_missing_custom: bool = False,
) -> list[Val | None]:
    """Emit the gradient of the sum of `outputs` for each of `inputs`; None for an integer one.

    For a variable's handle it is the gradient for the value that the block starts with. `seeds`
    weigh the outputs. The ops go in front of `before`; by default where ops are being emitted,
    or else at the end of the outputs' block. Calls before that place may be inlined.
    `ignore_missing_custom` differentiates the forward code of a custom gradient without a function.
    """
    ys = list(map(_ssa, [outputs] if isinstance(outputs, _Value) else outputs))
    xs = list(map(_ssa, inputs))
    weights = [None if s is None else _ssa(s) for s in seeds or [None] * len(ys)]
    if not ys or len(weights) != len(ys):
        raise TflowerError(f"gradients need outputs, and a seed for each of the {len(ys)} if any")
    for y, weight in zip(ys, weights, strict=True):
        if spec_of(y).dtype not in INEXACT:
            raise TflowerError(f"an output of type {y.type} has no gradient")
        if weight is not None and not compatible(spec_of(y), spec_of(weight)):
            raise TflowerError(f"a seed of type {weight.type} does not fit the output {y.type}")
    emitter, marker = TRACER.get(), None
    if before is None and isinstance(emitter, Emitter):
        # The block may have no last op yet, and the differentiator needs one to work in front of.
        place = (emitter.block, emitter.before)
        before = marker = make_op("NoOp", (), (), emitter.location, None, *place)
    before = before or _end_of_block(ys[0])
    try:
        function = enclosing_function(before)
        module = (function.parent_op() if function else None) or ModuleOp([])
        _require_visible([*ys, *xs, *filter(None, weights)], before)
        with ir.bulk_work():
            unify_gradient_marks(module if module.is_ancestor(before) else before.parent or module)
            if not ignore_missing_custom:
                refuse_lost_marks(module)
            differentiator = Differentiator(module, ignore_missing_custom=ignore_missing_custom)
            found = differentiator.gradients(ys, xs, weights, before)
    finally:
        if marker is not None:
            ir.erase(marker)
    return [None if value is None else Val(value) for value in found]


def _ssa(value: _Value) -> SSAValue:
    return value.value if isinstance(value, Val) else value


def _end_of_block(value: SSAValue) -> Operation:
    block = ir.block_of(value)
    if block is None or block.last_op is None:
        raise TflowerError("the outputs are in no function")
    return block.last_op


def _require_visible(values: Sequence[SSAValue], before: Operation) -> None:
    """The sweep covers one block, so a path that leaves it would count as zero."""
    assert before.parent is not None
    visible = {*before.parent.args, *(result for op in preceding(before) for result in op.results)}
    if not visible.issuperset(values):
        raise TflowerError(
            "the outputs, inputs and seeds of a gradient must be values of one block, "
            "ahead of the place where the gradient goes"
        )
