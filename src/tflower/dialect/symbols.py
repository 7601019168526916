"""A module's table of symbols, and the attributes that name them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from tflower.dialect import ir
from tflower.dialect.attributes import FuncAttr
from tflower.dialect.errors import TflowerError, suggestion
from tflower.dialect.functions import make_private, symbol_name
from tflower.dialect.variables import refuse_to_split_variables

_MAY_NAME = frozenset({SymbolRefAttr, ArrayAttr, FuncAttr, DictionaryAttr})


def _symbols_in(attr: Attribute) -> Iterator[str]:
    if type(attr) is SymbolRefAttr:
        yield attr.root_reference.data
    elif type(attr) is ArrayAttr or type(attr) is FuncAttr:
        for item in attr.data:
            yield from _symbols_in(item)
    elif type(attr) is DictionaryAttr:
        for item in attr.data.values():
            yield from _symbols_in(item)


def referenced_symbols(op: Operation) -> list[str]:
    """The symbols that an op's own attributes name, once for each mention."""
    attrs = (*op.properties.values(), *op.attributes.values())
    return [name for attr in attrs if type(attr) in _MAY_NAME for name in _symbols_in(attr)]


def _renamed(attr: Attribute, rename: Callable[[str], str]) -> Attribute:
    if not any(_symbols_in(attr)):
        return attr
    if isinstance(attr, SymbolRefAttr):
        return SymbolRefAttr(rename(attr.root_reference.data), attr.nested_references)
    if isinstance(attr, FuncAttr):
        return FuncAttr((_renamed(attr.data[0], rename), _renamed(attr.data[1], rename)))
    if isinstance(attr, DictionaryAttr):
        return DictionaryAttr({key: _renamed(item, rename) for key, item in attr.data.items()})
    assert isinstance(attr, ArrayAttr)
    return ArrayAttr([_renamed(item, rename) for item in attr.data])


def rename_references(op: Operation, rename: Callable[[str], str]) -> None:
    """Call `rename` for each mention of a symbol in an op's attributes, and use its answer."""
    for attrs in (op.properties, op.attributes):
        for key, attr in attrs.items():
            attrs[key] = _renamed(attr, rename)


class Symbols:
    """The functions of one module by name. Add and erase through it to keep it true."""

    def __init__(self, module: Operation) -> None:
        self._block = module.regions[0].block
        self._by_name = {name: op for op in ir.ops_in(self._block) if (name := symbol_name(op))}
        self._suffixes: dict[str, int] = {}

    def find(self, name: str) -> FuncOp | None:
        found = self._by_name.get(name)
        return found if isinstance(found, FuncOp) else None

    def __getitem__(self, name: str) -> FuncOp:
        found = self.find(name)
        if found is None:
            hint = suggestion(name, self._by_name)
            known = ", ".join(f"@{other}" for other in list(self._by_name)[:8]) or "no functions"
            raise TflowerError(f"there is no function @{name}{hint or f'; the module has {known}'}")
        return found

    def add(self, function: FuncOp, before: Operation | None = None) -> FuncOp:
        """Put a function into the module, with a suffix on its name if that is taken."""
        stem = name = symbol_name(function)
        while name in self._by_name:
            self._suffixes[stem] = self._suffixes.get(stem, -1) + 1
            name = f"{stem}_{self._suffixes[stem]}"
        function.properties["sym_name"] = StringAttr(name)
        self._by_name[name] = function
        ir.move(function, self._block, before)
        return function

    def add_copy(self, function: FuncOp, suffix: str = "") -> FuncOp:
        """A private copy of a function, at the end of the module."""
        refuse_to_split_variables(function)
        copy = ir.clone(function, {})
        copy.properties["sym_name"] = StringAttr(symbol_name(function) + suffix)
        make_private(copy)
        return self.add(copy)

    def erase(self, function: Operation) -> None:
        del self._by_name[symbol_name(function)]
        ir.erase(function)
