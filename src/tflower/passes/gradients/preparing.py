"""Graphs, TensorArrays, stacks and optionals are lowered in a copy, so the original stays."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp

from tflower.dialect import ir
from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.dialect.functions import make_private, symbol_name
from tflower.dialect.symbols import Symbols, referenced_symbols, rename_references
from tflower.dialect.variables import refuse_to_split_variables
from tflower.flow.webs import family_of
from tflower.passes.options import make_pass


def _reachable(start: FuncOp, symbols: Symbols) -> list[FuncOp]:
    found, seen = [start], {symbol_name(start)}
    for function in found:  # grows as callees are found
        for op in ir.walk(function):
            for name in referenced_symbols(op) if op.properties or op.attributes else ():
                if name not in seen and (callee := symbols.find(name)) is not None:
                    seen.add(name)
                    found.append(callee)
    return found


def _copy_after(functions: list[FuncOp], pass_name: str) -> ModuleOp:
    entry, *callees = copies = [ir.clone(function, {}) for function in functions]
    entry.properties.pop("sym_visibility", None)
    for callee in callees:
        make_private(callee)
    module = ModuleOp(copies)
    # Not `run_pass`: what watches the passes expects to see the user's module.
    with collecting_warnings():
        make_pass(pass_name).run(module)  # type: ignore[attr-defined]
    return module


def prepared_copy(source: FuncOp, symbols: Symbols) -> ModuleOp | None:
    """A module with a form of the function that can be differentiated; None if it has one."""
    functions = _reachable(source, symbols)
    for function in functions:  # the gradient runs a copy of each
        refuse_to_split_variables(function)
    names = {op.name for function in functions for op in ir.walk(function)}
    if not {"array", "stack", "optional"}.isdisjoint(map(family_of, names)):
        try:
            return _copy_after(functions, "tf-decompose")
        except TflowerError:
            pass  # if a gradient does need such an op, the sweep reports it
    return _copy_after(functions, "tf-leave-executor") if "tf_executor.graph" in names else None


def move_over(function: FuncOp, origin: Symbols, target: Symbols) -> None:
    """Move a function, with all that it calls, from a prepared copy to the user's module."""
    defined = [f for f in _reachable(function, origin) if f.body.first_block is not None]
    renamed = {}
    for each in defined:
        old = symbol_name(each)
        if each is not function:
            make_private(each)
            each.properties["sym_name"] = StringAttr(f"{old}_for_grad")
        renamed[old] = symbol_name(target.add(each))
    for op in (op for each in defined for op in ir.walk(each)):
        rename_references(op, lambda name: renamed.get(name, name))
