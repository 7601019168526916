"""The pipelines that run whatever a program needs, in an order that works.

What only some programs need is imported where it runs, so that the others start sooner.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.analysis.shapes.inference import infer_shapes
from tflower.dialect import ir
from tflower.dialect.collections import ROLES
from tflower.dialect.errors import Diagnostic, TflowerError, raise_if_any, unreported
from tflower.dialect.functions import functions, make_private, modules, symbol_name
from tflower.dialect.ops import definition_of, find_ops
from tflower.dialect.traits import DRAWS, TABLES, is_state
from tflower.dialect.types import HANDLES
from tflower.flow.entries import entry_functions, own_functions
from tflower.flow.rotation import rotate_loops
from tflower.passes.control_flow.executor import LeaveExecutor
from tflower.passes.control_flow.inline import Inline
from tflower.passes.control_flow.regions import FunctionalControlFlowToRegions
from tflower.passes.control_flow.symbols import GuaranteeAllFuncsOneUse, SymbolDce
from tflower.passes.infra.base import Pass, run_pass, run_passes
from tflower.passes.infra.gradient_functions import gradient_functions_apart
from tflower.passes.simplify.canonicalize import Canonicalize
from tflower.passes.simplify.cse import Cse
from tflower.passes.simplify.old_ops import upgrade_if_needed
from tflower.passes.simplify.shape_inference import ShapeInference
from tflower.passes.state import legality
from tflower.passes.state.promotion import PromoteResourcesToArgs
from tflower.passes.state.resource_ops import decompose_resource_ops
from tflower.passes.state.saved_model import NameBoundInputs, saved_model_ops
from tflower.passes.state.variable_names import NameVariables
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet
from tflower.rules import forwarding

if TYPE_CHECKING:
    from tflower.passes.state.collections.refining import Guesses

_RESOURCES = frozenset({"resource"})


def _has_collections(module: ModuleOp) -> bool:
    return bool(find_ops(module, ROLES))


class BypassIdentities(Pass):
    """Remove Identity, IdentityN and Snapshot ops."""

    name = "tf-bypass-identities"

    def run(self, module: ModuleOp) -> None:
        Driver(RuleSet(forwarding), simplify=False).run(functions(module))


class MakeShapesStatic(Pass):
    """Infer shapes, fold constants and size collections in turns, until nothing more is learnt."""

    name = "tf-make-shapes-static"
    is_pipeline = True

    def run(self, module: ModuleOp) -> None:
        run_passes(module, ShapeInference(thorough=True))
        guesses: Guesses = {}
        while True:
            run_passes(module, Canonicalize(exact=True))
            refined = _has_collections(module) and _refine_collections(module, guesses)
            if not infer_shapes(module) and not refined:
                return


def _refine_collections(module: ModuleOp, guesses: Guesses) -> bool:
    from tflower.passes.state.collections import refine_collections

    return refine_collections(module, guesses)


def _expand_formulas_on_state(module: ModuleOp) -> None:
    """A user's op that takes a handle is decomposed by its formula. Their other ops stay."""
    definitions = map(definition_of, {op.name: op for op in ir.walk(module)}.values())
    if any(definition is not None and definition.infer for definition in definitions):
        from tflower.rewrite.composites import composites

        def is_stateless(op: Operation) -> bool:
            return not any(map(is_state, (*ir.operands(op), *op.results)))

        rules = RuleSet(composite.rule for composite in composites())
        Driver(rules, simplify=False, final=is_stateless).run(functions(module))


@dataclass(frozen=True)
class _DecomposeVariableOps(Pass):
    """As tf-device-decompose-resource-ops, but it keeps what it could not do for the pipeline."""

    name = "tf-device-decompose-resource-ops"
    unique_indices: bool
    in_rounds: bool
    left: list[Diagnostic]

    def run(self, module: ModuleOp) -> None:
        _expand_formulas_on_state(module)
        roots: list[Operation] = [*functions(module)]
        left = decompose_resource_ops(module, roots, self.unique_indices, in_rounds=self.in_rounds)
        self.left.extend(left)


@dataclass(frozen=True)
class _StatePipeline(Pass):
    is_pipeline = dissolves_graphs = True
    in_rounds = False
    """Whether a sparse update steps many rows at once before its loop: faster, but not as plain."""
    max_elements: int | None = None
    unique_indices: bool = False

    def run(self, module: ModuleOp) -> None:
        upgrade_if_needed(module)
        with gradient_functions_apart(module, self):
            self.lower(module)

    @abstractmethod
    def lower(self, module: ModuleOp) -> None: ...

    def decompose_variable_ops(self, module: ModuleOp) -> list[Diagnostic]:
        left = [found for scope in modules(module) for found in legality.shared_slots(scope)]
        try:
            run_pass(_DecomposeVariableOps(self.unique_indices, self.in_rounds, left), module)
        except TflowerError as error:
            left += error.diagnostics
        return left

    def decompose_collections(self, module: ModuleOp) -> list[Diagnostic]:
        from tflower.passes.state.collections import DecomposeCollections

        try:
            run_passes(module, DecomposeCollections(max_elements=self.max_elements))
        except TflowerError as error:
            return list(error.diagnostics)
        return []


def _keep_only_entries_public(module: ModuleOp) -> None:
    for scope in modules(module):
        entries = entry_functions(scope)
        for function in own_functions(scope):
            if entries and function not in entries:
                make_private(function)
            elif function in entries:
                function.properties.pop("sym_visibility", None)


def _in_source_order(found: list[Diagnostic]) -> list[Diagnostic]:
    return sorted(dict.fromkeys(found), key=lambda d: d.position[1:3] if d.position else (0, 0))


class Decompose(_StatePipeline):
    """Leave only handles, ReadVariableOp and AssignVariableOp touching state, or list what is left.

    max-elements: the capacity of an array, stack or list whose size depends on data.
    unique-indices: promise that no sparse update repeats an index, so that none needs a loop.
    """

    name = "tf-decompose"

    def lower(self, module: ModuleOp) -> None:
        run_passes(module, LeaveExecutor())
        found = self.decompose_variable_ops(module)
        if _has_collections(module):
            rotate_loops(module)
            _keep_only_entries_public(module)
            run_passes(module, SymbolDce(), GuaranteeAllFuncsOneUse(), BypassIdentities())
            run_passes(module, MakeShapesStatic(), SymbolDce())
            found += self.decompose_collections(module)
        left = list(legality.stateful_ops(module, _RESOURCES))
        raise_if_any(_in_source_order(found + unreported(found, left)))


def flatten(module: ModuleOp) -> None:
    """Leave only the entries, without graphs or calls."""
    from tflower.passes.state.generators import NameRandomStates

    if any(map(saved_model_ops, modules(module))):
        run_passes(module, NameBoundInputs())
    _keep_only_entries_public(module)
    run_passes(module, NameVariables())
    if find_ops(module, DRAWS):
        run_passes(module, NameRandomStates())  # as a run of the module names them
    run_passes(module, SymbolDce(), LeaveExecutor(), FunctionalControlFlowToRegions())
    run_passes(module, Inline(all=True), SymbolDce())


def _decompose_tables_and_draws(module: ModuleOp) -> None:
    from tflower.passes.state.generators import DecomposeRandomOps

    if find_ops(module, TABLES):
        from tflower.passes.state.tables import FreezeTables  # it loads NumPy

        run_passes(module, FreezeTables())
    if find_ops(module, DRAWS):
        run_passes(module, DecomposeRandomOps())


class LowerToPure(_StatePipeline):
    """Make each entry a pure function: state comes in as arguments and goes out as results.

    max-elements: the capacity of an array, stack or list whose size depends on data.
    unique-indices: promise that no sparse update repeats an index, so that none needs a loop.
    """

    name = "tf-lower-to-pure"

    def lower(self, module: ModuleOp) -> None:
        flatten(module)
        _decompose_tables_and_draws(module)
        run_passes(module, ShapeInference(thorough=True))
        entries = entry_functions(module)
        found = [d for entry in entries for d in legality.untyped_variables(entry)]
        found += [d for entry in entries for d in legality.reshaped_variables(entry)]
        found += self.decompose_variable_ops(module)
        run_passes(module, BypassIdentities())
        rotate_loops(module)
        if had_collections := _has_collections(module):
            from tflower.passes.state.branch_optionals import SeparateBranchOptionals

            run_passes(module, SeparateBranchOptionals(), MakeShapesStatic())
            found += self.decompose_collections(module)
        # Where a collection is left, the ops that take it have been reported.
        dtypes = _RESOURCES if had_collections and _has_collections(module) else HANDLES
        left = list(legality.stateful_ops(module, dtypes, legality.LIFTED_AWAY))
        raise_if_any(_in_source_order(found + unreported(found, left)))

        if had_collections:  # which became variables, that a condition may assign
            rotate_loops(module)
        run_pass(PromoteResourcesToArgs(tuple(map(symbol_name, entries))), module)
        run_passes(module, MakeShapesStatic(), Cse())
        raise_if_any(legality.impure_values(module))
