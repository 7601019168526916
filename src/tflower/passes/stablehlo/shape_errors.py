"""Finds the ops that fail whatever the data. Lowered, they might run and give anything.

Simplifying or decomposing such an op can hide its fault, but it may also sit in a branch that is
about to be dropped. So a false `Assert` in front of it records the fault, and shares its fate.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tflower.analysis.integers import Integers, is_tracked
from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.errors import Diagnostic, TflowerError, diagnose
from tflower.dialect.ops import attr_value, attr_values, constant_of, definition_of, group_operands
from tflower.dialect.traits import is_state
from tflower.dialect.types import Spec, compatible, spec_of
from tflower.dialect.variables import HANDLE_OP
from tflower.passes.stablehlo.legality import ops_without_lowering
from tflower.passes.stablehlo.padding.values import is_static
from tflower.rewrite.emitter import Emitter, constant
from tflower.shapes.operands import Elements, Known, ShapeError, holds_ints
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
    integers = Integers()
    by_types: dict[Hashable, str | None] = {}
    """For the ops whose shape functions did not look at any operand's elements."""
    by_elements: dict[Hashable, str | None] = {}
    for op in ops:
        if op.regions or op.name == HANDLE_OP:  # which cannot fail, and each has its own name
            continue
        likeness = ir.likeness(op)
        if likeness in by_types:
            problem = by_types[likeness]
        elif (key := (likeness, *[_elements(x, integers) for x in ir.operands(op)])) in by_elements:
            problem = by_elements[key]
        else:
            operands = [_Operand(integers.known(value)) for value in ir.operands(op)]
            problem = by_elements[key] = _problem(op, operands)
            # A constant may say more of its shape than its type does.
            has_sizes = all(spec_of(value).size is not None for value in ir.operands(op))
            if has_sizes and not any(operand.was_read for operand in operands):
                by_types[likeness] = problem
        if problem:
            yield op, diagnose(op, f"cannot be lowered: {problem}")


class _Operand:
    """Notes whether more than its type was looked at."""

    dims = None

    def __init__(self, known: Known) -> None:
        self._known, self.spec = known, known.spec
        self.was_read = False

    @property
    def elements(self) -> Elements | None:
        self.was_read = True
        return self._known.elements

    @property
    def constant(self) -> DenseAttr | None:
        self.was_read = True
        return self._known.constant


def _elements(value: SSAValue, integers: Integers) -> Hashable:
    """All that a shape function can know of a value besides its type."""
    if (known := constant_of(value)) is not None:
        return known.data if is_tracked(value) or known.is_splat else value
    return integers.of(value) if holds_ints(spec_of(value).dtype) else None


def _mismatch(inferred: Spec, declared: Spec) -> str | None:
    if compatible(inferred, declared) or not inferred.dtype:
        return None
    return f"it gives {inferred}, not {declared}; correct the type of its result"


def _problem(op: Operation, operands: list[_Operand]) -> str | None:
    definition = definition_of(op)
    if definition is None or (definition.stateful and not has_shape_rule(definition.name)):
        return None
    if op.name == "tf.Const":
        value = constant_of(op.results[0])
        return None if value is None else _mismatch(value.spec, spec_of(op.results[0]))
    attrs, inputs = attr_values(op), group_operands(op, operands)
    declared = list(map(spec_of, op.results))
    try:
        inferred = infer_results(definition, inputs, attrs, declared[0].shape if declared else None)
    except ShapeError as error:
        return f"it always fails: {error}; correct its operands or attributes"
    if any(map(is_state, (*ir.operands(op), *op.results))):
        return None  # the types of state are loose, and the ops that replace this are checked
    return next(filter(None, map(_mismatch, inferred, declared)), None)
