"""Decomposes optimizers and the other ops that update variables."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, diagnose, warn
from tflower.dialect.functions import functions, modules
from tflower.dialect.symbols import Symbols
from tflower.dialect.variables import REF_VARIABLE_OPS
from tflower.flow.call_graph import reachable
from tflower.flow.entries import own_functions
from tflower.passes.infra.base import Pass
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet
from tflower.rules import folds, optimizers, variables

RULES = RuleSet(optimizers, variables)
_REF_OPS = REF_VARIABLE_OPS | {"tf.Assign"}


def decompose_resource_ops(
    module: ModuleOp,
    roots: list[Operation],
    simplify: bool,
    unique_indices: bool,
    keep_types: bool = False,
) -> list[Diagnostic]:
    """Returns an error for each op that had to stay. The lone passes `keep_types`."""
    rules = RuleSet(RULES, folds) if simplify else RULES
    driver = Driver(rules, simplify=simplify, settings={"unique_indices": unique_indices})
    outcome = driver.run(roots)
    if not keep_types and any(op.name == "tf.VariableShape" for op in outcome.declined):
        from tflower.analysis.shapes.inference import infer_shapes

        # In a raw export, the handles that come out of a loop do not say what they hold.
        if infer_shapes(module):
            outcome = driver.run(roots)
    if any(op.name in _REF_OPS for root in roots for op in ir.walk(root)):
        from tflower.passes.state.refs import refs_to_resources

        refs_to_resources(module)
    return [diagnose(op, f"cannot be decomposed: {why}") for op, why in outcome.declined.items()]


def _warn_of(left: list[Diagnostic]) -> None:
    for diagnostic in left:
        warn(Diagnostic(diagnostic.message, diagnostic.location, "warning"))


@dataclass(frozen=True)
class DecomposeResourceOps(Pass):
    """Turn optimizers, scatters and ref ops into reads, arithmetic and assigns.

    unique-indices: promise that no sparse update repeats an index, so that none needs a loop.
    """

    name = "tf-device-decompose-resource-ops"
    unique_indices: bool = False

    def run(self, module: ModuleOp) -> None:
        roots: list[Operation] = [*functions(module)]
        _warn_of(decompose_resource_ops(module, roots, True, self.unique_indices, keep_types=True))


@dataclass(frozen=True)
class DecomposeResourceOpsInCluster(Pass):
    """The same, but only in device clusters and the functions that they reach.

    unique-indices: promise that no sparse update repeats an index, so that none needs a loop.
    """

    name = "tf-device-decompose-resource-ops-in-cluster"
    unique_indices: bool = False

    def run(self, module: ModuleOp) -> None:
        roots = [root for scope in modules(module) for root in _clusters_and_callees(scope)]
        _warn_of(decompose_resource_ops(module, roots, False, self.unique_indices, keep_types=True))


def _clusters_and_callees(module: Operation) -> list[Operation]:
    ops = (op for function in own_functions(module) for op in ir.walk(function))
    return reachable((op for op in ops if op.name == "tf_device.cluster"), Symbols(module))
