"""What the dialect `tf_saved_model` says of a function's arguments."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.effects import is_removable
from tflower.dialect.errors import op_error
from tflower.dialect.functions import arg_attrs, symbol_name
from tflower.dialect.symbols import Symbols, referenced_symbols
from tflower.dialect.types import Spec
from tflower.dialect.variables import outside_names

GLOBAL_TENSOR = "tf_saved_model.global_tensor"
ASSET = "tf_saved_model.asset"
SESSION_INITIALIZER = "tf_saved_model.session_initializer"
BOUND_INPUT = "tf_saved_model.bound_input"
INITIAL_VALUE = "tflower.initial_value"
"""On an argument: the value of its variable where the inputs have none."""


def bound_name(attrs: Mapping[str, Attribute]) -> str | None:
    """The symbol to which an argument with these attributes is bound."""
    symbol = attrs.get(BOUND_INPUT)
    return symbol.root_reference.data if isinstance(symbol, SymbolRefAttr) else None


def declarations(module: Operation) -> dict[str, Operation]:
    """A module's global tensors and assets, by name."""
    ops = ir.ops_in(module.regions[0].block)
    return {_name(op): op for op in ops if op.name in (GLOBAL_TENSOR, ASSET)}


def _name(declaration: Operation) -> str:
    name = declaration.get_attr_or_prop("sym_name")
    if not isinstance(name, StringAttr):
        raise op_error(declaration, "needs a string as its attribute 'sym_name'")
    return name.data


def declared_value(declaration: Operation) -> Attribute | None:
    """The initial value of a global tensor, or the file name of an asset."""
    filename = declaration.get_attr_or_prop("filename")
    if declaration.name == ASSET and isinstance(filename, StringAttr):
        return DenseAttr.of(Spec("string"), [filename.data.encode("utf-8", "surrogateescape")])
    return declaration.get_attr_or_prop("value")


class InitialValues:
    """Those of the arguments of a module's functions. It walks the module once, if at all."""

    def __init__(self, module: Operation) -> None:
        self._module = module

    @cached_property
    def _declared(self) -> dict[str, Operation]:
        return declarations(self._module)

    @cached_property
    def _variable_names(self) -> set[str]:
        return set(outside_names(ir.walk(self._module)).values())

    def of(self, function: FuncOp) -> dict[int, Attribute]:
        """By position. It fails if a binding does not name a variable of its own."""
        values: dict[int, Attribute] = {}
        bound: set[str] = set()
        for index, attrs in enumerate(arg_attrs(function)):
            if INITIAL_VALUE in attrs:
                values[index] = attrs[INITIAL_VALUE]
            if (name := bound_name(attrs)) is None:
                continue
            binds = f"binds argument {index} to @{name}"
            if name not in self._declared:
                raise op_error(function, f"{binds}, which is no global tensor or asset")
            if name in bound or name in self._variable_names:
                cause = "another argument or a variable has that name; give each a name of its own"
                raise op_error(function, f"{binds}, but {cause}")
            bound.add(name)
            if (value := declared_value(self._declared[name])) is not None:
                values[index] = value
        return values


def refuse_initializers(module: Operation, entry: FuncOp | None = None) -> None:
    """Fail if a function with an effect has to run first, unless `entry` is such a function."""
    for op in ir.ops_in(module.regions[0].block):
        if op.name != SESSION_INITIALIZER:
            continue
        names, symbols = referenced_symbols(op), Symbols(module)
        if entry is not None and symbol_name(entry) in names:
            continue
        for name in names:
            if _has_effect(symbols[name]):
                raise op_error(
                    op,
                    f"needs @{name} to run before any other function; save the variables that it "
                    f"sets with `tflower run --entry {name} -o state.npz`, delete this op, and "
                    "add that state to the inputs",
                )


def _has_effect(function: FuncOp) -> bool:
    return function.body.first_block is None or not all(
        op.next_op is None or op.name.startswith("tf_executor.") or is_removable(op)
        for op in ir.walk(function.body.first_block)
    )
