"""Functions, their signatures, and the module's table of symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    LocationAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from tflower.dialect import ir
from tflower.dialect.attributes import FuncAttr
from tflower.dialect.errors import TflowerError, op_error, suggestion
from tflower.dialect.types import Spec, is_tensor, spec_of_type

_PRIVATE = StringAttr("private")
_MAY_NAME = frozenset({SymbolRefAttr, ArrayAttr, FuncAttr, DictionaryAttr})
_NO_ATTRS = DictionaryAttr({})


def functions(module: Operation) -> list[FuncOp]:
    """The functions with a body, also those of nested modules."""
    found = []
    for op in ir.ops_in(module.regions[0].block):
        if isinstance(op, FuncOp) and op.regions[0].first_block is not None:
            found.append(op)
        elif isinstance(op, ModuleOp):
            found += functions(op)
    return found


def symbol_name(op: Operation) -> str:
    name = op.properties.get("sym_name")
    return name.data if isinstance(name, StringAttr) else ""


def is_public(function: Operation) -> bool:
    visibility = function.properties.get("sym_visibility")
    return not isinstance(visibility, StringAttr) or visibility.data == "public"


def make_private(function: FuncOp) -> None:
    function.properties["sym_visibility"] = _PRIVATE


def enclosing_function(op: Operation) -> FuncOp | None:
    parent: Operation | None = op
    while parent is not None and not isinstance(parent, FuncOp):
        parent = parent.parent_op()
    return parent


def body_of(function: FuncOp) -> Block:
    """The one block of a function; a located error if it has none or several."""
    region = function.regions[0]
    first = region.first_block
    if first is None or first is not region.last_block:
        raise op_error(
            function,
            f"expects function '{symbol_name(function)}' to have 1 block, got {len(region.blocks)}",
        )
    return first


def terminator_of(block: Block) -> Operation:
    last = block.last_op
    assert last is not None, "a verified block has a terminator"
    return last


def function_type(inputs: Sequence[Attribute], outputs: Sequence[Attribute]) -> FunctionType:
    types = (*inputs, *outputs)
    if len(types) > 16 or not all(map(is_tensor, types)):
        return FunctionType.from_lists(inputs, outputs)
    return _tensor_function_type(tuple(map(spec_of_type, types)), len(inputs))


@lru_cache(maxsize=1 << 10)
def _tensor_function_type(specs: tuple[Spec, ...], input_count: int) -> FunctionType:
    types = [spec.type for spec in specs]
    return FunctionType.from_lists(types[:input_count], types[input_count:])


def sync_signature(function: FuncOp) -> None:
    """Make a function's type that of its arguments and returned values.

    Arguments and results that were appended get empty attributes.
    """
    blocks = ir.blocks_in(function.regions[0])
    returned = next((b.last_op for b in blocks if isinstance(b.last_op, ReturnOp)), None)
    outputs = ir.types(ir.operands(returned)) if returned else function.function_type.outputs.data
    function.properties["function_type"] = function_type(ir.types(blocks[0].args), outputs)
    if "arg_attrs" in function.properties:
        set_arg_attrs(function, arg_attrs(function))
    if "res_attrs" in function.properties:
        set_result_attrs(function, result_attrs(function))


def _attr_list(function: FuncOp, key: str, count: int) -> list[dict[str, Attribute]]:
    stored = function.properties.get(key)
    entries = [dict(entry.data) for entry in stored.data] if isinstance(stored, ArrayAttr) else []
    return entries[:count] + [{} for _ in range(count - len(entries))]


def _set_attr_list(function: FuncOp, key: str, entries: Sequence[dict[str, Attribute]]) -> None:
    if any(entries):
        function.properties[key] = ArrayAttr(DictionaryAttr(e) if e else _NO_ATTRS for e in entries)
    else:
        function.properties.pop(key, None)


def arg_attrs(function: FuncOp) -> list[dict[str, Attribute]]:
    """A copy of the attributes of each argument."""
    return _attr_list(function, "arg_attrs", len(function.function_type.inputs))


def result_attrs(function: FuncOp) -> list[dict[str, Attribute]]:
    return _attr_list(function, "res_attrs", len(function.function_type.outputs))


def set_arg_attrs(function: FuncOp, entries: Sequence[dict[str, Attribute]]) -> None:
    _set_attr_list(function, "arg_attrs", entries)


def set_result_attrs(function: FuncOp, entries: Sequence[dict[str, Attribute]]) -> None:
    _set_attr_list(function, "res_attrs", entries)


def make_return(block: Block, values: Sequence[SSAValue], location: LocationAttr) -> ReturnOp:
    return ir.create(ReturnOp, values, (), {}, {}, location, block)


def make_function(name: str, body: Block, location: LocationAttr, private: bool = True) -> FuncOp:
    """A function around a block that ends in a return. It is in no module yet."""
    signature = function_type(body.arg_types, terminator_of(body).operand_types)
    properties: dict[str, Attribute] = {"sym_name": StringAttr(name), "function_type": signature}
    function = ir.create(FuncOp, (), (), properties, {}, location)
    function.add_region(Region(body))
    if private:
        make_private(function)
    return function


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
        copy = ir.clone(function, {})
        copy.properties["sym_name"] = StringAttr(symbol_name(function) + suffix)
        make_private(copy)
        return self.add(copy)

    def erase(self, function: Operation) -> None:
        del self._by_name[symbol_name(function)]
        ir.erase(function)


def modules(module: Operation) -> list[Operation]:
    """A module and those nested in it. Each has symbols of its own."""
    nested = [op for op in ir.ops_in(module.regions[0].block) if isinstance(op, ModuleOp)]
    return [module, *(inner for op in nested for inner in modules(op))]
