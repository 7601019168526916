"""Shape inference of a whole module, from its parts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tflower.analysis.shapes.contents import Contents
from tflower.analysis.shapes.lattice import ShapeLattice
from tflower.analysis.shapes.retyping import write_types
from tflower.analysis.shapes.routes import Routes
from tflower.analysis.shapes.steps import Memo, add_op
from tflower.analysis.solver import Place, Solver
from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, warn
from tflower.dialect.functions import modules, symbol_name
from tflower.dialect.types import HANDLES, Spec, spec_of, spec_of_type
from tflower.shapes.operands import Fact


def infer_shapes(
    module: Operation,
    *,
    thorough: bool = True,
    warnings: bool = False,
    given: Mapping[SSAValue, Fact] | None = None,
) -> bool:
    """Refine the types in a verified module, and say whether any changed.

    Unless `thorough`, it stops where `tf-opt` does: at the shapes that a `shape_invariant`
    loop states, and at the arguments of a `func.call`. `given` has facts about the entry's
    arguments.
    """
    changed = False
    with ir.bulk_work():
        for scope in filter(_has_vague_types, modules(module)):
            solution = solve(scope, given or {}, thorough)
            changed |= write_types(*solution)
            if warnings:
                _warn_of_shared_functions(solution.routes)
    return changed


class Solution(NamedTuple):
    routes: Routes
    facts: dict[Place, Fact]
    shape_queries: dict[Operation, SSAValue]


def solve(scope: Operation, given: Mapping[SSAValue, Fact], thorough: bool = True) -> Solution:
    """The facts about one module's own functions. It changes nothing."""
    solver = Solver(ShapeLattice(given))
    routes = Routes(scope, solver, thorough)
    contents = Contents(routes, solver, thorough)
    memo: Memo = {}
    for op in routes.computing:
        if op not in contents.shape_queries:
            add_op(op, contents.cells.get(op), solver, memo)
    solver.solve()
    return Solution(routes, solver.facts, contents.shape_queries)


def _has_vague_types(scope: Operation) -> bool:
    ops = ir.walk(scope)
    types = (*ir.result_types(ops), *ir.types(ir.block_args(ops)))
    return not all(map(_is_exact, map(spec_of_type, types)))


def _is_exact(spec: Spec) -> bool:
    says_contents = spec.dtype not in HANDLES or bool(spec.subtypes)
    return spec.static_shape is not None and says_contents and all(map(_is_exact, spec.subtypes))


def _warn_of_shared_functions(routes: Routes) -> None:
    for function, flows in routes.callers.items():
        given = {tuple(map(spec_of, flow.inputs)) for flow in flows}
        entry = function.regions[0].first_block
        vague = entry is not None and any(spec_of(arg).static_shape is None for arg in entry.args)
        if len(given) > 1 and vague:
            message = (
                f"the callers of @{symbol_name(function)} pass different types, so it keeps what "
                "they have in common; run -tf-guarantee-all-funcs-one-use first to give each a copy"
            )
            warn(Diagnostic(message, function.location, "warning"))
