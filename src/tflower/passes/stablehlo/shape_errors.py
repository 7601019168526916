"""Finds the ops that fail whatever the data. Lowered, they might run and give anything.

Simplifying or decomposing such an op can hide its fault, but it may also sit in a branch that is
about to be dropped. So a false `Assert` in front of it records the fault, and shares its fate.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tflower.analysis.integers import Integers
from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, diagnose
from tflower.dialect.ops import attr_value, attr_values, constant_of, definition_of, group_operands
from tflower.dialect.traits import is_state
from tflower.dialect.types import FLOATS, Spec, compatible, spec_of, spec_of_type
from tflower.passes.stablehlo.legality import is_static, ops_without_lowering
from tflower.rewrite.emitter import Emitter, constant
from tflower.shapes.operands import ShapeError, holds_ints
from tflower.shapes.table import has_shape_rule, infer_results

FAILURE = "tflower.failure"
"""The attribute of an `Assert` that holds the error of the op after it."""

_HIDING_PASSES = ("tf-device-decompose-resource-ops", "canonicalize")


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
    integers = Integers()
    readable = {id(type_) for type_ in ir.result_types(ops) if _is_readable(spec_of_type(type_))}
    for op in ops:
        if op.regions:
            continue
        key = ir.likeness(op)  # with these, all that `_problem` can see
        for value in ir.operands(op):
            key = key, _elements(value, integers) if id(value.type) in readable else None
        if key not in problems:
            problems[key] = _problem(op, integers)
        if problem := problems[key]:
            yield op, diagnose(op, f"cannot be lowered: {problem}")


def _is_readable(spec: Spec) -> bool:
    """Whether a shape function may look at the elements of such a result."""
    return holds_ints(spec.dtype) or (spec.dtype in FLOATS and spec.size == 1)


def _elements(value: SSAValue, integers: Integers) -> Hashable:
    if (known := constant_of(value)) is not None:
        return known.data
    return integers.of(value) if holds_ints(spec_of(value).dtype) else None


def _mismatch(inferred: Spec, declared: Spec) -> str | None:
    if compatible(inferred, declared) or not inferred.dtype:
        return None
    return f"it gives {inferred}, not {declared}; correct the type of its result"


def _problem(op: Operation, integers: Integers) -> str | None:
    definition = definition_of(op)
    if definition is None or (definition.stateful and not has_shape_rule(definition.name)):
        return None
    if op.name == "tf.Const":
        value = constant_of(op.results[0])
        return None if value is None else _mismatch(value.spec, spec_of(op.results[0]))
    attrs, inputs = attr_values(op), group_operands(op, list(map(integers.known, ir.operands(op))))
    declared = list(map(spec_of, op.results))
    try:
        inferred = infer_results(definition, inputs, attrs, declared[0].shape if declared else None)
    except ShapeError as error:
        return f"it always fails: {error}; correct its operands or attributes"
    if any(map(is_state, (*ir.operands(op), *op.results))):
        return None  # the types of state are loose, and the ops that replace this are checked
    return next(filter(None, map(_mismatch, inferred, declared)), None)
