"""Keeps the functions of custom gradients out of the way of the program that names them.

Such a function does not run with the program, so what it holds must not stop a lowering.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.custom_gradients import (
    FUNCTION,
    WHY_MISSING,
    forget_function,
    note_lost_marks,
    remove_mark,
)
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import arg_attrs, make_private, modules, symbol_name
from tflower.dialect.ops import attr_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import GRADIENT_NAME, has_custom_gradient
from tflower.dialect.types import HANDLES, spec_of
from tflower.dialect.variables import RESOURCE_NAME
from tflower.flow.call_graph import reachable, unreachable_symbols
from tflower.flow.entries import entry_functions, own_functions
from tflower.flow.threading import thread_args
from tflower.flow.view import Body
from tflower.passes.infra.base import Pass
from tflower.passes.infra.function_copies import copy_after, move_over


def _marks(module: Operation) -> list[Operation]:
    return [op for op in ir.walk(module) if op.attributes and has_custom_gradient(op)]


def _marks_with_function(functions: Iterable[Operation]) -> list[Operation]:
    return [op for function in functions for op in ir.walk(function) if FUNCTION in op.attributes]


def _marks_with_symbol(scope: Operation) -> list[Operation]:
    """Those that a pass further out has not hidden."""
    marks = _marks_with_function(own_functions(scope))
    return [mark for mark in marks if not isinstance(mark.attributes[FUNCTION], StringAttr)]


def _function_name(mark: Operation) -> str:
    return str(attr_value(mark, FUNCTION))


@contextmanager
def gradient_functions_hidden(scope: Operation) -> Iterator[None]:
    """Meanwhile the marks name their functions by strings, which are no uses of a symbol."""
    marks = _marks_with_symbol(scope)
    _hide(marks)
    try:
        yield
    finally:
        for mark in _marks_with_function(own_functions(scope)) if marks else []:
            mark.attributes[FUNCTION] = SymbolRefAttr(_function_name(mark))


def _hide(marks: list[Operation]) -> None:
    for mark in marks:
        mark.attributes[FUNCTION] = StringAttr(_function_name(mark))


def _functions_behind(marks: list[Operation], symbols: Symbols) -> list[FuncOp]:
    names = dict.fromkeys(map(_function_name, marks))
    return reachable(filter(None, map(symbols.find, names)), symbols)


def _take_out(scope: Operation, marks: list[Operation]) -> None:
    """Hide the functions of the marks, and erase those that only the marks lead to."""
    symbols, entries = Symbols(scope), entry_functions(scope)
    involved = set(_functions_behind(marks, symbols)).difference(entries)
    _hide(marks)
    for function in involved:
        if entries and function.body.first_block is not None:
            make_private(function)
    for op in unreachable_symbols(scope):
        if op in involved:
            ir.erase(op)


def drop_custom_gradients(module: ModuleOp) -> bool:
    """For output that is never differentiated. Returns whether a mark had a function."""
    module.attributes.pop(WHY_MISSING, None)
    marks = _marks(module)
    if had_functions := any(FUNCTION in mark.attributes for mark in marks):
        for scope in modules(module):
            _take_out(scope, _marks_with_symbol(scope))
    for mark in marks:
        remove_mark(mark)
    return had_functions


def drop_unused_variables(module: ModuleOp) -> None:
    """Of pure functions: the arguments for variables that only gradient functions had read."""
    for function in entry_functions(module):
        unused = [
            arg.index
            for arg, attrs in zip(function.args, arg_attrs(function), strict=True)
            if arg.first_use is None and attrs.keys() == {RESOURCE_NAME}
        ]
        thread_args(Body(function.body, function), {index: [] for index in unused})


@contextmanager
def gradient_functions_apart(module: ModuleOp, lowering: Pass) -> Iterator[None]:
    """Around a lowering: each gradient function is lowered on its own afterwards, or given up."""
    marks = _marks(module)
    for mark in marks:
        if any(spec_of(value).dtype in HANDLES for value in ir.operands(mark)):
            name = attr_value(mark, GRADIENT_NAME)
            why = f"--{lowering.name} has dropped the custom gradient '{name}' of a handle"
            note_lost_marks(module, why)
            remove_mark(mark)
    originals: dict[Operation, Symbols] = {}
    for scope in modules(module) if marks else []:
        if named := _marks_with_symbol(scope):
            copies = ModuleOp([ir.clone(f, {}) for f in _functions_behind(named, Symbols(scope))])
            _hide(_marks_with_symbol(copies))
            originals[scope] = Symbols(copies)
            _take_out(scope, named)
    yield
    for scope, symbols in originals.items():
        _bring_back(scope, symbols, lowering)


def _bring_back(scope: Operation, originals: Symbols, lowering: Pass) -> None:
    symbols, marks = Symbols(scope), _marks_with_function(own_functions(scope))
    lowered: dict[str, FuncOp | TflowerError] = {}
    for mark in marks:  # grows by the marks inside gradient functions
        name = _function_name(mark)
        if name not in lowered:
            try:
                function, origin = lowered_gradient_function(originals, name, lowering)
            except TflowerError as error:
                lowered[name] = error
            else:
                marks += _marks_with_function(reachable([function], origin))
                make_private(function)
                move_over(function, origin, symbols)
                lowered[name] = function
        found = lowered[name]
        if isinstance(found, TflowerError):
            cause = f"--{lowering.name} could not keep @{name}: {found.diagnostics[0].message}"
            forget_function(mark, f"{cause}; run --tf-gradients before that pass")
        else:
            mark.attributes[FUNCTION] = SymbolRefAttr(symbol_name(found))


def lowered_gradient_function(
    symbols: Symbols, name: str, lowering: Pass
) -> tuple[FuncOp, Symbols]:
    """A copy with as many arguments and results as before, and the module that it is in."""
    source = symbols[name]
    if source.body.first_block is None:
        raise TflowerError("it has no body")
    module = copy_after(reachable([source], symbols), lowering)
    if why := attr_value(module, WHY_MISSING):
        raise TflowerError(why)
    copy = Symbols(module)
    before, after = source.function_type, copy[name].function_type
    if len(after.outputs) != len(before.outputs):
        raise TflowerError("it changes a variable")
    if len(after.inputs) != len(before.inputs):
        raise TflowerError("it names a variable")
    return copy[name], copy
