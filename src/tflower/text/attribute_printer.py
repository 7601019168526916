"""The text of types, attributes and locations, as `tf-opt` prints them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FloatAttr,
    FunctionType,
    IntegerAttr,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute

from tflower.dialect.attributes import FuncAttr
from tflower.dialect.dense import as_dense
from tflower.dialect.literals import dense_body, name_or_string, quote, scalar_literal
from tflower.dialect.locations import WrittenLoc, as_written
from tflower.dialect.scalars import optional_codec
from tflower.dialect.types import spec_of_type

_LONGEST_REMEMBERED = 1000


class AttributeTexts:
    """Remembers each text by the identity of its attribute, as xDSL's hash is slow."""

    def __init__(self) -> None:
        self.by_id: dict[int, str] = {}
        self._keys: dict[str, str] = {}
        self._kept_alive: list[Attribute] = []

    def of(self, attr: Attribute) -> str:
        text = self.by_id.get(id(attr))
        if text is None:
            text = self._spell(attr)
            if len(text) < _LONGEST_REMEMBERED or as_dense(attr) is None:
                self.by_id[id(attr)] = text
                self._kept_alive.append(attr)
        return text

    def list(self, attrs: Iterable[Attribute]) -> str:
        return ", ".join(map(self.of, attrs))

    def dictionary(self, entries: Mapping[str, Attribute]) -> str:
        items = []
        for key in sorted(entries) if len(entries) > 1 else entries:
            value, name = entries[key], self._keys.get(key)
            if name is None:
                name = self._keys[key] = name_or_string(key)
            text = self.by_id.get(id(value)) or self.of(value)
            items.append(name if type(value) is UnitAttr else f"{name} = {text}")
        return f"{{{', '.join(items)}}}"

    def results(self, types: tuple[Attribute, ...]) -> str:
        if len(types) == 1 and type(types[0]) is not FunctionType:
            return self.of(types[0])
        return f"({self.list(types)})"

    def _spell(self, attr: Attribute, in_array: bool = False) -> str:
        if isinstance(attr, StringAttr):
            return quote(attr.data)
        if type(attr) is SymbolRefAttr:
            names = (attr.root_reference, *attr.nested_references.data)
            return "::".join([f"@{name_or_string(name.data)}" for name in names])
        if type(attr) is TensorType:
            dims = ["?x" if dim is None else f"{dim}x" for dim in spec_of_type(attr).shape or ()]
            encoding = "" if type(attr.encoding) is NoneAttr else f", {self.of(attr.encoding)}"
            return f"tensor<{''.join(dims)}{self.of(attr.element_type)}{encoding}>"
        if (dense := as_dense(attr)) is not None:
            return f"dense<{dense_body(*dense.data)}> : {self.of(dense.spec.type)}"
        if isinstance(attr, IntegerAttr | FloatAttr):
            return _number(attr, in_array)
        if isinstance(attr, ArrayAttr):
            return f"[{', '.join(self._spell(item, in_array=True) for item in attr.data)}]"
        if isinstance(attr, DictionaryAttr):
            return self.dictionary(attr.data)
        if isinstance(attr, FuncAttr):
            symbol, attrs = map(self.of, attr.data)
            if symbol == '@""':  # TensorFlow prints an attribute that is not set without the @
                symbol = '""'
            return f"#tf_type.func<{symbol}, {attrs}>"
        if isinstance(attr, FunctionType):
            return f"({self.list(attr.inputs)}) -> {self.results(attr.outputs.data)}"
        if isinstance(attr, DenseArrayBase) and len(attr):
            items = (_number(item, False).partition(" : ")[0] for item in attr.iter_attrs())
            return f"array<{attr.elt_type}: {', '.join(items)}>"
        return str(attr)


def _number(attr: IntegerAttr | FloatAttr, in_array: bool) -> str:
    dtype = spec_of_type(attr.type).dtype
    scalar = optional_codec(dtype)
    if scalar is None:
        return str(attr)
    literal = scalar_literal(scalar.pack(attr.value.data), scalar)
    implied = dtype == "i1" or (in_array and dtype in ("i64", "f64") and "x" not in literal)
    return literal if implied else f"{literal} : {dtype}"


class LocationAliases:
    """Names each distinct location `#locN`: the simplest first, then in order of mention."""

    def __init__(self) -> None:
        self._indexes: dict[tuple[str | int, ...], int] = {}
        self._seen: dict[int, tuple[Attribute, int]] = {}
        self._pieces: list[tuple[str | int, ...]] = []
        self._depths: list[int] = []
        self._leading: set[int] = set()
        self._names: dict[int, str] = {}

    def note(self, location: Attribute, leading: bool = False) -> int:
        """Call for every location before any is printed. Those of arguments are `leading`."""
        if id(location) not in self._seen:
            written = as_written(location).data[0]
            pieces = tuple(self.note(p) if isinstance(p, WrittenLoc) else p for p in written)
            index = self._indexes.setdefault(pieces, len(self._pieces))
            if index == len(self._pieces):
                self._pieces.append(pieces)
                nested = [self._depths[piece] for piece in pieces if isinstance(piece, int)]
                self._depths.append(1 + max(nested, default=0))
            self._seen[id(location)] = location, index
        index = self._seen[id(location)][1]
        if leading:
            self._lead(index)
        return index

    def _lead(self, index: int) -> None:
        if index not in self._leading:
            self._leading.add(index)
            for piece in self._pieces[index]:
                if isinstance(piece, int):
                    self._lead(piece)

    def _name(self, index: int) -> str:
        if not self._names:
            order = sorted(range(len(self._pieces)), key=self._depths.__getitem__)
            self._names = {index: f"#loc{rank or ''}" for rank, index in enumerate(order)}
        return self._names[index]

    def _text(self, index: int) -> str:
        return "".join(p if isinstance(p, str) else self._name(p) for p in self._pieces[index])

    def reference(self, location: Attribute) -> str:
        return f" loc({self._name(self.note(location))})"

    def spelt_out(self, location: Attribute) -> str:
        return f" loc({self._text(self.note(location))})"

    def definitions(self, leading: bool) -> str:
        self._name(0)
        return "".join(
            f"{name} = loc({self._text(index)})\n"
            for index, name in self._names.items()
            if (index in self._leading) == leading
        )
