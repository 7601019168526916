"""Decomposes optimizers and the other ops that update variables."""

from __future__ import annotations

from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.dialect.errors import Diagnostic, diagnose, warn
from tflower.dialect.functions import functions, modules, ops_within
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
    in_rounds: bool = False,
) -> list[Diagnostic]:
    """Returns an error for each op that had to stay. The lone passes `keep_types`."""
    rules = RuleSet(RULES, folds) if simplify else RULES
    settings = {"unique_indices": unique_indices, "in_rounds": in_rounds}
    driver = Driver(rules, simplify=simplify, settings=settings)
    outcome = driver.run(roots)
    if not keep_types and any(op.name == "tf.VariableShape" for op in outcome.declined):
        from tflower.analysis.shapes.inference import infer_shapes

        # In a raw export, the handles that come out of a loop do not say what they hold.
        if infer_shapes(module):
            outcome = driver.run(roots)
    if any(op.name in _REF_OPS for op in ops_within(roots)):
        from tflower.passes.state.refs import RefsToResources

        RefsToResources().run(module)
    return [diagnose(op, f"cannot be decomposed: {why}") for op, why in outcome.declined.items()]


@dataclass(frozen=True)
class DecomposeResourceOps(Pass):
    """Turn optimizers, scatters and ref ops into reads, arithmetic and assigns.

    unique-indices: promise that no sparse update repeats an index, so that none needs a loop.
    """

    name = "tf-device-decompose-resource-ops"
    unique_indices: bool = False

    def run(self, module: ModuleOp) -> None:
        self._decompose(module, [*functions(module)], simplify=True)

    def _decompose(self, module: ModuleOp, roots: list[Operation], simplify: bool) -> None:
        left = decompose_resource_ops(module, roots, simplify, self.unique_indices, keep_types=True)
        for diagnostic in left:
            warn(replace(diagnostic, severity="warning"))


class DecomposeResourceOpsInCluster(DecomposeResourceOps):
    """The same, but only in device clusters and the functions that they reach.

    unique-indices: promise that no sparse update repeats an index, so that none needs a loop.
    """

    name = "tf-device-decompose-resource-ops-in-cluster"

    def run(self, module: ModuleOp) -> None:
        roots: list[Operation] = []
        for scope in modules(module):
            ops = ops_within(own_functions(scope))
            clusters = [op for op in ops if op.name == "tf_device.cluster"]
            roots += reachable(clusters, Symbols(scope))
        self._decompose(module, roots, simplify=False)
