"""Replaces each collection by its parts: in its ops by their rules, and through control flow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, Kind
from tflower.dialect.collections import Action, action_of, makes_collection
from tflower.dialect.errors import Diagnostic, diagnose
from tflower.dialect.families import load_families
from tflower.dialect.ops import TFOp, replace_value
from tflower.dialect.traits import forwards_gradient
from tflower.dialect.types import compatible, spec_of
from tflower.flow.casts import cast_before
from tflower.flow.threading import thread_args, thread_inputs, thread_results, thread_yields
from tflower.flow.view import Body, Flow, flow_of
from tflower.passes.state.collections.planning import Planner
from tflower.passes.state.collections.sites import site_of
from tflower.rewrite.guards import Declined
from tflower.rewrite.listeners import may_apply, tell_of_miss, tell_of_use
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.templates import Expander
from tflower.rewrite.values import Val
from tflower.rules.collections.buffers import CollectionRule, Held, Layout, Site

COLLECTION_RULES = RuleSet(*load_families("tflower.rules.collections")).by_root


@dataclass(frozen=True, eq=False)
class _Form:
    """A layout and the types of its parts. Equal layouts share one, which is quick to hash."""

    layout: Layout
    types: list[Attribute]


def _forms_of_values(planner: Planner) -> dict[SSAValue, _Form]:
    shared: dict[Layout, _Form] = {}
    forms = {}
    for group in planner.aliases.all():
        layout = planner.layout(group)
        assert layout is not None
        if layout not in shared:
            shared[layout] = _Form(layout, [spec.type for spec in layout.parts])
        forms[group] = shared[layout]
    return {value: forms[group] for value, group in planner.aliases.members()}


class Rewriter:
    """Every group must have a layout. An op whose rule declines is left, and is in `faults`."""

    def __init__(self, planner: Planner, tensor_casts: bool) -> None:
        aliases = planner.aliases
        self._redirect = _replace_with_tensor_cast if tensor_casts else replace_value
        self.faults: list[Diagnostic] = []
        self._aliases, self._forms = aliases, _forms_of_values(planner)
        self._expander = Expander(defaults=False)
        self._parts: dict[SSAValue, Sequence[SSAValue]] = {}
        self._done: set[Region] = set()
        self._replaced: list[Operation] = []
        self._sites = {
            op: site_of(planner, op, group) for group in aliases.all() for op in group.ops
        }
        self._unplaced: dict[SSAValue, list[Operation]] = {}

    def run(self) -> None:
        for function in self._aliases.entries:
            self._rewrite_body(Body.of(function))
        if not self.faults:
            for op in reversed(self._replaced):
                ir.erase(op)

    def _plan_of(self, values: Sequence[SSAValue]) -> dict[int, list[Attribute]]:
        forms = self._forms
        return {index: forms[value].types for index, value in enumerate(values) if value in forms}

    def _bind(self, made: Mapping[int, Sequence[SSAValue]], old: Sequence[SSAValue]) -> None:
        self._parts |= {old[index]: parts for index, parts in made.items()}

    def _rewrite_body(self, body: Body, skipped: Sequence[int] = ()) -> None:
        """The yielded values at `skipped` are handles that the op's user has at hand anyway."""
        if body.region in self._done or self.faults:
            return
        self._done.add(body.region)
        if not body.is_one_block:
            for block in ir.blocks_in(body.region):
                self._rewrite_block(block)
            return
        block = body.block
        args = block.args
        self._bind(thread_args(body, self._plan_of(args)), args)
        yielded = tuple(body.yielded)
        tracked = self._plan_of(yielded)
        self._rewrite_block(block)
        if tracked and not self.faults:
            last = body.terminator
            plan = {
                i: self._passed(yielded[i], last)[: 1 if i in skipped else None] for i in tracked
            }
            thread_yields(body, plan)

    def _rewrite_block(self, block: Block) -> None:
        sites, parts = self._sites, self._parts
        for op in ir.ops_in(block):
            if self.faults:
                return
            if op in sites:
                self._expand(op, sites[op])
            elif op.name in FORMS:
                flow = flow_of(op, self._aliases.symbols)
                assert flow is not None
                self._rewrite_flow(flow)
            elif op.regions:
                for inner in ir.blocks_of(op):
                    self._rewrite_block(inner)
            elif not parts.keys().isdisjoint(ir.operands(op)) and forwards_gradient(op):
                for operand, result in zip(ir.operands(op), op.results, strict=True):
                    if operand in parts:
                        parts[result] = parts[operand]
                    else:
                        self._redirect(result, operand, op)
                self._replaced.append(op)

    def _rewrite_flow(self, flow: Flow) -> None:
        op, inputs, results = flow.op, flow.inputs, tuple(flow.op.results)
        passed = {i: self._passed(inputs[i], op) for i in self._plan_of(inputs)}
        plan = self._plan_of(results)
        # A handle that comes out is one that went in, unless it was made inside.
        known = {self._aliases.of(inputs[i]): parts for i, parts in passed.items()}
        same = {}
        for index in plan:
            group = self._aliases.of(results[index])
            seen = known.get(group)
            if flow.has_regions and seen is None:
                seen = self._parts.get(flow.producers[0].yielded[index])
            if group is not None and group.is_handle and seen is not None:
                same[index] = seen
        skipped = [] if flow.kind is Kind.LOOP else list(same)
        thread_inputs(flow, passed)
        for body in flow.bodies:
            self._rewrite_body(body, skipped)
        plan = {index: types[: 1 if index in skipped else None] for index, types in plan.items()}
        self._bind(thread_results(flow, plan), results)
        self._bind(same, results)
        if op.name == "func.call" and (passed or plan) and not self.faults:
            _fit_call(op, flow.bodies[0])

    def _passed(self, value: SSAValue, user: Operation) -> Sequence[SSAValue]:
        parts = self._parts[value]
        for part in parts:
            self._place(part, user)
        return parts

    def _place(self, part: SSAValue, user: Operation) -> None:
        """Gradient buffers are made with their array, and move down to where first needed."""
        ops = self._unplaced.pop(part, None)
        if ops and (block := ops[0].parent) and (anchor := block.find_ancestor_op_in_block(user)):
            for op in ops:
                ir.move(op, block, anchor)

    def _expand(self, op: Operation, site: Site) -> None:
        if op.name not in COLLECTION_RULES:
            return self._fault(op, "there is no rule for it; use other ops on this collection")
        (rule,) = COLLECTION_RULES[op.name]
        assert isinstance(rule, CollectionRule)
        if not may_apply(rule, op):
            return self._fault(op, f"the rule {rule.name} is turned off")
        operands, parts = ir.operands(op), self._parts
        forms = tuple(map(self._forms.get, operands))
        inputs = [part for value in operands for part in parts.get(value) or (value,)]
        made = self._forms.get(op.results[0]) if makes_collection(op) else None
        layout: Any = made and made.layout
        offered = {"layout": layout, "site": site if "site" in rule.parameters.named else None}

        def build(vals: list[Val]) -> list[Val]:
            rest = iter(vals)
            held = [
                Held(form.layout, [next(rest) for _ in form.types]) if form else next(rest)
                for form in forms
            ]
            return list(_flat(rule.emit(op, held, **offered)))

        identity = (rule, forms, made, offered["site"], rule.parameters.plain_values(op))
        template = self._expander.template(identity, build, inputs)
        if isinstance(template, Declined):
            tell_of_miss(rule, op, str(template))
            return self._fault(op, str(template))
        tell_of_use(rule, op)
        values, ops = template.instantiate(inputs, op)
        self._take_results(op, values)
        if op.name == "tf.TensorArrayV3":
            self._hold_back_gradients(values[1 : len(layout.stores)], ops)
        elif action_of(op) is Action.GRADIENT:
            self._place(values[0], op)

    def _take_results(self, op: Operation, values: Sequence[SSAValue]) -> None:
        start = 0
        for result in op.results:
            if form := self._forms.get(result):
                self._parts[result] = values[start : start + len(form.types)]
            elif result.type is values[start].type:
                ir.replace_uses(result, values[start])
            elif compatible(spec_of(result), spec_of(values[start])):
                self._redirect(result, values[start], op)
            else:
                wanted, given = spec_of(result), spec_of(values[start])
                self._fault(op, f"its result has to be {wanted}, but the elements give {given}")
            start += len(form.types) if form else 1
        self._replaced.append(op)

    def _hold_back_gradients(self, variables: Sequence[SSAValue], ops: list[Operation]) -> None:
        for variable in variables:
            start = ops.index(variable.owner)  # type: ignore[arg-type]
            self._unplaced[variable] = ops[start : ops.index(ir.users(variable)[0]) + 1]

    def _fault(self, op: Operation, why: str) -> None:
        self.faults.append(diagnose(op, f"cannot be decomposed: {why}"))


def _fit_call(call: Operation, callee: Body) -> None:
    """`func.call` needs exact types, and an optional's parts may say more than its layout."""
    for op, wanted in ((call, callee.args), (callee.terminator, call.results)):
        pairs = zip(tuple(ir.operands(op)), wanted, strict=True)
        op.operands = [cast_before(op, value, like.type) for value, like in pairs]
    thread_yields(callee, {})


def _flat(returned: Any) -> Iterator[Val]:
    if isinstance(returned, Val):
        yield returned
    elif returned is not None:
        for item in returned.parts if isinstance(returned, Held) else returned:
            yield from _flat(item)


def _replace_with_tensor_cast(old: SSAValue, new: SSAValue, at: Operation) -> None:
    """As the passes of `tf-opt` do, although TensorFlow's own parser rejects `tensor.cast`."""
    if old.type is not new.type and spec_of(old) != spec_of(new):
        cast = None
        for user, index in ir.uses(old):
            if not isinstance(user, TFOp):
                from xdsl.dialects.tensor import CastOp

                cast = cast or ir.create(
                    CastOp, [new], [old.type], {}, {}, at.location, at.parent, at
                )
                ir.set_operand(user, index, cast.results[0])
    ir.replace_uses(old, new)
