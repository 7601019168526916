"""Which functions of a module are run from outside it."""

from __future__ import annotations

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.functions import functions, is_public, symbol_name
from tflower.flow.call_graph import named_by

_MARKS = ("tf.entry_function", "tf_saved_model.exported_names")


def own_functions(module: Operation) -> list[FuncOp]:
    """Those with a body, less those of nested modules."""
    return [function for function in functions(module) if function.parent_op() is module]


def entry_functions(module: Operation) -> list[FuncOp]:
    """`@main`, and each public function that is marked as an entry or that no other one calls."""
    own = own_functions(module)
    public = [f for f in own if is_public(f) or symbol_name(f) == "main"]
    if len(public) < 2:
        return public
    called = {name for f in own for name in named_by(ir.walk(f)) if name != symbol_name(f)}
    return [f for f in public if symbol_name(f) not in called or is_marked_as_entry(f)]


def is_marked_as_entry(function: FuncOp) -> bool:
    return symbol_name(function) == "main" or any(mark in function.attributes for mark in _MARKS)
