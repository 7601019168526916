"""Gives each op that names a function a copy of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.functions import symbol_name
from tflower.dialect.ops import find_ops
from tflower.dialect.symbols import Symbols, rename_references
from tflower.dialect.traits import DRAWS
from tflower.flow import call_graph


def copy_for_each_use(module: Operation, names: Container[str]) -> None:
    """None of the named functions may be recursive."""
    symbols, functions = Symbols(module), list(call_graph.functions_by_name(module).values())
    used: set[str] = set()
    originals: dict[str, str] = {}

    def unshared(name: str) -> str:
        # A copy of a declaration would name a function that nobody defines.
        function = symbols.find(name := originals.get(name, name))
        is_shared = name in used and name in names
        if not is_shared or function is None or function.body.first_block is None:
            used.add(name)
            return name
        functions.append(copy := symbols.add_copy(function))
        originals[symbol_name(copy)] = name
        return symbol_name(copy)

    for function in functions:  # grows as copies are made
        for op in ir.walk(function):
            rename_references(op, unshared)


def functions_that_share_draws(module: Operation) -> set[str]:
    """Those to copy so that each call has generators of its own, as once TensorFlow inlines it."""
    functions = call_graph.functions_by_name(module)
    drawing = {name for name, f in functions.items() if find_ops(f, DRAWS)}
    if not drawing:
        return set()
    edges = {name: call_graph.mentions(function) for name, function in functions.items()}
    order, recursive = call_graph.callees_first(edges)
    for name in order:
        if not drawing.isdisjoint(edges[name]):
            drawing.add(name)
    drawing -= recursive
    copied = {name: [each for each in edges[name] if each in drawing] for name in edges}
    if max(Counter(each for names in copied.values() for each in names).values(), default=0) < 2:
        return set()
    most = call_graph.DEFAULT_MAX_OPS
    if max(call_graph.expanded_sizes(functions, copied, order).values()) > most:
        cause = f"needs over {most} ops to give each call of a random op a generator of its own"
        raise op_error(module, f"{cause}; make the calls in a loop, or use stateless random ops")
    return drawing
