"""Reverse-mode differentiation of the code in a block."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import takewhile

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.analysis.dead_code import erase_dead
from tflower.dialect import ir
from tflower.dialect.calls import FORMS
from tflower.dialect.effects import is_deterministic
from tflower.dialect.errors import op_error
from tflower.dialect.functions import (
    arg_attrs,
    body_of,
    enclosing_function,
    make_function,
    marked,
    symbol_name,
    sync_signature,
    terminator_of,
)
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import ASSIGNS, GATHERS_FROM_VARIABLE, READ, is_handle, source_of
from tflower.dialect.types import spec_of
from tflower.dialect.variables import HANDLE_OP, RESOURCE_NAME, check_variable_names
from tflower.flow.casts import read_ref
from tflower.passes.gradients.activity import Activity, Key, rule_for
from tflower.passes.gradients.custom import CustomGradients
from tflower.passes.gradients.emission import Backward, Constants, spec_of_key
from tflower.passes.gradients.flattening import Flattener, stand_in
from tflower.passes.gradients.sweep import Mask, Sweep, is_read
from tflower.passes.gradients.tapes import TapeRecorder
from tflower.passes.simplify.composites import expand
from tflower.rewrite.composites import find_composite
from tflower.rewrite.gradients import DIFFERENTIABLE
from tflower.rewrite.rules import Rule, RuleSet
from tflower.rewrite.templates import Expander, Template
from tflower.rewrite.tensors import full_like

_MAX_EXPANSION_ROUNDS = 100


@cache
def _state_rules() -> RuleSet:
    from tflower.rules import optimizers, variables

    return RuleSet(optimizers, variables)


@cache
def _fused_rules() -> RuleSet:
    """Other formulas may go through integers or bits, which would hide a gradient."""
    from tflower.rules.primitives import fused, normalization

    return RuleSet(fused, normalization)


@dataclass
class Differentiator:
    """Lasts for one pass. It adds a function to `module` for each shared callee."""

    module: Operation
    derived: frozenset[str] = frozenset()
    """Composite ops whose own gradient rule is to be passed over, by their full names."""
    ignore_missing_custom: bool = False
    _expander: Expander = field(default_factory=Expander)
    _given: dict[Template, Mask] = field(default_factory=dict)
    _callees: dict[tuple[Operation, Mask, Mask], str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_variable_names(self.module)
        self.symbols = Symbols(self.module)
        self._flattener = Flattener(self.module, self.symbols)
        self._custom = CustomGradients(self.symbols, self.ignore_missing_custom)

    def gradients(
        self,
        outputs: Sequence[SSAValue],
        inputs: Sequence[SSAValue],
        seeds: Sequence[SSAValue | None],
        before: Operation,
    ) -> list[SSAValue | None]:
        """Emit gradients in front of an op, through the code that precedes it in its block."""
        block = before.parent
        assert block is not None
        outputs = [read_ref(value, before) for value in outputs]
        ops, activity = self._analyse(outputs, inputs, before)
        constants = Constants(block)
        backward = Backward(Block(), self._expander, constants)
        for value, seed in zip(outputs, seeds, strict=True):
            if value in activity:
                ones = partial(backward.emit, before, "ones", lambda vals: full_like(vals[0], 1))
                backward.add(value, seed or ones([value]))
        sweep = Sweep(activity, self._callee_gradient, self._custom, self._given)
        mirrors = sweep.run(ops, backward)
        keys = list(map(activity.key_of, inputs))
        totals: dict[Key, SSAValue] = {}
        for key in keys:
            if key and key not in totals and spec_of_key(key, before).dtype in DIFFERENTIABLE:
                totals[key] = backward.take_or_zeros(key, before, ops[0] if ops else before)
        found = [None if key is None else totals.get(key) for key in keys]

        erase_dead(backward.block, list(totals.values()))
        TapeRecorder(backward.block, constants, partial(_is_repeatable, activity)).connect(mirrors)
        for op in ir.ops_in(backward.block):
            ir.move(op, block, before)
        constants.erase_unused(set(totals.values()))  # a gradient may be a constant
        return found

    def _analyse(
        self, outputs: Sequence[SSAValue], inputs: Sequence[SSAValue], before: Operation
    ) -> tuple[list[Operation], Activity]:
        """Flatten the code, and expand each op that needs a gradient but has only a formula."""
        self._flattener.flatten(preceding(before))
        names = _variable_names(enclosing_function(before))
        for _ in range(_MAX_EXPANSION_ROUNDS):
            ops = preceding(before)
            aliases = Aliases(self.module, self.symbols)
            custom = self._custom.differentiable_operands
            activity = Activity(ops, inputs, outputs, aliases, names, self._flattener, custom)
            nested = (inner for op in ops for inner in (op, *ir.walk(op)))
            formulas = [
                (op, rule)
                for op in nested
                if op in activity and (rule := self._formula_of(op, activity)) is not None
            ]
            if not formulas:
                return ops, activity
            for op, rule in formulas:
                values, made = expand(op, rule, self._expander)
                self._flattener.flatten([new for new in made if new.parent is op.parent])
                stand_in(op, values)
        raise op_error(formulas[0][0], "expands into itself without end")

    def _formula_of(self, op: Operation, activity: Activity) -> Rule | None:
        if is_read(op) or op.name in ASSIGNS or op.regions:
            return None
        if op.name not in self.derived and rule_for(op) is not None:
            return None
        if (composite := find_composite(op.name)) is not None:
            return composite.rule
        if op.name in FORMS:
            return None
        has_state = op in activity.changed or op.name in GATHERS_FROM_VARIABLE
        rules = _state_rules() if has_state else _fused_rules()
        return next(iter(rules.by_root.get(op.name, ())), None)

    def _callee_gradient(self, call: Operation, wanted: Mask, present: Mask) -> str | None:
        """A function of the callee's arguments and upstream gradients. It runs the callee anew."""
        if (callee := self._flattener.shared_callee(call)) is None:
            return None
        key = (callee, wanted, present)
        if key not in self._callees:
            inputs = [index for index, want in enumerate(wanted) if want]
            outputs = [index for index, here in enumerate(present) if here]
            made = self.function(callee, f"{symbol_name(callee)}_backward", inputs, outputs, True)
            self._callees[key] = symbol_name(self.symbols.add(made))
        return self._callees[key]

    def function(
        self, source: FuncOp, name: str, inputs: Sequence[int], outputs: Sequence[int], seeded: bool
    ) -> FuncOp:
        """A private function, in no module yet, that gives gradients for arguments of `source`."""
        block = ir.clone_block(body_of(source), {})
        function, end = make_function(name, block, source.location), terminator_of(block)
        if "arg_attrs" in source.properties:
            function.properties["arg_attrs"] = source.properties["arg_attrs"]
        values, count = [ir.operands(end)[index] for index in outputs], len(block.args)
        seeds: Sequence[SSAValue | None] = [None] * len(values)
        if seeded:
            types = [spec_of(value)._replace(ref=False).type for value in values]
            seeds = ir.set_args(block, [*block.args, *types])[count:]
            sync_signature(function)
        found = self.gradients(values, [block.args[index] for index in inputs], seeds, end)
        end.operands = [value for value in found if value is not None]
        erase_dead(block)
        sync_signature(function)
        return function


def preceding(before: Operation) -> list[Operation]:
    assert before.parent is not None
    return list(takewhile(lambda op: op is not before, ir.ops_in(before.parent)))


def _variable_names(function: FuncOp | None) -> dict[SSAValue, str]:
    if function is None:
        return {}
    names, args = marked(arg_attrs(function), RESOURCE_NAME), function.args
    return {args[i]: name for i, name in names.items() if type(name) is str and is_handle(args[i])}


def _is_repeatable(activity: Activity, op: Operation) -> bool:
    """Whether backward code gets the same results if it runs the op again."""
    if op.name == HANDLE_OP:
        return activity.variable_of(op.results[0]).outlives_block
    operands = ir.operands(op)
    if op.name == READ:
        variable = activity.variable_of(operands[0])
        return not variable.written and source_of(operands[0]) is variable.handle
    # To look into a list again, a loop would have to keep every state of that list.
    return is_deterministic(op) and all(spec_of(v).dtype != "variant" for v in operands)
