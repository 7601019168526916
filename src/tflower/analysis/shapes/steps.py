"""The facts that each op's results have, given those of its operands."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial, reduce
from typing import TypeAlias

from xdsl.ir import Operation, SSAValue

from tflower.analysis.integers import is_tracked
from tflower.analysis.shapes.lattice import ShapeSolver
from tflower.analysis.solver import Cell, Place, Step
from tflower.dialect import ir
from tflower.dialect.calls import XLA_CALL
from tflower.dialect.collections import Action, action_of
from tflower.dialect.opdefs import OpDef
from tflower.dialect.open_sizes import sizes_in
from tflower.dialect.ops import attr_values, constant_of, definition_of, group_operands
from tflower.dialect.traits import ASSIGN
from tflower.dialect.types import HANDLES, Spec, refine, spec_of
from tflower.shapes.operands import Fact, ShapeError
from tflower.shapes.table import has_shape_rule, infer_results
from tflower.shapes.values import infer_ints


def has_one_type(op: Operation) -> bool:
    """Whether this is an `arith` op whose operands and result must keep one type."""
    if not op.name.startswith("arith.") or len(op.results) != 1 or not ir.operands(op):
        return False
    return len({spec_of(value) for value in (*ir.operands(op), *op.results)}) == 1


Memo: TypeAlias = dict[Hashable, dict[tuple[Fact, ...], list[Fact]]]
"""What the rules have given, for ops that are alike. A model repeats its layers."""


def add_op(op: Operation, cell: Cell | None, solver: ShapeSolver, memo: Memo) -> None:
    """Tell the solver how an op's results arise. `cell` has what its handle holds."""
    if not op.results:
        return
    definition, first = definition_of(op), op.results[0]
    if (constant := constant_of(first)) is not None:
        spec = spec_of(first) if spec_of(first).size == constant.spec.size else constant.spec
        solver.seed(first, Fact(spec, Fact.of(constant).ints))
    elif (sizes := sizes_in(first)) is not None:
        solver.seed(first, Fact(spec_of(first), sizes))
    elif op.name in ("tf.Restore", "tf.RestoreV2"):
        for result in op.results:
            solver.seed(result, Fact(_restored(result)))
    elif op.name == XLA_CALL and not all(map(_is_settled, op.results)):
        from tflower.analysis.shapes.xla_modules import module_results

        solver.add_step(Step(ir.operands(op), op.results, partial(module_results, op)))
    elif definition and not all(map(_is_settled, op.results)) and has_shape_rule(definition.name):
        compute = partial(_remembered, op, definition, memo.setdefault(ir.likeness(op), {}))
        if cell is None:
            solver.add_step(Step(ir.operands(op), op.results, compute))
        else:
            finish = _popping if action_of(op) is Action.POP else _holding
            inputs: list[Place] = [*ir.operands(op), cell]
            solver.add_step(Step(inputs, op.results, lambda f: finish(compute(f[:-1]), f[-1])))
    elif has_one_type(op):
        solver.add_step(Step(ir.operands(op), op.results, _common_type))
    else:
        for result in op.results:
            solver.seed(result)


def _is_settled(value: SSAValue) -> bool:
    """Whether a value's type says all that could be found out."""
    spec = spec_of(value)
    return spec.sized_dims is not None and spec.dtype not in HANDLES and not is_tracked(value)


def _remembered(
    op: Operation, definition: OpDef, seen: dict[tuple[Fact, ...], list[Fact]], operands: list[Fact]
) -> list[Fact]:
    if (found := seen.get(key := tuple(operands))) is None:
        found = seen[key] = _apply_rules(op, definition, operands)
    return found


def _apply_rules(op: Operation, definition: OpDef, operands: list[Fact]) -> list[Fact]:
    inputs, attrs = group_operands(op, operands), attr_values(op)
    try:
        specs = infer_results(definition, inputs, attrs)
        ints = [None] * len(specs) if definition.infer else infer_ints(definition, inputs, attrs)
    except ShapeError:
        # The op fails if it runs, but it may sit in a branch that these shapes never take.
        specs = []
    if len(specs) != len(op.results) or not all(spec.dtype for spec in specs):
        return [Fact(spec_of(result)) for result in op.results]
    return list(map(Fact, specs, ints))


def _common_type(operands: list[Fact]) -> list[Fact]:
    return [Fact(reduce(refine, (fact.spec for fact in operands)))]


def _holding(made: Sequence[Fact], contents: Fact) -> list[Fact]:
    spec = made[0].spec
    subtypes = tuple(refine(held, held.with_shape(contents.spec.dims)) for held in spec.subtypes)
    return [Fact(spec._replace(subtypes=subtypes)), *made[1:]]


def _popping(results: Sequence[Fact], pushed: Fact) -> list[Fact]:
    *others, popped = results
    return [
        *others,
        Fact(refine(popped.spec, popped.spec.with_shape(pushed.spec.dims)), pushed.ints),
    ]


def _restored(value: SSAValue) -> Spec:
    """A value from a checkpoint has the type of a variable that it goes straight into."""
    spec, source = spec_of(value), ir.producer(value)
    for user, index in ir.uses(value):
        if source and (user.name, index, user.parent) == (ASSIGN, 1, source.parent):
            spec = reduce(refine, spec_of(ir.operands(user)[0]).subtypes, spec)
    return spec
