"""Pads a function from top to bottom.

Each padded result is followed by a `tf.Slice` that gives back its true value, so the function is
right at every step. An op with a padded form looks through that slice, which then falls dead.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import attr_values, definition_of, group_operands, replace_value
from tflower.dialect.types import Spec, compatible, refine, spec_of
from tflower.passes.bounds import sources, users  # noqa: F401  (they fill the table)
from tflower.passes.bounds.rows import Rows, Tensor, as_rows, data_of
from tflower.passes.bounds.sizes import Sizes
from tflower.passes.bounds.table import PADDED_FORMS, Site
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.guards import Declined
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import dims
from tflower.shapes.operands import ShapeError
from tflower.shapes.table import infer_results

UNPADS = "_unpads"
"""Marks the slice that cuts the spare rows off."""


def pad_function(function: FuncOp) -> bool:
    """Returns whether anything was padded."""
    walk = _Walk()
    if not all(_is_static(result) for op in ir.walk(function) for result in op.results):
        for block in function.body.blocks:
            walk.visit(block)
    return bool(walk.padded)


def _is_static(value: SSAValue) -> bool:
    return spec_of(value).static_shape is not None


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
            if op.name in ("tf.IfRegion", "tf.CaseRegion") and is_open:
                self._pad_branches(op)
            elif is_open or any(value in self.padded for value in operands):
                self._pad(op)
            elif any(value in self._sizes for value in operands):
                self._sizes.follow(op)

    def _tensor(self, value: SSAValue) -> Tensor | None:
        return self.padded.get(value) or (Val(value) if _is_static(value) else None)

    def _pad(self, op: Operation) -> None:
        definition, operands = definition_of(op), list(map(self._tensor, ir.operands(op)))
        if definition is None or op.regions or None in operands:
            return
        inputs, attrs = group_operands(op, operands), attr_values(op)
        try:
            is_plain = not any(isinstance(x, Rows) for x in operands)
            if is_plain and self._settle(op, infer_results(definition, inputs, attrs)):
                return
            if definition.name in PADDED_FORMS:
                with Emitter.at(op):
                    returned: Any = PADDED_FORMS[definition.name](
                        Site(op, definition, attrs, self._sizes), *inputs
                    )
                    self._replace(op, returned if isinstance(returned, list) else [returned])
        except (Declined, ShapeError):
            pass  # it goes on taking the true values

    def _settle(self, op: Operation, inferred: Sequence[Spec]) -> bool:
        """An operand may have become static since shapes were last inferred."""
        specs = [refine(spec_of(r), spec) for r, spec in zip(op.results, inferred, strict=True)]
        if any(spec.static_shape is None for spec in specs):
            return False
        copy = ir.clone(op, {}, op.parent, op)
        for old, new, spec in zip(op.results, copy.results, specs, strict=True):
            ir.set_type(new, spec.type)
            replace_value(old, new, op)
        ir.erase(op)
        self._sizes.follow(copy)
        return True

    def _replace(self, op: Operation, results: Sequence[Tensor]) -> None:
        values = [
            self._unpadded(new, spec_of(old)) for old, new in zip(op.results, results, strict=True)
        ]
        for old, value in zip(op.results, values, strict=True):
            replace_value(old, value, op)
        ir.erase(op)

    def _unpadded(self, x: Tensor, wanted: Spec) -> SSAValue:
        shape = dims(data_of(x))
        if isinstance(x, Val):
            if not compatible(x.spec, wanted):
                raise ShapeError(f"{x.spec} is not {wanted}")
            return x.value
        if wanted.static_shape:
            return x.resized(wanted.static_shape[0]).data.value
        value = tf.Slice(x.data, [0] * len(shape), [x.count, *shape[1:]], result_spec=wanted).value
        producer = ir.producer(value)
        assert producer is not None
        producer.attributes[UNPADS] = UnitAttr()
        self.padded[value] = x
        return value

    def _pad_branches(self, op: Operation) -> None:
        """Each result gets the largest bound of any branch, and its count becomes a result too."""
        ends = [terminator_of(region.block) for region in op.regions]
        columns = [
            [x for end in ends if (x := self._tensor(ir.operands(end)[index])) is not None]
            for index in range(len(op.results))
        ]
        chosen = [
            i for i, column in enumerate(columns) if len(column) == len(ends) and _fit(column)
        ]
        chosen = [index for index in chosen if not _is_static(op.results[index])]
        if not chosen:
            return
        copy_types = list(op.result_types)
        yielded = [list(ir.operands(end)) for end in ends]
        counted: dict[int, int] = {}
        for index in chosen:
            column = columns[index]
            shapes = {dims(data_of(x)) for x in column}
            needs_count = len(shapes) > 1 or any(isinstance(x, Rows) for x in column)
            for end, values, x in zip(ends, yielded, column, strict=True):
                if needs_count:
                    with Emitter.at(end):
                        x = as_rows(x).resized(max(shapes)[0])
                    values.append(x.count.value)
                values[index] = data_of(x).value
            copy_types[index] = yielded[0][index].type
            if needs_count:
                counted[index] = len(copy_types)
                copy_types.append(Spec("i32").type)
        for end, values in zip(ends, yielded, strict=True):
            ir.create(type(end), values, (), {}, {}, end.location, end.parent)
            ir.erase(end)
        properties, attributes = op.properties.copy(), op.attributes.copy()
        selector = ir.operands(op)
        copy = ir.create(
            type(op), selector, copy_types, properties, attributes, op.location, op.parent, op
        )
        for region in tuple(op.regions):
            copy.add_region(op.detach_region(region))
        with Emitter.at(op):
            for index, old in enumerate(op.results):
                new = copy.results[index]
                if index in counted:
                    rows = Rows(Val(new), Val(copy.results[counted[index]]))
                    replace_value(old, self._unpadded(rows, spec_of(old)), op)
                else:
                    replace_value(old, new, op)
        ir.erase(op)


def _fit(column: Sequence[Tensor]) -> bool:
    """Whether the branches' values differ in their first size at most."""
    shapes = [dims(data_of(x)) for x in column]
    return len({(len(shape), shape[1:]) for shape in shapes}) == 1
