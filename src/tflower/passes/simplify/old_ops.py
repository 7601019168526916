"""States the ops of TensorFlow 1 that no other pass knows in those that they do."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.functions import functions
from tflower.dialect.ops import find_ops
from tflower.flow.old_ops import (
    IN_PLACE,
    OLD_OPS,
    SYMBOLIC_GRADIENT,
    require_own_operand,
    upgrade_old_ops,
)
from tflower.passes.infra.base import Pass, run_pass
from tflower.passes.infra.registry import find_pass
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet


class UpgradeOldOps(Pass):
    """Replace For, Stack and the Inplace ops by WhileRegion, StackV2 and scatters."""

    name = "tf-upgrade-old-ops"

    def run(self, module: ModuleOp) -> None:
        from tflower.rules import in_place

        updates = find_ops(module, IN_PLACE)
        for op in updates:
            require_own_operand(op)
        if updates:
            Driver(RuleSet(in_place), simplify=False).run(functions(module))
        upgrade_old_ops(module)


def upgrade_if_needed(module: ModuleOp) -> None:
    if find_ops(module, OLD_OPS | IN_PLACE):
        run_pass(UpgradeOldOps(), module)
    if find_ops(module, [SYMBOLIC_GRADIENT]):
        # By name, since the gradient passes import the pipelines.
        run_pass(find_pass("tf-expand-symbolic-gradients")(), module)
