"""The backward sweep: each op hands the gradient of its results on to its operands.

Backward code freely uses forward values, even those inside regions. `tapes.py` then
makes them reach it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, OpResult, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.collections import Collection, collection_of
from tflower.dialect.errors import diagnose, op_error
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import attr_value, definition_of
from tflower.dialect.traits import ASSIGNS, READ, forwards_gradient, is_variable
from tflower.dialect.types import Spec, join, spec_of
from tflower.passes.gradients.activity import Activity, Key, TrackedVariable, rule_for
from tflower.passes.gradients.custom import CustomGradients
from tflower.passes.gradients.emission import Backward, spec_of_key
from tflower.passes.gradients.flattening import has_plain_regions
from tflower.passes.gradients.tapes import Mirror
from tflower.rewrite.diagnostics import blaming
from tflower.rewrite.gradients import GradientRule
from tflower.rewrite.guards import Declined
from tflower.rewrite.listeners import tell_of_change
from tflower.rewrite.templates import Template
from tflower.rewrite.values import Val

Mask = tuple[bool, ...]
CalleeGradient = Callable[[Operation, Mask, Mask], str | None]
"""Names the gradient function for a call, given which of its operands need a gradient and
which of its results have one. None if the call is not of a shared function."""

_COUNT, _BOOL = Spec("i32"), Spec("i1")


def is_read(op: Operation) -> bool:
    """Whether an op reads a variable or only retypes a value, and so needs no gradient rule."""
    if op.name == READ:
        return True
    needs_no_rule = definition_of(op) is None or any(map(is_variable, ir.operands(op)))
    return forwards_gradient(op) and needs_no_rule


class Sweep:
    def __init__(
        self,
        activity: Activity,
        callee_gradient: CalleeGradient,
        custom: CustomGradients,
        given: dict[Template, Mask],
    ) -> None:
        """`given` remembers for which operands each template has a gradient."""
        self._activity, self._callee_gradient, self._given = activity, callee_gradient, given
        self._custom = custom

    def run(self, ops: Sequence[Operation], backward: Backward) -> list[Mirror]:
        activity, mirrors = self._activity, []
        for op in reversed(ops):
            if has_plain_regions(op):
                if self._is_reached(op, activity.outer[op], backward):
                    mirror_of = self._loop if op.name == "tf.WhileRegion" else self._branch
                    mirrors.append(mirror_of(op, backward))
            elif op in activity and self._is_reached(op, activity.changed.get(op, ()), backward):
                self._op(op, backward)
        return mirrors

    def _is_reached(self, op: Operation, touched: Sequence[Key], backward: Backward) -> bool:
        return any(result in backward for result in op.results) or any(
            isinstance(key, TrackedVariable) and key.written and key in backward for key in touched
        )

    def _add(self, value: SSAValue, part: SSAValue | None, backward: Backward) -> None:
        key = self._activity.key_of(value)
        if part is not None and key is not None and key in self._activity:
            backward.add(key, part)

    def _op(self, op: Operation, backward: Backward) -> None:
        operands = ir.operands(op)
        if op.name in ASSIGNS:
            overwritten = backward.take(self._activity.variable_of(operands[0]), op)
            return self._add(operands[1], overwritten, backward)
        upstream = [backward.total(result, op) for result in op.results]
        if is_read(op):
            for operand, part in zip(operands, upstream, strict=False):
                self._add(operand, part, backward)
            return None
        wanted = tuple(self._activity.key_of(value) in self._activity for value in operands)
        present = tuple(part is not None for part in upstream)
        parts = [part for part in upstream if part is not None]
        if self._custom.applies(op):
            found = self._custom.emit(op, backward)
        elif (rule := rule_for(op)) is not None:
            found = self._apply(rule, op, wanted, present, parts, backward)
        elif (callee := self._callee_gradient(op, wanted, present)) is not None:
            targets = [value for value, want in zip(operands, wanted, strict=True) if want]
            specs = list(map(spec_of, targets))
            call = backward.op(op, "PartitionedCall", [*operands, *parts], specs, f=callee)
            found = list(zip(targets, call.results, strict=True))
        else:
            raise op_error(op, _why_no_gradient(op))
        for value, part in found:
            self._add(value, part, backward)

    def _apply(
        self,
        rule: GradientRule,
        op: Operation,
        wanted: Mask,
        present: Mask,
        parts: list[SSAValue],
        backward: Backward,
    ) -> list[tuple[SSAValue, SSAValue]]:
        assert rule.function is not None
        operands, results = ir.operands(op), op.results
        so_far = backward.take(operands[0], op) if rule.accumulates else None
        inputs = [*operands, *results, *parts, *([] if so_far is None else [so_far])]
        traced: list[Mask] = []

        def build(vals: list[Val]) -> Any:
            count = len(operands)
            rest = iter(vals[count + len(results) :])
            upstream = [next(rest) if here else None for here in present]
            outputs = vals[count : count + len(results)]
            found = rule.trace(op, vals[:count], outputs, upstream, wanted, next(rest, None))
            traced.append(tuple(val is not None for val in found))
            return found

        tell_of_change(rule.name)
        identity = (rule, rule.plain_values(op), wanted, present)
        with blaming(rule.function, diagnose(op, "was being differentiated", "note")):
            template = backward.expander.template(identity, build, inputs)
        if isinstance(template, Declined):
            raise op_error(op, f"cannot be differentiated: {template}")
        if traced:
            self._given[template] = traced[0]
        targets = [v for v, given in zip(operands, self._given[template], strict=True) if given]
        return list(zip(targets, backward.instantiate(op, template, inputs), strict=True))

    def _body(
        self, block: Block, upstream: Sequence[tuple[int, SSAValue | None]], backward: Backward
    ) -> list[Mirror]:
        *ops, end = ir.ops_in(block)
        for index, part in upstream:
            self._add(ir.operands(end)[index], part, backward)
        return self.run(ops, backward)

    def _branch(self, op: Operation, backward: Backward) -> Mirror:
        """The same choice again. Each branch adds to the gradients of what it uses."""
        keys = [key for key in self._activity.outer[op] if key in self._activity]
        upstream = [(i, backward.total(result, op)) for i, result in enumerate(op.results)]
        before = {key: total for key in keys if (total := backward.take(key, op)) is not None}
        blocks, children = [], []
        for region in op.regions:
            inner = backward.nested()
            for key, total in before.items():
                inner.add(key, total)
            children.append(self._body(region.block, upstream, inner))
            blocks.append(inner.end(op, [inner.take_or_zeros(key, op, op) for key in keys]))
        specs = [spec_of_key(key, op) for key in keys]
        mirrored = _with_regions(op, ir.operands(op), specs, blocks, backward)
        for key, result in zip(keys, mirrored.results, strict=True):
            backward.add(key, result)
        return Mirror(op, mirrored, children)

    def _loop(self, op: Operation, backward: Backward) -> Mirror:
        """A loop that counts down, and carries the gradients of all that the body uses."""
        activity, body, after = self._activity, op.regions[1].block, op.next_op
        assert after is not None
        for inner in ir.walk(op.regions[0].block):
            if any(variable in activity for variable in activity.changed.get(inner, ())):
                raise op_error(inner, "cannot be differentiated in the condition of a loop")
        slots = [
            index
            for index, (arg, result) in enumerate(zip(body.args, op.results, strict=True))
            if arg in activity or result in activity
        ]
        keys = [key for key in activity.outer[op] if key in activity]
        initial = [backward.take_or_zeros(key, op, after) for key in keys]
        for index in slots:
            total = backward.total(op.results[index], op)
            initial.append(total or backward.zeros(op.results[index], op, after))
        specs = [_COUNT, *(spec_of_key(key, op) for key in keys)]
        specs += [_carried_spec(body, op.results[index]) for index in slots]

        step, test = backward.nested(specs), backward.nested(specs)
        count, *carried = step.block.args
        for key, total in zip(keys, carried, strict=False):
            step.add(key, total)
        children = self._body(body, list(zip(slots, carried[len(keys) :], strict=True)), step)
        start = ir.ops_in(body)[0]
        totals = [step.take_or_zeros(k, op, start) for k in (*keys, *(body.args[i] for i in slots))]
        zero, one = (backward.constants.integers(number, op) for number in (0, 1))
        step.end(op, [*step.op(op, "Sub", [count, one], [_COUNT]).results, *totals])
        test.end(op, test.op(op, "Greater", [test.block.args[0], zero], [_BOOL]).results)

        mirrored = _with_regions(op, [zero, *initial], specs, [test.block, step.block], backward)
        if any(spec.static_shape is None for spec in specs):
            mirrored.properties["shape_invariant"] = UnitAttr()
        for key, result in zip(keys, mirrored.results[1:], strict=False):
            backward.add(key, result)
        for index, result in zip(slots, mirrored.results[1 + len(keys) :], strict=True):
            self._add(ir.operands(op)[index], result, backward)
        return Mirror(op, mirrored, [children])


def _carried_spec(body: Block, result: OpResult) -> Spec:
    arg, yielded = body.args[result.index], ir.operands(terminator_of(body))[result.index]
    if spec_of(arg).dtype == "variant" or spec_of(arg) == spec_of(yielded):
        return spec_of(arg)
    return join(spec_of(arg), spec_of(result))


def _with_regions(
    op: Operation,
    operands: Sequence[SSAValue],
    specs: Sequence[Spec],
    blocks: Sequence[Block],
    backward: Backward,
) -> Operation:
    stateless = attr_value(op, "is_stateless")
    made = backward.op(op, op.name.removeprefix("tf."), operands, specs, is_stateless=stateless)
    ir.add_regions(made, blocks)
    return made


def _why_no_gradient(op: Operation) -> str:
    if op.name.startswith("tf_executor."):
        return "cannot be differentiated; turn the graph into plain ops with --tf-leave-executor"
    if op.name == "tf.WhileRegion":
        return "cannot be differentiated: its condition passes changed values on to its body"
    if op.name in FORMS:
        return "cannot be differentiated: it calls itself, or a function that is not one block"
    if collection_of(op) not in (None, Collection.LIST):
        return "has no gradient rule; replace it by plain tensors with --tf-decompose first"
    if definition_of(op) is None:
        return "has no gradient rule, as it is unknown; define it with @composite, and use --load"
    return (
        f"has no gradient rule; write one with @gradient({op.name}) and bring it in with --load, "
        "or put tf.StopGradient after the op"
    )
