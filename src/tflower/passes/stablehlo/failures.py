"""Finds the ops that fail whatever the data. Lowered, they might run and give anything.

Simplifying or decomposing such an op can hide its fault, but it may also sit in a branch that is
about to be dropped. So a false `Assert` in front of it records the fault, and shares its fate.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, diagnose
from tflower.dialect.opdefs import OpDef
from tflower.dialect.ops import attr_value, attr_values, constant_of, definition_of, group_operands
from tflower.dialect.traits import is_state
from tflower.dialect.types import (
    FLOATS,
    INTEGERS,
    Spec,
    compatible,
    refine,
    spec_of,
    static,
)
from tflower.passes.stablehlo.obstacles import is_static, ops_without_lowering
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.values import Val
from tflower.shapes.old.variables import content
from tflower.shapes.operands import ShapeError
from tflower.shapes.requirements.table import REQUIREMENTS, Given
from tflower.shapes.table import SHAPES, has_shape_rule, infer_results

FAILURE = "tflower.failure"
"""The attribute of an `Assert` that holds the error of the op after it."""

_HIDING_PASSES = ("tf-device-decompose-resource-ops", "canonicalize")
_READS_FLOATS = ("tf.Range", "tf.NonMaxSuppressionV3", "tf.NonMaxSuppressionV4")


def find_failures(root: Operation) -> list[Diagnostic]:
    """One error for each op that is sure to fail, or that was found to before it was rewritten."""
    ops = ir.walk(root)
    marks = (op for op in ops if FAILURE in op.attributes)
    recorded = [Diagnostic(attr_value(mark, FAILURE), mark.location) for mark in marks]
    first: dict[int, Diagnostic] = {}
    for error in (*recorded, *(error for _, error in _failing(ops))):
        first.setdefault(id(error.location), error)
    return list(first.values())


def refuse_failures(module: ModuleOp) -> None:
    if found := find_failures(module):
        raise TflowerError(*found, *ops_without_lowering(module, besides=found))


class FailureRecorder:
    """An instrument that marks the failing ops before each pass that could hide them."""

    def __init__(self) -> None:
        self._has_seen_all = False

    def __call__(self, pass_: ModulePass, module: ModuleOp, run: Callable[[], None]) -> None:
        if pass_.name in _HIDING_PASSES and not self._has_seen_all:
            self._has_seen_all = is_static(module)
            for op, error in _failing(ir.walk(module)):
                with Emitter.at(op) as emitter:
                    operands = [constant(False), constant(0)]
                    emitter.add("tf.Assert", operands, (), {FAILURE: error.message})
        run()


def _failing(ops: list[Operation]) -> Iterator[tuple[Operation, Diagnostic]]:
    problems: dict[Hashable, str | None] = {}
    for op in ops:
        definition = definition_of(op)
        if definition is None or op.regions:
            continue
        if definition.stateful and not (
            has_shape_rule(definition.name) or REQUIREMENTS.find(definition.name)
        ):
            continue
        if op.name == "tf.Const":
            value = constant_of(op.results[0])
            problem = None if value is None else _mismatch(value.spec, spec_of(op.results[0]))
        elif (key := _key(op)) in problems:
            problem = problems[key]
        else:
            problem = problems[key] = _problem(op, definition)
        if problem:
            yield op, diagnose(op, f"cannot be lowered: {problem}")


def _key(op: Operation) -> Hashable:
    """All that `_problem` can see. Equal types and attributes are mostly one object."""
    operands, attrs = ir.operands(op), op.properties | op.attributes
    known = [_known(op, value) for value in operands]
    parts = (*attrs.values(), *map(ir.type_of, operands), *map(ir.type_of, op.results))
    return op.name, *attrs, *known, *map(id, parts)


def _known(user: Operation, value: SSAValue) -> tuple[Any, ...] | None:
    spec = spec_of(value)
    if spec.dtype in INTEGERS or spec.dtype == "i1":
        return Val(value).ints
    if user.name in _READS_FLOATS and spec.dtype in FLOATS and spec.size == 1:
        number = constant_of(value)
        return None if number is None else tuple(number.elements())
    return None


def _mismatch(inferred: Spec, declared: Spec) -> str | None:
    if compatible(inferred, declared):
        return None
    return f"it gives {inferred}, not {declared}; correct the type of its result"


def _problem(op: Operation, definition: OpDef) -> str | None:
    attrs, inputs = attr_values(op), group_operands(op, list(map(Val, ir.operands(op))))
    declared, check = list(map(spec_of, op.results)), _requirement(op, definition, attrs)
    try:
        # A requirement words a fault better than a shape rule, but may need the result's shape.
        check(None)
        inferred = infer_results(definition, inputs, attrs, declared[0].shape if declared else None)
        if any(map(is_state, (*ir.operands(op), *op.results))):
            return None  # the types of state are loose, and the ops that replace this are checked
        if mismatch := next(filter(None, map(_mismatch, inferred, declared)), None):
            return mismatch
        if inferred and declared:
            check(refine(declared[0], inferred[0]).static_shape)
    except ShapeError as error:
        return f"it always fails: {error}; correct its operands or attributes"
    return None


def _requirement(
    op: Operation, definition: OpDef, attrs: dict[str, Any]
) -> Callable[[tuple[int, ...] | None], None]:
    """The op's requirement, as a function of its result's shape. It needs static operands."""
    requirement, shapes = REQUIREMENTS.find(definition.name), list(map(_shape, ir.operands(op)))
    if requirement is None or None in shapes or SHAPES.find(definition.name):
        return lambda _result: None

    def given(name: str, value: SSAValue) -> Given:
        return Given(name, _shape(value) or (), static(_known(op, value)))

    inputs = [
        [given(arg.name, value) for value in group] if arg.variadic else given(arg.name, group)
        for arg, group in zip(definition.inputs, group_operands(op, ir.operands(op)), strict=True)
    ]
    keywords = attrs | {"op_name": definition.name, "attrs": attrs}
    return lambda result: requirement(inputs, keywords | {"result": result})


def _shape(value: SSAValue) -> tuple[int, ...] | None:
    spec = spec_of(value)
    return (content(Val(value)) if spec.dtype == "resource" else spec).static_shape
