"""Gives a value the exact type that a call, a return or a selector needs."""

from __future__ import annotations

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect.ops import make_op
from tflower.dialect.types import spec_of, spec_of_type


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
