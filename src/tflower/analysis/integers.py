"""What constants and shapes say of the elements of small integer tensors."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import Dim, Dims, variable
from tflower.dialect.open_sizes import SizesOp, sizes_in
from tflower.dialect.ops import attr_values, constant_of, definition_of, group_operands
from tflower.dialect.types import spec_of
from tflower.shapes.operands import (
    MAX_KNOWN_INTS,
    Elements,
    Fact,
    Ints,
    ShapeError,
    as_shape,
    holds_ints,
)
from tflower.shapes.values import infer_ints

_MAX_DEPTH = 8
"""How many ops one question looks back through. What was asked before costs nothing."""


@dataclass(frozen=True)
class Axis:
    """The origin of a `Dim` that is a size of a value."""

    value: SSAValue
    axis: int


@dataclass(frozen=True)
class Element:
    """The origin of a `Dim` that is an element of an integer tensor, counted flat."""

    value: SSAValue
    position: int


def symbolic_dims(value: SSAValue) -> Dims | None:
    """A value's sizes. Two `?` stay apart, unless they are one axis of one value."""
    shape = spec_of(value).dims
    if shape is None:
        return None
    return tuple(variable(Axis(value, i)) if size is None else size for i, size in enumerate(shape))


def is_tracked(value: SSAValue) -> bool:
    spec = spec_of(value)
    return holds_ints(spec.dtype) and (spec.size or 0) <= MAX_KNOWN_INTS


class Integers:
    """Ask about values in the order of the program, and each op is looked at once.

    `beyond` is asked about the arguments of a block.
    """

    def __init__(self, beyond: Callable[[SSAValue], Elements | None] = lambda _: None) -> None:
        self._known: dict[SSAValue, Elements | None] = {}
        self._beyond = beyond

    def of(self, value: SSAValue, depth: int = 0) -> Elements | None:
        if is_tracked(value) and (constant := constant_of(value)) is not None:
            return Fact.of(constant).ints
        if value not in self._known:
            if (sizes := sizes_in(value)) is not None:
                return sizes
            op = ir.producer(value)
            if not is_tracked(value):
                return None
            if op is None:
                return self._completed(value, self._beyond(value))
            if depth >= _MAX_DEPTH:
                return self._completed(value, None)
            self.update(op, depth)
        return self._known[value]

    def update(self, op: Operation, depth: int = 0) -> None:
        """Look at an op again, as its operands are now."""
        if type(op) is SizesOp:
            return
        definition, found = definition_of(op), []
        if definition is not None and definition.infer is None and not op.regions:
            operands = [self.known(value, depth + 1) for value in ir.operands(op)]
            with suppress(ShapeError):
                found = infer_ints(definition, group_operands(op, operands), attr_values(op))
        for result in op.results:
            ints = found[result.index] if result.index < len(found) else None
            self._known[result] = self._completed(result, ints)

    def known(self, value: SSAValue, depth: int = 0) -> _Operand:
        """A value as shape functions take it."""
        return _Operand(self, value, depth)

    def dims(self, value: SSAValue) -> Dims | None:
        return None

    def _completed(self, value: SSAValue, ints: Elements | None) -> Elements | None:
        return ints


class SymbolicIntegers(Integers):
    """Each element is a `Dim`: one of which nothing else is known stands for itself.

    Arithmetic is taken not to overflow, which holds for sizes and indices.
    """

    def note(self, value: SSAValue, elements: Dims) -> None:
        self._known[value] = elements

    def dims(self, value: SSAValue) -> Dims | None:
        return symbolic_dims(value)

    def _completed(self, value: SSAValue, ints: Elements | None) -> Elements | None:
        spec = spec_of(value)
        if spec.size is None or spec.dtype not in ("i32", "i64") or not is_tracked(value):
            return ints
        elements = (None,) * spec.size if ints is None else ints
        return tuple(element_of(value, i) if x is None else x for i, x in enumerate(elements))


def element_of(
    value: SSAValue, position: int = 0, low: Dim | None = None, high: Dim | None = None
) -> Dim:
    return variable(Element(value, position), low, high)


class _Operand:
    """Its elements are looked for only if a rule asks for them."""

    __slots__ = ("_depth", "_integers", "_value", "spec")

    def __init__(self, integers: Integers, value: SSAValue, depth: int) -> None:
        self._integers, self._value, self._depth = integers, value, depth
        constant = constant_of(value)
        self.spec = spec_of(value) if constant is None else constant.spec

    @property
    def elements(self) -> Elements | None:
        return self._integers.of(self._value, self._depth)

    @property
    def constant(self) -> DenseAttr | None:
        return constant_of(self._value)

    @property
    def dims(self) -> Dims | None:
        return None if self.spec.size is not None else self._integers.dims(self._value)


def known_elements(
    value: SSAValue, beyond: Callable[[SSAValue], Elements | None] = lambda _: None
) -> Elements | None:
    """For one question. Each element is a number, an open size, or None."""
    return Integers(beyond).of(value)


def known_ints(value: SSAValue) -> Ints | None:
    """The same, with None for an open size."""
    return as_shape(known_elements(value))
