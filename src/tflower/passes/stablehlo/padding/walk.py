"""Applies the padded forms to the ops of a function, in order."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from tflower.analysis.integers import is_tracked
from tflower.dialect import ir
from tflower.dialect.calls import BRANCH_REGIONS
from tflower.dialect.dims import UndecidedError
from tflower.dialect.ops import attr_values, definition_of, group_operands, replace_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import HANDLES, Spec, refine, spec_of
from tflower.passes.stablehlo.padding.branches import pad_branches
from tflower.passes.stablehlo.padding.collections import SavedValues
from tflower.passes.stablehlo.padding.loops import pad_loop
from tflower.passes.stablehlo.padding.values import (
    UNPADDED_BECAUSE,
    has_size,
    is_unsized,
    true_value,
)
from tflower.passes.stablehlo.tables import PADDED_FORMS
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.listeners import may_apply, tell_of_miss, tell_of_use
from tflower.rewrite.templates import flattened
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedForm, PaddedOp
from tflower.rules.padded.sizes import Sizes
from tflower.rules.padded.tensors import Padded
from tflower.rules.primitives.static import DTYPES, needs_numbers
from tflower.shapes.operands import ShapeError
from tflower.shapes.table import infer_results


class Walk:
    """An op that cannot be padded goes on taking the true values."""

    def __init__(self, symbols: Symbols, saved: SavedValues) -> None:
        self.symbols, self.saved, self.sizes = symbols, saved, Sizes()

    def visit_regions(self, owner: Operation) -> None:
        for block in ir.blocks_of(owner):
            for op in ir.ops_in(block):
                self._visit(op)

    def cloned(self, op: Operation) -> Operation:
        """A copy in front of it."""
        copy = ir.clone(op, {}, op.parent, op)
        self.saved.follow(op, copy)
        return copy

    def _visit(self, op: Operation) -> None:
        if op.name == "tf.WhileRegion":
            pad_loop(op, self)
        elif op.regions:
            self.visit_regions(op)
            if op.name in BRANCH_REGIONS:
                pad_branches(op, self.sizes)
        elif definition_of(op) is None or self.saved.rewrite(op, self.sizes):
            return
        elif is_unsized(op) or not self.sizes.padded.keys().isdisjoint(ir.operands(op)):
            with suppress(ShapeError):
                self._pad(op)
        elif any(map(is_tracked, op.results)):
            self.sizes.update(op)
            self._show_size(op)

    def _show_size(self, op: Operation) -> None:
        """A size that is read from a shape is the scalar itself, which loops are counted by."""
        result = op.results[0]
        if op.name in ("tf.StridedSlice", "tf.GatherV2") and spec_of(result).shape == ():
            (size,) = self.sizes.of(result) or (None,)
            if size is not None and self.sizes.has_counts(size):
                with Emitter.at(op):
                    scalar = constant(size, spec_of(result).dtype).value
                self.sizes.note(scalar, (size,))
                ir.replace_uses(result, scalar)

    def _pad(self, op: Operation) -> None:
        operands, definition = ir.operands(op), definition_of(op)
        assert definition is not None
        may_settle = all(map(has_size, operands)) and not all(map(has_size, op.results))
        if may_settle:
            inputs = group_operands(op, list(map(Val, operands)))
            if self._settle(op, infer_results(definition, inputs, attr_values(op))):
                return
        site = PaddedOp(op, self.sizes)
        for rule in PADDED_FORMS.by_root.get(op.name, ()):
            assert isinstance(rule, PaddedForm)
            try:
                self._replace(op, self._applied(rule, site))
            except (Declined, ShapeError, UndecidedError) as error:
                why = needs_numbers(error.args) if isinstance(error, UndecidedError) else str(error)
                tell_of_miss(rule, op, why)
                op.attributes[UNPADDED_BECAUSE] = StringAttr(why)
            else:
                tell_of_use(rule, op)
                ir.erase(op)
                return
        if may_settle:
            self._settle(op, [fact.spec for fact in site.facts])

    def _applied(self, rule: PaddedForm, site: PaddedOp) -> list[SSAValue]:
        op = site.op
        require(may_apply(rule, op), f"the rule {rule.name} is turned off")
        for dtype in (spec_of(value).dtype for value in ir.operands(op)):
            require(dtype in DTYPES, f"StableHLO has no {dtype} tensors")
        with Emitter.at(op):
            site.align()
            inputs = [x or Val(v) for x, v in zip(site.operands, ir.operands(op), strict=True)]
            values = []
            results = flattened(rule.emit(op, inputs, site=site))
            for old, new in zip(op.results, results, strict=True):
                if new.dtype in HANDLES:
                    values.append(new.value)
                    continue
                x = new if isinstance(new, Padded) else Padded(new, site.dims(old.index))
                require(x.rank == len(x.bounds), "its operands' shapes do not fit")
                values.append(true_value(x, spec_of(old), self.sizes))
        return values

    def _replace(self, op: Operation, values: Sequence[SSAValue]) -> None:
        for old, new in zip(op.results, values, strict=True):
            # The old op knows more than the new ones, whose ranges take the padding in.
            self.sizes.ranges[new] = self.sizes.range_by_producer(old)
            replace_value(old, new, op)

    def _settle(self, op: Operation, inferred: Sequence[Spec]) -> bool:
        """An operand may have become static since shapes were last inferred."""
        specs = [refine(spec_of(r), spec) for r, spec in zip(op.results, inferred, strict=True)]
        if any(spec.sized_dims is None for spec in specs):
            return False
        copy = self.cloned(op)
        copy.attributes.pop(UNPADDED_BECAUSE, None)
        for old, new, spec in zip(op.results, copy.results, specs, strict=True):
            ir.set_type(new, spec.type)
            replace_value(old, new, op)
        ir.erase(op)
        self.sizes.update(copy)
        return True
