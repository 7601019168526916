"""The tables of shape rules, and the inference of an op's result types from them.

A rule takes one `Operand` for each input of the op's OpDef (a list for a variadic one), and
as keyword-only parameters the attributes that it needs. A shape rule returns a `Shape`; or
a `Spec` where it knows a handle's subtypes; or, for an op with several results, a flat list
of those. Element types follow from the OpDef. A value rule returns `Ints` or None in the
same way. A rule states only what holds whenever the op runs without an error.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from tflower.dialect.families import Entry, OpTable
from tflower.dialect.opdefs import OpDef
from tflower.dialect.types import INTEGERS, Shape, Spec

Ints: TypeAlias = tuple[int | None, ...]

MOST_KNOWN_INTS = 256
"""Integer tensors above this size are not shapes or axes, and are not tracked."""


class Operand(Protocol):
    """What is known of an operand before the program runs."""

    @property
    def spec(self) -> Spec: ...

    @property
    def dtype(self) -> str: ...

    @property
    def shape(self) -> Shape: ...

    @property
    def rank(self) -> int | None: ...

    @property
    def ints(self) -> Ints | None:
        """The elements of a small integer or bool tensor, flat; None for each unknown one."""


class ShapeError(Exception):
    """The operands' shapes contradict each other, so the op would fail when it runs."""


# The commonest first: decomposing an optimizer should not load the whole table.
_FAMILIES = [
    *("elementwise", "variables", "reshaping", "slicing", "gathering", "reductions"),
    *("creation", "linalg", "nn", "convolution", "optimizers", "lists", "arrays"),
    *("optionals", "images", "spectral", "xla"),
]
SHAPES = OpTable("shape rule", "tflower.shapes", _FAMILIES)
shape_rule = SHAPES.register

VALUES = OpTable("value rule", "tflower.shapes", ["values"])
value_rule = VALUES.register


def _unranked_results(definition: OpDef, attrs: Mapping[str, Any]) -> list[Spec]:
    specs: list[Spec] = []
    for arg in definition.outputs:
        if arg.list_attr:
            dtypes = list(attrs[arg.list_attr])
        else:
            count = attrs[arg.count_attr] if arg.count_attr else 1
            dtypes = [arg.dtype or attrs[arg.type_attr or ""]] * count
        specs += [Spec(dtype, None, (), arg.ref) for dtype in dtypes]
    return specs


def _apply(rule: Entry, inputs: Sequence[Any], attrs: Mapping[str, Any], count: int) -> list[Any]:
    try:
        found = rule(inputs, attrs)
    except (IndexError, TypeError, ValueError, ZeroDivisionError) as error:
        # Rules unpack shapes and attributes freely, and come here if one is malformed.
        raise ShapeError("the operands' ranks do not fit each other or the attributes") from error
    results = found if isinstance(found, list) else [found]
    if len(results) != count:
        raise ShapeError(f"the operands call for {len(results)} results, not {count}")
    return results


def infer_results(definition: OpDef, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Spec]:
    """The type of each result; unranked where no rule says more. `attrs` has derived ones too."""
    specs = _unranked_results(definition, attrs)
    rule = SHAPES.find(definition.name)
    if rule is None:
        return specs
    specs = [
        spec._replace(shape=found.shape, subtypes=found.subtypes)
        if isinstance(found, Spec)
        else spec.with_shape(found)
        for spec, found in zip(specs, _apply(rule, inputs, attrs, len(specs)), strict=True)
    ]
    for spec in specs:
        if any(dim is not None and not 0 <= dim < 1 << 63 for dim in spec.shape or ()):
            raise ShapeError(f"the result would have the shape {list(spec.shape or ())}")
    return specs


def holds_ints(dtype: str) -> bool:
    return dtype in INTEGERS or dtype == "i1"


def wrapped(value: int, dtype: str) -> int:
    """An integer as a dtype holds it."""
    if dtype == "i1":
        return int(bool(value))
    span = 1 << int(dtype.lstrip("ui"))
    lowest = 0 if dtype.startswith("u") else -span // 2
    return (value - lowest) % span + lowest


def infer_ints(
    definition: OpDef, inputs: Sequence[Any], attrs: Mapping[str, Any]
) -> list[Ints | None]:
    """What is known of each result's elements; None where nothing is."""
    specs = _unranked_results(definition, attrs)
    rule = VALUES.find(definition.name) if any(holds_ints(s.dtype) for s in specs) else None
    if rule is None:
        return [None] * len(specs)
    return [
        tuple(value and wrapped(value, spec.dtype) for value in ints)
        if ints is not None and holds_ints(spec.dtype) and len(ints) <= MOST_KNOWN_INTS
        else None
        for spec, ints in zip(specs, _apply(rule, inputs, attrs, len(specs)), strict=True)
    ]
