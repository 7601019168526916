"""Which functions name which, in what order to visit them, and which are never reached."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar, cast

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.functions import symbol_name
from tflower.dialect.symbols import Symbols, referenced_symbols
from tflower.dialect.traversal import breadth_first

_Op = TypeVar("_Op", bound=Operation)
_Callees = Mapping[str, Sequence[str]]

DEFAULT_MAX_OPS = 1_000_000
"""How many ops copies of functions may add to a module."""


def named_by(ops: Iterable[Operation]) -> list[str]:
    """The symbols that some ops name, once for each mention."""
    with_attrs = [op for op in ops if op.properties or op.attributes]
    return [name for op in with_attrs for name in referenced_symbols(op)]


def mentions(root: Operation) -> list[str]:
    """Those of an op and of all that it holds."""
    return named_by((root, *ir.walk(root)))


def reachable(
    roots: Iterable[_Op], symbols: Symbols, seen: set[Operation] | None = None
) -> list[_Op | FuncOp]:
    """The roots, and the functions that a chain of mentions leads to. `seen` are left out."""

    def callees(op: Operation) -> Iterable[Operation]:
        return filter(None, map(symbols.find, mentions(op)))

    return cast("list[_Op | FuncOp]", breadth_first(roots, callees, seen))


def functions_by_name(module: Operation) -> dict[str, FuncOp]:
    """The functions and declarations of a module, without those of nested modules."""
    return {symbol_name(op): op for op in ir.children(module) if isinstance(op, FuncOp)}


def is_private(op: Operation) -> bool:
    visibility = op.get_attr_or_prop("sym_visibility")
    return isinstance(visibility, StringAttr) and visibility.data == "private"


def unreachable_symbols(module: Operation) -> list[Operation]:
    """The private symbols to which no chain of mentions leads from anything else."""
    ops = ir.children(module)
    unreached = {symbol_name(op): op for op in ops if symbol_name(op) and is_private(op)}
    if not unreached:
        return []
    pending = referenced_symbols(module)
    pending += [name for op in ops if symbol_name(op) not in unreached for name in mentions(op)]
    while pending:
        if (op := unreached.pop(pending.pop(), None)) is not None:
            pending += mentions(op)
    return list(unreached.values())


def callees_first(edges: _Callees) -> tuple[list[str], set[str]]:
    """The names, each after those that it leads to as far as cycles allow; and those in cycles."""
    order: list[str] = []
    recursive: set[str] = set()
    lowest: dict[str, int] = {}
    stack: list[str] = []

    def visit(name: str) -> None:  # Tarjan's strongly connected components
        lowest[name] = depth = len(stack)
        stack.append(name)
        for callee in edges[name]:
            if callee in edges:
                if callee not in lowest:
                    visit(callee)
                lowest[name] = min(lowest[name], lowest[callee])
        if lowest[name] == depth:
            component = stack[depth:]
            del stack[depth:]
            lowest.update(dict.fromkeys(component, len(edges)))
            order.extend(component)
            if len(component) > 1 or name in edges[name]:
                recursive.update(component)

    for name in edges:
        if name not in lowest:
            visit(name)
    return order, recursive


def expanded_sizes(
    functions: Mapping[str, FuncOp], edges: _Callees, order: Sequence[str]
) -> dict[str, int]:
    """The ops of each function, with a copy of the callee counted for each edge."""
    sizes: dict[str, int] = {}
    for name in order:
        sizes[name] = len(ir.walk(functions[name])) + sum(sizes.get(c, 0) for c in edges[name])
    return sizes
