"""Fits an op that was defined with xDSL's IRDL to our parser, our rules and our kernels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from xdsl.dialects import builtin
from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    AttrOrPropDef,
    IRDLOperation,
    OptionalDef,
    VariadicDef,
    VerificationContext,
)
from xdsl.traits import SameOperandsAndResultType
from xdsl.utils.exceptions import VerifyException

from tflower.dialect.attributes import from_python, to_python
from tflower.dialect.dense import DenseAttr
from tflower.dialect.errors import ShapeError
from tflower.dialect.opdefs import (
    NO_DEFAULT,
    UNKNOWN_TYPE,
    ArgDef,
    AttrDef,
    Foreign,
    OpDef,
    add_opdef,
)
from tflower.dialect.ops import add_foreign_op
from tflower.dialect.types import Spec, spec_of_type


def define_irdl_op(cls: type[IRDLOperation]) -> OpDef:
    """Raises `ValueError` for an op whose parts a rule could not name."""
    irdl = cls.get_irdl_definition()
    inputs, outputs = _args(irdl.operands, "N"), _args(irdl.results, "M")
    if irdl.regions or irdl.successors:
        raise ValueError("it has regions or successors")
    syntax = _Attributes(cls)
    attrs = {name: _attr(name, declared) for name, declared in syntax.declared.items()}
    attrs |= {a.count_attr: AttrDef(a.count_attr, "int") for a in inputs + outputs if a.count_attr}
    definition = OpDef(cls.name, inputs, outputs, attrs, infer=partial(_infer, cls), foreign=syntax)
    add_opdef(definition)
    add_foreign_op(definition)
    return definition


def complete(op: IRDLOperation) -> None:
    """Give an op its default attributes, and its constants in xDSL's class, bit for bit."""
    op.__post_init__()  # type: ignore[no-untyped-call]
    for attrs in (op.properties, op.attributes):
        for name, attr in attrs.items():
            if type(attr) is DenseAttr and isinstance(attr.storage, bytes) and attr.can_be_listed:
                type_: Any = attr.spec.type
                copies = (attr.spec.size or 0) if attr.is_splat else 1
                attrs[name] = DenseIntOrFPElementsAttr(type_, BytesAttr(attr.storage * copies))


def _args(declared: Sequence[tuple[str, Any]], count: str) -> tuple[ArgDef, ...]:
    """An optional one is a list too."""
    args = [
        ArgDef(n, count_attr=count if isinstance(d, VariadicDef) else None) for n, d in declared
    ]
    if sum(arg.variadic for arg in args) > 1:
        raise ValueError("more than one of its operands or results is variadic or optional")
    return tuple(args)


def _attr(name: str, declared: AttrOrPropDef) -> AttrDef:
    default = NO_DEFAULT if declared.default_value is None else to_python(declared.default_value)
    required = default is NO_DEFAULT and not isinstance(declared, OptionalDef)
    return AttrDef(name, "attribute", default, required=required)


class _Attributes(Foreign):
    def __init__(self, cls: type[IRDLOperation]) -> None:
        self.cls, irdl = cls, cls.get_irdl_definition()
        self.declared: dict[str, AttrOrPropDef] = {**irdl.properties, **irdl.attributes}
        self._properties = irdl.properties.keys()

    def read(self, op: Operation) -> dict[str, Any]:
        written = op.attributes | op.properties
        return {name: to_python(written[name]) for name in self.declared if name in written}

    def write(self, values: Mapping[str, Any]) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
        properties: dict[str, Attribute] = {}
        attributes: dict[str, Attribute] = {}
        for name, declared in self.declared.items():
            attr = declared.default_value
            if (value := values.get(name)) is not None:
                attr = next(filter(declared.constr.verifies, _spellings(value)), None)
                if attr is None:
                    raise ValueError(f"{value!r} is not a value of the attribute '{name}'")
            if attr is not None:
                (properties if name in self._properties else attributes)[name] = attr
        return properties, attributes


def _spellings(value: Any) -> Iterator[Attribute]:
    """The attributes that a plain value may stand for."""
    yield from_python(value)
    if value is True:
        yield builtin.UnitAttr()
    if isinstance(value, int):
        yield from (builtin.IntegerAttr(value, t) for t in (builtin.IndexType(), builtin.i32))
    if isinstance(value, int | float):
        yield from (builtin.FloatAttr(float(value), t) for t in (builtin.f32, builtin.f64))
    if isinstance(value, tuple) and all(isinstance(item, int) for item in value):
        yield from (builtin.DenseArrayBase.from_list(t, value) for t in (builtin.i64, builtin.i32))


def _infer(
    cls: type[IRDLOperation], inputs: Sequence[Any], _attrs: Any, declared: Sequence[Spec] | None
) -> list[Spec]:
    """As far as its constraints tie the results to the operands. xDSL verifies declared ones."""
    if declared is not None:
        return list(declared)
    irdl, known, operands = cls.get_irdl_definition(), VerificationContext(), []
    for (name, operand), given in zip(irdl.operands, inputs, strict=True):
        members = [x.spec for x in (given if isinstance(given, list) else [given])]
        operands += members
        try:
            operand.constr.verify([spec.type for spec in members], known)
        except VerifyException as error:
            raise ShapeError(f"does not take its '{name}': {error}") from None
    if operands and cls.has_trait(SameOperandsAndResultType):
        return operands[:1] * len(irdl.results)
    return [
        spec_of_type(result.constr.infer(known, length=1)[0])
        if result.constr.can_infer(known.attr_variables, length_known=True)
        else UNKNOWN_TYPE
        for _, result in irdl.results
    ]
