"""Runs a pass on a copy of a function, and brings the result into the user's module."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp

from tflower.dialect import ir
from tflower.dialect.errors import collecting_warnings
from tflower.dialect.functions import make_private, ops_within, symbol_name
from tflower.dialect.symbols import Symbols, rename_references
from tflower.flow.call_graph import reachable
from tflower.passes.infra.base import Pass, uninstrumented


def copy_after(functions: list[FuncOp], pass_: Pass) -> ModuleOp:
    """A module whose entry is the first of the functions."""
    entry, *callees = copies = [ir.clone(function, {}) for function in functions]
    entry.properties.pop("sym_visibility", None)
    for callee in callees:
        make_private(callee)
    module = ModuleOp(copies)
    # What watches the passes expects to see the user's module.
    with collecting_warnings(), uninstrumented():
        pass_.run(module)
    return module


def move_over(function: FuncOp, origin: Symbols, target: Symbols) -> None:
    """Move a function, with all that it calls, from a copy to the user's module."""
    moved, renamed = reachable([function], origin), {}
    for each in moved:
        old = symbol_name(each)
        if each.body.first_block is None:  # defined elsewhere, under just this name
            if target.find(old) is None:
                target.add(each)
            continue
        if each is not function:
            make_private(each)
            each.properties["sym_name"] = StringAttr(f"{old}_for_grad")
        renamed[old] = symbol_name(target.add(each))
    for op in ops_within(moved):
        rename_references(op, lambda name: renamed.get(name, name))
