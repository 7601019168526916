"""`-tf-pad-to-bounds`: pads each function from top to bottom.

Each padded result is followed by a `tf.Slice` that gives back its true value, so the function is
right at every step. An op with a padded form looks through that slice, which then falls dead.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.analysis.integers import is_tracked
from tflower.dialect import ir
from tflower.dialect.calls import BRANCH_REGIONS
from tflower.dialect.dims import UndecidedError, maximum
from tflower.dialect.families import load_families
from tflower.dialect.functions import functions
from tflower.dialect.ops import attr_values, definition_of, group_operands, replace_value
from tflower.dialect.types import Spec, compatible, refine, spec_of
from tflower.flow.threading import add_results, thread_results, thread_yields
from tflower.flow.view import region_flow
from tflower.passes.infra.base import Pass
from tflower.rewrite import tf
from tflower.rewrite.driver import Driver
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.listeners import may_apply, tell_of_miss, tell_of_use
from tflower.rewrite.open_sizes import following_sizes
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.templates import flattened
from tflower.rewrite.tensors import sized_shape
from tflower.rewrite.values import Val
from tflower.rules.open_sizes import UNBROADCASTING
from tflower.rules.padded.forms import PaddedForm, PaddedOp
from tflower.rules.padded.rows import Rows, Tensor, as_rows, data_of
from tflower.rules.padded.sizes import Sizes
from tflower.shapes.operands import ShapeError
from tflower.shapes.table import infer_results

PADDED_FORMS = RuleSet(*load_families("tflower.rules.padded")).by_root

UNPADS = "_unpads"
"""Marks the slice that cuts the padding off."""


@dataclass(frozen=True)
class PadToBounds(Pass):
    """Give results of Unique, Where and the like their largest size, and mask the padding."""

    name = "tf-pad-to-bounds"

    def run(self, module: ModuleOp) -> None:
        with following_sizes(module) as opened:
            Driver(UNBROADCASTING).run(opened)
            padded = [function for function in functions(module) if _pad_function(function)]
            Driver(RuleSet()).run(padded)


def _pad_function(function: FuncOp) -> bool:
    """Returns whether anything was padded."""
    walk = _Walk()
    if not all(_is_static(result) for op in ir.walk(function) for result in op.results):
        for block in function.body.blocks:
            walk.visit(block)
    return bool(walk.padded)


def _is_static(value: SSAValue) -> bool:
    return spec_of(value).sized_dims is not None


class _Walk:
    def __init__(self) -> None:
        self.padded: dict[SSAValue, Rows] = {}
        self._sizes = Sizes()

    def visit(self, block: Block) -> None:
        for op in ir.ops_in(block):
            for region in op.regions:
                for inner in region.blocks:
                    self.visit(inner)
            operands = ir.operands(op)
            is_open = not all(map(_is_static, op.results))
            if op.name in BRANCH_REGIONS and is_open:
                self._pad_branches(op)
            elif is_open or any(value in self.padded for value in operands):
                self._pad(op)
            elif any(map(is_tracked, op.results)):
                self._sizes.update(op)

    def _tensor(self, value: SSAValue) -> Tensor | None:
        return self.padded.get(value) or (Val(value) if _is_static(value) else None)

    def _pad(self, op: Operation) -> None:
        definition, operands = definition_of(op), list(map(self._tensor, ir.operands(op)))
        if definition is None or op.regions or None in operands:
            return
        inputs, attrs = group_operands(op, operands), attr_values(op)
        # An op that is not padded goes on taking the true values.
        with suppress(ShapeError):
            is_plain = not any(isinstance(x, Rows) for x in operands)
            if is_plain and self._settle(op, infer_results(definition, inputs, attrs)):
                return
        for rule in PADDED_FORMS.get(op.name, ()):
            assert isinstance(rule, PaddedForm)
            try:
                require(may_apply(rule, op), f"the rule {rule.name} is turned off")
                with Emitter.at(op):
                    site = PaddedOp(op, definition, attrs, self._sizes)
                    returned = rule.emit(op, operands, site=site)
                    results = zip(op.results, flattened(returned), strict=True)
                    values = [self._unpadded(new, spec_of(old)) for old, new in results]
            except (Declined, ShapeError, UndecidedError) as reason:
                tell_of_miss(rule, op, str(reason))
            else:
                tell_of_use(rule, op)
                for old, value in zip(op.results, values, strict=True):
                    replace_value(old, value, op)
                ir.erase(op)

    def _settle(self, op: Operation, inferred: Sequence[Spec]) -> bool:
        """An operand may have become static since shapes were last inferred."""
        specs = [refine(spec_of(r), spec) for r, spec in zip(op.results, inferred, strict=True)]
        if any(spec.sized_dims is None for spec in specs):
            return False
        copy = ir.clone(op, {}, op.parent, op)
        for old, new, spec in zip(op.results, copy.results, specs, strict=True):
            ir.set_type(new, spec.type)
            replace_value(old, new, op)
        ir.erase(op)
        self._sizes.update(copy)
        return True

    def _unpadded(self, x: Tensor, wanted: Spec) -> SSAValue:
        shape = sized_shape(data_of(x))
        if isinstance(x, Val):
            if not compatible(x.spec, wanted):
                raise ShapeError(f"{x.spec} is not {wanted}")
            return x.value
        if wanted.sized_dims:
            return x.resized(wanted.sized_dims[0]).data.value
        value = tf.Slice(x.data, [0] * len(shape), [x.count, *shape[1:]], result_spec=wanted).value
        producer = ir.producer(value)
        assert producer is not None
        producer.attributes[UNPADS] = UnitAttr()
        self.padded[value] = x
        return value

    def _pad_branches(self, op: Operation) -> None:
        """Each result gets the largest bound of any branch, and its count becomes a result too."""
        flow = region_flow(op)
        for old in [result for result in op.results if not _is_static(result)]:
            column = [x for x in map(self._tensor, flow.sources(old.index)) if x is not None]
            if len(column) < len(flow.bodies) or not _fit(column):
                continue
            shapes, counts = {sized_shape(data_of(x)) for x in column}, []
            needs_count = len(shapes) > 1 or any(isinstance(x, Rows) for x in column)
            for body, x in zip(flow.bodies, column, strict=True):
                if needs_count:
                    with Emitter.at(body.terminator):
                        x = as_rows(x).resized(reduce(maximum, (shape[0] for shape in shapes)))
                    counts.append([x.count.value])
                thread_yields(body, {old.index: [data_of(x).value]})
            (new,) = thread_results(flow, {old.index: [data_of(x).value.type]})[old.index]
            following = op.next_op
            assert following is not None
            value: SSAValue = new
            if needs_count:
                (count,) = add_results(flow, [Spec("i32").type], counts)
                with Emitter.at(following):
                    value = self._unpadded(Rows(Val(new), Val(count)), spec_of(old))
            replace_value(old, value, following)


def _fit(column: Sequence[Tensor]) -> bool:
    """Whether the branches' values differ in their first size at most."""
    shapes = [sized_shape(data_of(x)) for x in column]
    return len({(len(shape), shape[1:]) for shape in shapes}) == 1
