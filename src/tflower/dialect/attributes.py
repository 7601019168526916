"""The attributes of `tf_type`, and attributes as plain Python values."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    FloatAttr,
    IntAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    f32,
    i1,
    i64,
)
from xdsl.ir import Attribute, BuiltinAttribute, Data, TypeAttribute

from tflower.dialect.dense import DenseAttr, as_dense
from tflower.dialect.ir import trusted
from tflower.dialect.types import Shape, dtype_of, element_type, spec_of_type

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer


class ShapeAttr(Data[Shape]):
    name = "tf_type.shape"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Shape:
        with parser.in_angle_brackets():
            if parser.parse_optional_punctuation("*"):
                return None
            return tuple(None if d < 0 else d for d in parser.parse_dimension_list())

    def print_parameter(self, printer: Printer) -> None:
        dims = ["*"] if self.data is None else ["?" if d is None else str(d) for d in self.data]
        printer.print_string(f"<{'x'.join(dims)}>")


class FuncAttr(Data[tuple[Attribute, Attribute]]):
    """A function's name, with the attributes to instantiate it with."""

    name = "tf_type.func"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Attribute, Attribute]:
        with parser.in_angle_brackets():
            start, symbol = parser.pos, parser.parse_attribute()
            if symbol == StringAttr(""):  # how TensorFlow prints an attribute that is not set
                symbol = SymbolRefAttr("")
            parser.parse_punctuation(",")
            attrs = parser.parse_attribute()
            if not isinstance(symbol, SymbolRefAttr) or not isinstance(attrs, DictionaryAttr):
                parser.raise_error("expected a function and its attributes: @name, {...}", start)
            return symbol, attrs

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_list(self.data, printer.print_attribute)


class PlaceholderAttr(Data[str]):
    """Inside a function, stands for an attribute of its caller."""

    name = "tf_type.placeholder"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_str_literal()

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_attribute(StringAttr(self.data))


class VerbatimAttr(Data[tuple[str, Attribute | None]], BuiltinAttribute):
    """An attribute that no pass looks into, kept as its text and its type, if it has one.

    `sparse<...>` and `#tf_type<tensor_proto ...>` are of this kind.
    """

    name = "tflower.verbatim"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[str, Attribute | None]:
        parser.raise_error("expected an attribute")

    def print_parameter(self, printer: Printer) -> None:
        self.print_builtin(printer)

    def print_builtin(self, printer: Printer) -> None:
        text, type_ = self.data
        printer.print_string(text)
        if type_ is not None:
            printer.print_string(" : ")
            printer.print_attribute(type_)


ATTRIBUTE_CLASSES: tuple[type[Attribute], ...] = (ShapeAttr, FuncAttr, PlaceholderAttr)

_BOOLS = {False: IntegerAttr(0, i1), True: IntegerAttr(1, i1)}


def to_python(attr: Attribute) -> Any:
    """A bool, number or str; a tuple for a list; a dtype's or function's name; a `Shape`."""
    read = _READERS.get(type(attr))
    if read is not None:
        return read(attr)
    if isinstance(attr, TypeAttribute):
        return dtype_of(attr)
    return as_dense(attr) or attr


# By exact class, as `isinstance` on xDSL's abstract classes is slow.
_READERS: dict[type, Callable[[Any], Any]] = {
    StringAttr: lambda attr: attr.data,
    ShapeAttr: lambda attr: attr.data,
    IntegerAttr: lambda attr: bool(attr.value.data) if _is_bool(attr) else attr.value.data,
    FloatAttr: lambda attr: attr.value.data,
    ArrayAttr: lambda attr: tuple(map(to_python, attr.data)),
    DenseArrayBase: lambda attr: tuple(attr.get_values()),
    SymbolRefAttr: lambda attr: attr.root_reference.data,
    FuncAttr: lambda attr: to_python(attr.data[0]),
    UnitAttr: lambda _: True,
    DenseAttr: lambda attr: attr,
}


def from_python(value: Any, kind: str | None = None) -> Attribute:
    """The inverse of `to_python`. `kind` is the OpDef's; without it, the value's type decides."""
    if isinstance(value, Attribute):
        return value
    if kind == "shape":
        return ShapeAttr(None if value is None else tuple(value))
    if isinstance(value, list | tuple):
        item = kind[len("list(") : -1] if kind else None
        return ArrayAttr([from_python(element, item) for element in value])
    if isinstance(value, dict):
        return DictionaryAttr({key: from_python(item) for key, item in value.items()})
    if isinstance(value, str):
        if kind == "type":
            return element_type(value)
        return SymbolRefAttr(value) if kind == "func" else StringAttr(value)
    if kind == "bool" or isinstance(value, bool):
        return _BOOLS[bool(value)]
    if kind == "float" or isinstance(value, float):
        return FloatAttr(float(value), f32)
    return _integer(int(value))


def _integer(value: int) -> Attribute:
    if -(2**63) <= value < 2**63:
        return trusted(IntegerAttr, value=trusted(IntAttr, data=value), type=i64)
    return IntegerAttr(value, i64)


def has_kind(attr: Attribute, kind: str) -> bool:
    """Whether an attribute is of an OpDef kind such as "int" or "list(shape)"."""
    if type(attr) is PlaceholderAttr:
        return True
    if kind in _KIND_CLASSES:
        return not _KIND_CLASSES[kind].isdisjoint(type(attr).__mro__)
    if kind in ("bool", "int"):
        return isinstance(attr, IntegerAttr) and _is_bool(attr) == (kind == "bool")
    item = kind[len("list(") : -1]
    return isinstance(attr, ArrayAttr) and all(has_kind(a, item) for a in attr.data)


def _is_bool(attr: IntegerAttr) -> bool:
    return attr.type is i1 or spec_of_type(attr.type).dtype == "i1"


_KIND_CLASSES: dict[str, set[type]] = {
    "float": {FloatAttr},
    "string": {StringAttr},
    "type": {TypeAttribute},
    "shape": {ShapeAttr},
    "func": {SymbolRefAttr, FuncAttr},
    "tensor": {DenseAttr, VerbatimAttr, DenseIntOrFPElementsAttr},
    "unit": {UnitAttr},
}
