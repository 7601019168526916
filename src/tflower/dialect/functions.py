"""Functions and their signatures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    LocationAttr,
    ModuleOp,
    StringAttr,
)
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from tflower.dialect import ir
from tflower.dialect.attributes import to_python
from tflower.dialect.errors import op_error
from tflower.dialect.types import Spec, has_encoding, is_tensor, spec_of_type

_PRIVATE = StringAttr("private")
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


def ops_within(holders: Iterable[Operation]) -> list[Operation]:
    """All that some functions hold, at any depth."""
    return list(chain.from_iterable(map(ir.walk, holders)))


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
    if len(types) > 16 or not all(map(is_tensor, types)) or any(map(has_encoding, types)):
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
    entries = [dict(e.data.items()) for e in stored.data] if isinstance(stored, ArrayAttr) else []
    return entries[:count] + [{} for _ in range(count - len(entries))]


def _set_attr_list(function: FuncOp, key: str, entries: Sequence[dict[str, Attribute]]) -> None:
    if any(entries):
        function.properties[key] = ir.trusted(ArrayAttr, data=tuple(map(_dictionary, entries)))
    else:
        function.properties.pop(key, None)


def _dictionary(entry: dict[str, Attribute]) -> DictionaryAttr:
    return DictionaryAttr(entry) if entry else _NO_ATTRS


def arg_attrs(function: FuncOp) -> list[dict[str, Attribute]]:
    """A copy of the attributes of each argument."""
    return _attr_list(function, "arg_attrs", len(function.function_type.inputs))


def result_attrs(function: FuncOp) -> list[dict[str, Attribute]]:
    return _attr_list(function, "res_attrs", len(function.function_type.outputs))


def marked(entries: Sequence[dict[str, Attribute]], name: str) -> dict[int, Any]:
    """The values of one attribute of arguments or results, by position."""
    return {index: to_python(entry[name]) for index, entry in enumerate(entries) if name in entry}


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


def modules(module: Operation) -> list[Operation]:
    """A module and those nested in it. Each has symbols of its own."""
    nested = [op for op in ir.ops_in(module.regions[0].block) if isinstance(op, ModuleOp)]
    return [module, *(inner for op in nested for inner in modules(op))]
