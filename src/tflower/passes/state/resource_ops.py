"""Decomposes optimizers and the other ops that update variables."""

from __future__ import annotations

from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.dialect.errors import Diagnostic, diagnose, warn
from tflower.dialect.functions import functions, modules, ops_within
from tflower.dialect.ops import find_ops
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import optimizer_ops
from tflower.dialect.variables import REF_VARIABLE_OPS
from tflower.flow.call_graph import reachable
from tflower.flow.entries import own_functions
from tflower.passes.infra.base import Pass
from tflower.rewrite.constant_pool import hoist_constants
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet
from tflower.rules import folds, variables

_REF_OPS = REF_VARIABLE_OPS | {"tf.Assign"}


def _rules_for(module: ModuleOp) -> RuleSet:
    if not find_ops(module, optimizer_ops()):  # Keras 3 writes out its formulas itself
        return RuleSet(variables, folds)
    from tflower.rules import optimizers

    return RuleSet(optimizers, variables, folds)


def decompose_resource_ops(
    module: ModuleOp,
    roots: list[Operation],
    unique_indices: bool,
    as_tf_opt: bool = False,
    in_rounds: bool = False,
) -> list[Diagnostic]:
    """Returns an error for each op that had to stay.

    The lone passes run `as_tf_opt`: they refine no types, and leave constants where they are made.
    """
    settings = {"unique_indices": unique_indices, "as_tf_opt": as_tf_opt, "in_rounds": in_rounds}
    driver = Driver(_rules_for(module), hoist=not as_tf_opt, settings=settings)
    outcome = driver.run(roots)
    if not as_tf_opt and any(op.name == "tf.VariableShape" for op in outcome.declined):
        from tflower.analysis.shapes.inference import infer_shapes

        # In a raw export, the handles that come out of a loop do not say what they hold.
        if infer_shapes(module):
            outcome = driver.run(roots)
    if any(find_ops(root, _REF_OPS) for root in roots):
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
        # Hoisting before and after, and not on the way, gives the constants tf-opt's order.
        roots: list[Operation] = [*functions(module)]
        hoist_constants(roots)
        self._decompose(module, roots)
        hoist_constants(roots)

    def _decompose(self, module: ModuleOp, roots: list[Operation]) -> None:
        left = decompose_resource_ops(module, roots, self.unique_indices, as_tf_opt=True)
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
        self._decompose(module, roots)
