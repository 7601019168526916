"""Gives a value the exact type that a call, a return or a selector needs."""

from __future__ import annotations

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect.ops import insert_op, make_op
from tflower.dialect.types import Spec, spec_of, spec_of_type


def cast_in(
    block: Block,
    value: SSAValue,
    type_: Attribute,
    location: LocationAttr,
    before: Operation | None = None,
) -> SSAValue:
    """`value` as `type_`. A ref is read here unless `type_` is a ref too."""
    if value.type is type_ or spec_of(value) == spec_of_type(type_):
        return value
    name, attrs = ("Identity", {}) if spec_of(value).ref else ("Cast", {"Truncate": False})
    return make_op(name, [value], [type_], location, attrs, block, before).results[0]


def cast_before(op: Operation, value: SSAValue, type_: Attribute) -> SSAValue:
    assert op.parent is not None
    return cast_in(op.parent, value, type_, op.location, op)


def insert_cast(before: Operation, value: SSAValue, type_: Attribute) -> SSAValue:
    """A `Cast`, whatever type the value has."""
    return insert_op(before, "Cast", [value], [type_], Truncate=False).results[0]


def read_ref(value: SSAValue, before: Operation) -> SSAValue:
    spec = spec_of(value)
    return cast_before(before, value, spec._replace(ref=False).type) if spec.ref else value


def as_bool(value: SSAValue, before: Operation) -> SSAValue:
    """The truth of a tensor, as the forms with regions need it."""
    if spec_of(value) == Spec("i1"):
        return value
    return insert_op(before, "ToBool", [value], [Spec("i1").type]).results[0]
