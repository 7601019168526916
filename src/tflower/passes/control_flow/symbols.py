"""Drops the functions that nothing uses, and copies those that several ops use."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.functions import modules
from tflower.flow import call_graph
from tflower.flow.unsharing import copy_for_each_use
from tflower.passes.infra.base import Pass
from tflower.passes.infra.gradient_functions import gradient_functions_hidden


class SymbolDce(Pass):
    """Delete the private functions that no public one reaches."""

    name = "symbol-dce"
    keeps_graph_edges = True

    def run(self, module: ModuleOp) -> None:
        for scope in reversed(modules(module)):
            for op in call_graph.unreachable_symbols(scope):
                ir.erase(op)


@dataclass(frozen=True)
class GuaranteeAllFuncsOneUse(Pass):
    """Copy functions until each is named by one op at most.

    max-ops: fail rather than add more ops than this.
    """

    name = "tf-guarantee-all-funcs-one-use"
    max_ops: int = call_graph.DEFAULT_MAX_OPS

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            with gradient_functions_hidden(scope):
                self._check(scope)
                copy_for_each_use(scope, call_graph.functions_by_name(scope))

    def _check(self, module: Operation) -> None:
        functions = call_graph.functions_by_name(module)
        edges = {name: call_graph.mentions(function) for name, function in functions.items()}
        order, recursive = call_graph.callees_first(edges)
        if recursive:
            raise op_error(
                module,
                f"has the recursive function @{min(recursive)}, and a recursive call graph cannot "
                "be transformed to one use for each function; write the recursion as a loop",
            )
        sizes = call_graph.expanded_sizes(functions, edges, order)
        named = {name for names in edges.values() for name in names}
        total = sum(size for name, size in sizes.items() if name not in named)
        if total > self.max_ops + len(ir.walk(module)):
            raise op_error(
                module,
                f"would grow by more than {self.max_ops} ops with one function for each use; "
                f"raise the option max-ops of -{self.name}",
            )
